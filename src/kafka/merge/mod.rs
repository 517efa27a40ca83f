//! Merges the partitions of a topic whose series are spread over them into a journal topic where each has one.
//!
//! The order that a merge finds depends on timing, so it is written down before anything is made of it.

mod input;
mod reorder;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hashbrown::DefaultHashBuilder;
use serde::{Deserialize, Serialize};

pub use reorder::WINDOW_BYTES;

use super::changelog::Changelog;
use super::partition::Fetcher;
use super::producer::TrackedProducer;
use super::topics::Topic;
use super::topology::StreamTopology;
use crate::config::Start;
use crate::runtime::merged::{Provenance, new_merged_entry};
use crate::runtime::unit::MARK_INTERVAL;
use crate::runtime::{Control, EntryReader, Log, LogProgress, Read, Store, Stream, versioned};
use input::{Bookmark, FETCH_WAIT, MergeInput};
use regimed_data::DropReason;
use regimed_formats::Refusal;
use reorder::{PendingRow, Rank, Reorder};

const BOOKMARKS: &str = "bookmarks";
/// Rows travel many to an entry, since a Kafka message costs more than a row's whole detection.
const ENTRY_BYTES: usize = 64 << 10;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Bookmarks {
    partitions: Vec<Bookmark>,
}

/// Merges until it is asked to stop. `progress` has one item for each partition of the source.
pub fn run(
    topology: &StreamTopology,
    fetcher: &Fetcher,
    progress: &[Arc<LogProgress>],
    control: &Control,
) -> Result<()> {
    let mut merge = Merge::restore(topology, fetcher, progress, control)?;
    control.report(None);
    let mut last_saved = Instant::now();
    while !control.stopping() {
        merge.read_for_a_while()?;
        merge.send()?;
        if last_saved.elapsed() >= MARK_INTERVAL {
            merge.save()?;
            last_saved = Instant::now();
        }
    }
    // Rows that are still held are read again by the next owner.
    merge.producer.drain()?;
    merge.send()?;
    merge.save()?;
    merge.store.sync()
}

struct Merge<'a> {
    stream: &'a Stream,
    journal: &'a Topic,
    wait: Duration,
    inputs: Vec<MergeInput<'a>>,
    reader: EntryReader,
    hasher: DefaultHashBuilder,
    reorder: Reorder,
    /// The time spent in keeping up. It stands still while an input or the journal holds the merge back, so that a
    /// stall does not use up the wait.
    clock: Duration,
    /// The entry being filled for each partition of the journal.
    entries: Vec<Vec<u8>>,
    producer: TrackedProducer<'a, Vec<u64>>,
    store: Changelog<'a>,
    saved: Bookmarks,
}

impl<'a> Merge<'a> {
    fn restore(
        topology: &'a StreamTopology,
        fetcher: &'a Fetcher,
        progress: &'a [Arc<LogProgress>],
        control: &'a Control,
    ) -> Result<Self> {
        let (stream, topic) = (&*topology.stream, &topology.topics.source.name);
        let (source, journal) =
            stream.config.kafka().zip(topology.topics.journal.as_ref()).context("nothing to merge")?;
        let mut store = Changelog::new(&format!("merge:{topic}"), 0, topology, fetcher, control)?;
        store.keys()?;
        let saved = store.take(BOOKMARKS)?.map(|json| versioned::parse::<Bookmarks>(&json)).transpose();
        let saved = saved.with_context(|| format!("cannot read the bookmarks in {}", store.describe()))?;

        let mut inputs = Vec::new();
        for (number, progress) in progress.iter().enumerate() {
            let mut partition = fetcher.partition(topic, number as i32, control)?;
            let end = partition.end()?;
            let bookmark = match saved.as_ref().map(|saved| saved.partitions.get(number)) {
                Some(Some(&bookmark)) => bookmark,
                None if source.start == Start::Latest => Bookmark { offset: end, epoch: 0 },
                _ => Bookmark { offset: partition.beginning()?, epoch: 0 },
            };
            progress.positions().end = end;
            partition.seek(bookmark.offset)?;
            inputs.push(MergeInput::new(topic, number, partition, progress, bookmark));
        }
        let mut merge = Self {
            stream,
            journal,
            wait: source.merge_wait.unsigned_abs(),
            inputs,
            reader: EntryReader::new(&stream.config.plan),
            hasher: DefaultHashBuilder::default(),
            reorder: Reorder::default(),
            clock: Duration::ZERO,
            entries: vec![Vec::new(); journal.partitions as usize],
            producer: topology.producer.tracked(control)?,
            store,
            saved: saved.unwrap_or_default(),
        };
        merge.save()?;
        merge.store.sync()?;
        Ok(merge)
    }

    /// Looks into the inputs that had caught up, then keeps reading whichever of the others is furthest behind in time.
    fn read_for_a_while(&mut self) -> Result<()> {
        let (started, mut stalled) = (Instant::now(), false);
        for number in 0..self.inputs.len() {
            if self.inputs[number].caught_up {
                self.read_input(number)?;
            }
        }
        while started.elapsed() < FETCH_WAIT {
            let behind = self.inputs.iter().enumerate().filter(|(_, input)| !input.caught_up);
            match behind.min_by_key(|(_, input)| input.frontier()) {
                Some((number, _)) => {
                    stalled = self.read_input(number)? == Read::Nothing && !self.inputs[number].caught_up
                }
                None => std::thread::sleep(FETCH_WAIT),
            }
            self.release()?;
        }
        if !stalled {
            self.clock += started.elapsed().min(2 * FETCH_WAIT);
        }
        self.release()
    }

    fn read_input(&mut self, number: usize) -> Result<Read> {
        let Self { stream, inputs, reader, hasher, reorder, clock, entries, .. } = self;
        let read = inputs[number].read_stretch(|origin, entry| {
            let (mut rows, mut earliest) = (0, None);
            reader.read_message(entry, |row| match row {
                Ok(row) => {
                    let time = row.stamp.time();
                    let provenance = Provenance { origin, offset: entry.position, row: rows };
                    let rank = Rank { time, sent: entry.time, provenance };
                    let partition = crc32fast::hash(row.key.as_bytes()) as usize % entries.len();
                    let held = PendingRow { rank, partition, bytes: provenance.encode(row) };
                    reorder.push(*clock, hasher.hash_one(row.key), held);
                    (rows, earliest) = (rows + 1, earliest.into_iter().chain(time).min());
                }
                Err(Refusal { reason, detail }) => {
                    let offset = entry.position;
                    stream.counters.count_drop(reason, format_args!("partition {number}, offset {offset}: {detail}"));
                }
            });
            (rows as usize, earliest)
        })?;
        if let Read::Moved(offset) = read {
            self.jump(number, offset)?;
        }
        Ok(read)
    }

    fn jump(&mut self, number: usize, offset: u64) -> Result<()> {
        let input = &mut self.inputs[number];
        self.stream.counters.count_jump(input.read, offset);
        if offset >= input.read {
            input.read = offset;
            return Ok(());
        }
        // Units would take the new rows at old offsets for repeats, unless they come from a new origin.
        input.delivered = Bookmark { offset, epoch: input.delivered.epoch + 1 };
        self.save()?;
        self.store.sync()?;
        bail!("the offsets of {} went back, so the merge starts over", self.inputs[number].partition.describe())
    }

    /// Moves the rows that have come due into entries.
    fn release(&mut self) -> Result<()> {
        let Self { stream, journal, wait, inputs, reorder, clock, entries, producer, .. } = self;
        let mut due = Vec::new();
        while let Some(provenance) = reorder.pop(clock.checked_sub(*wait), &mut due) {
            for PendingRow { partition, bytes, .. } in due.drain(..) {
                let entry = &mut entries[partition];
                if entry.len() + bytes.len() > ENTRY_BYTES {
                    send_entry(entry, partition, journal, producer, stream)?;
                }
                if entry.is_empty() {
                    let floors: Vec<_> = inputs.iter().map(|input| (input.origin, input.delivered.offset)).collect();
                    entry.extend(new_merged_entry(&floors));
                }
                entry.extend(bytes);
            }
            inputs[MergeInput::number_of(provenance.origin)].release(provenance.offset);
        }
        Ok(())
    }

    /// Sends every entry, and notes what has arrived.
    fn send(&mut self) -> Result<()> {
        for (partition, entry) in self.entries.iter_mut().enumerate() {
            send_entry(entry, partition, self.journal, &mut self.producer, self.stream)?;
        }
        self.producer.seal(self.inputs.iter().map(MergeInput::released).collect());
        for (input, offset) in self.inputs.iter_mut().zip(self.producer.delivered()?.unwrap_or_default()) {
            input.delivered.offset = offset;
            input.progress.positions().delivered = Some(offset);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let bookmarks = Bookmarks { partitions: self.inputs.iter().map(|input| input.delivered).collect() };
        if bookmarks != self.saved {
            self.store.put(BOOKMARKS, Some(&versioned::to_json(&bookmarks)?))?;
            self.saved = bookmarks;
        }
        self.store.flush()
    }
}

fn send_entry(
    entry: &mut Vec<u8>,
    partition: usize,
    journal: &Topic,
    producer: &mut TrackedProducer<Vec<u64>>,
    stream: &Stream,
) -> Result<()> {
    if !entry.is_empty() && !producer.send_to(&journal.name, partition as i32, b"", Some(entry))? {
        stream.counters.count_drop(DropReason::TooLarge, format_args!("a row is too large for the journal topic"));
    }
    entry.clear();
    Ok(())
}

#[test]
fn bookmarks_have_the_layout_of_their_format() {
    versioned::assert_layout(
        &versioned::to_json(&Bookmarks { partitions: vec![Bookmark { offset: 40, epoch: 1 }] }).unwrap(),
        br#"{"format":2,"partitions":[{"offset":40,"epoch":1}]}"#,
    );
}
