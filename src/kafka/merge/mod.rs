//! Merges the partitions of a topic whose series are spread over them into a journal topic where each has one.
//!
//! The order that a merge finds depends on timing, so it is written down before anything is made of it.

mod bookmarks;
mod input;
mod reorder;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hashbrown::DefaultHashBuilder;

pub use reorder::WINDOW_BYTES;

use super::fetcher::Fetcher;
use super::metadata::{Metadata, Topic};
use super::producer::TrackedProducer;
use super::topology::StreamTopology;
use crate::runtime::merged::{Provenance, new_merged_entry};
use crate::runtime::unit::MARK_INTERVAL;
use crate::runtime::{Control, EntryReader, Log, LogProgress, Read, Stream, TICK};
use bookmarks::BookmarkStore;
use input::{FETCH_WAIT, MergeInput};
use regimed_data::DropReason;
use regimed_formats::Refusal;
use reorder::{PendingRow, Rank, Reorder};

/// Rows travel many to an entry, since a Kafka message costs more than a row's whole detection.
const ENTRY_BYTES: usize = 64 << 10;
/// How long a merge that holds no row sleeps between looks at its inputs.
const IDLE_WAIT: Duration = Duration::from_millis(50);
/// How often at most a merge asks for the ends of its source.
const SHORTEST_ASKING_INTERVAL: Duration = Duration::from_millis(200);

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
        if merge.knows_what_is_unread() {
            merge.read_for_a_while()?;
        } else {
            control.sleep(TICK);
        }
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
    metadata: &'a Metadata,
    source: &'a Topic,
    journal: &'a Topic,
    wait: Duration,
    inputs: Vec<MergeInput<'a>>,
    reader: EntryReader,
    hasher: DefaultHashBuilder,
    reorder: Reorder,
    /// The time spent in keeping up. It stands still while an input or the journal holds the merge back, so that a
    /// stall does not use up the wait.
    clock: Duration,
    /// When the ends of the source were last asked for, or no row was held.
    asked: Instant,
    /// The entry being filled for each partition of the journal.
    entries: Vec<Vec<u8>>,
    producer: TrackedProducer<'a, Vec<u64>>,
    store: BookmarkStore<'a>,
}

impl<'a> Merge<'a> {
    fn restore(
        topology: &'a StreamTopology,
        fetcher: &'a Fetcher,
        progress: &'a [Arc<LogProgress>],
        control: &'a Control,
    ) -> Result<Self> {
        let stream = &*topology.stream;
        let (source, journal) =
            stream.config.kafka().zip(topology.topics.journal.as_ref()).context("nothing to merge")?;
        let (store, inputs) = BookmarkStore::restore(topology, fetcher, progress, control)?;
        let mut merge = Self {
            stream,
            metadata: &fetcher.metadata,
            source: &topology.topics.source,
            journal,
            wait: source.merge_wait.unsigned_abs(),
            inputs,
            reader: EntryReader::new(&stream.config.plan),
            hasher: DefaultHashBuilder::default(),
            reorder: Reorder::default(),
            clock: Duration::ZERO,
            asked: Instant::now(),
            entries: vec![Vec::new(); journal.partitions as usize],
            producer: topology.producer.tracked(control)?,
            store,
        };
        merge.save()?;
        merge.store.sync()?;
        Ok(merge)
    }

    /// A row may come due only if the source's ends were asked for after it arrived. Rows that belong before it could
    /// otherwise be waiting in a partition that has lost its leader, or in one that has just been added.
    fn knows_what_is_unread(&mut self) -> bool {
        let began = Instant::now();
        if self.reorder.is_empty() {
            self.asked = began;
        } else if began - self.asked >= SHORTEST_ASKING_INTERVAL.max(self.wait * 3 / 4) {
            match self.metadata.find(&self.source.name) {
                Ok(Some(now)) if now == *self.source => {
                    let Ok(ends) = self.metadata.ends(self.source) else { return false };
                    self.inputs.iter_mut().zip(ends).for_each(|(input, end)| input.expect(end));
                }
                // Discovery is about to start the merge over, with the added partitions.
                Ok(Some(now)) if now.id == self.source.id => return false,
                // The topic has been deleted, so nothing is left to wait for.
                Ok(_) => {}
                Err(_) => return false,
            }
            // The clock has stood still meanwhile.
            self.asked = Instant::now();
        }
        true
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
                None => std::thread::sleep(if self.reorder.is_empty() { IDLE_WAIT } else { FETCH_WAIT }),
            }
            self.release(self.clock.checked_sub(self.wait))?;
        }
        if !stalled {
            self.clock += started.elapsed().min(2 * FETCH_WAIT);
        }
        self.release(self.clock.checked_sub(self.wait))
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
        // What is held may be gone from the log, so it goes out now.
        self.release(Some(Duration::MAX))?;
        self.send()?;
        self.producer.drain()?;
        self.send()?;
        self.inputs[number].start_over(&self.source.name, offset);
        self.save()?;
        self.store.sync()
    }

    /// Moves the rows that arrived by `cutoff` into entries.
    fn release(&mut self, cutoff: Option<Duration>) -> Result<()> {
        let Self { stream, journal, inputs, reorder, entries, producer, .. } = self;
        let mut due = Vec::new();
        while let Some(provenance) = reorder.pop(cutoff, &mut due) {
            for PendingRow { partition, bytes, .. } in due.drain(..) {
                let entry = &mut entries[partition];
                if entry.len() + bytes.len() > ENTRY_BYTES.min(producer.value_bytes()) {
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
            (input.delivered.offset, input.delivered.log) = (offset, input.partition.identity());
            input.progress.positions().delivered = Some(offset);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.store.save(&self.inputs)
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
