//! Merges the partitions of a topic whose series are spread over them into a journal topic where each has one.
//!
//! The order that a merge finds depends on timing, so it is written down before anything is made of it.

mod lane;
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
use super::publisher::Outlet;
use super::survey::Wiring;
use super::topics::Topic;
use crate::daemon::config::Start;
use crate::daemon::stream::{Progress, Stream};
use crate::daemon::task::Control;
use crate::daemon::unit::{self, Log, MARK_INTERVAL, Provenance, Read, Reader, Store};
use crate::daemon::versioned;
use lane::{Bookmark, FETCH_WAIT, Lane};
use regimed_data::DropReason;
use regimed_formats::Refusal;
use reorder::{Held, Rank, Reorder};

const BOOKMARKS: &str = "bookmarks";
/// Rows travel many to an entry, since a Kafka message costs more than a row's whole detection.
const ENTRY_BYTES: usize = 64 << 10;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Bookmarks {
    partitions: Vec<Bookmark>,
}

/// Merges until it is asked to stop. `progress` has one item for each partition of the source.
pub fn run(wiring: &Wiring, fetcher: &Fetcher, progress: &[Arc<Progress>], control: &Control) -> Result<()> {
    let mut merge = Merge::restore(wiring, fetcher, progress, control)?;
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
    merge.outlet.drain()?;
    merge.send()?;
    merge.save()?;
    merge.store.sync()
}

struct Merge<'a> {
    stream: &'a Stream,
    journal: &'a Topic,
    wait: Duration,
    lanes: Vec<Lane<'a>>,
    reader: Reader,
    hasher: DefaultHashBuilder,
    reorder: Reorder,
    /// The time spent in keeping up. It stands still while a lane or the journal holds the merge back, so that a stall
    /// does not use up the wait.
    clock: Duration,
    /// The entry being filled for each partition of the journal.
    entries: Vec<Vec<u8>>,
    outlet: Outlet<'a, Vec<u64>>,
    store: Changelog<'a>,
    saved: Bookmarks,
}

impl<'a> Merge<'a> {
    fn restore(
        wiring: &'a Wiring,
        fetcher: &'a Fetcher,
        progress: &'a [Arc<Progress>],
        control: &'a Control,
    ) -> Result<Self> {
        let (stream, topic) = (&*wiring.stream, &wiring.topics.source.name);
        let (source, journal) =
            stream.config.kafka().zip(wiring.topics.journal.as_ref()).context("nothing to merge")?;
        let mut store = Changelog::new(&format!("merge:{topic}"), 0, wiring, fetcher, control)?;
        store.keys()?;
        let saved = store.take(BOOKMARKS)?.map(|json| versioned::parse::<Bookmarks>(&json)).transpose();
        let saved = saved.with_context(|| format!("cannot read the bookmarks in {}", store.describe()))?;

        let mut lanes = Vec::new();
        for (number, progress) in progress.iter().enumerate() {
            let mut partition = fetcher.partition(topic, number as i32, control)?;
            let end = partition.end()?;
            let bookmark = match saved.as_ref().map(|saved| saved.partitions.get(number)) {
                Some(Some(&bookmark)) => bookmark,
                None if source.start == Start::Latest => Bookmark { offset: end, epoch: 0 },
                _ => Bookmark { offset: partition.beginning()?, epoch: 0 },
            };
            progress.facts().end = end;
            partition.seek(bookmark.offset)?;
            lanes.push(Lane::new(topic, number, partition, progress, bookmark));
        }
        let mut merge = Self {
            stream,
            journal,
            wait: source.merge_wait.unsigned_abs(),
            lanes,
            reader: Reader::new(&stream.config.plan),
            hasher: DefaultHashBuilder::default(),
            reorder: Reorder::default(),
            clock: Duration::ZERO,
            entries: vec![Vec::new(); journal.partitions as usize],
            outlet: stream.outlet(control)?,
            store,
            saved: saved.unwrap_or_default(),
        };
        merge.save()?;
        merge.store.sync()?;
        Ok(merge)
    }

    /// Looks into the lanes that had caught up, then keeps reading whichever of the others is furthest behind in time.
    fn read_for_a_while(&mut self) -> Result<()> {
        let (started, mut stalled) = (Instant::now(), false);
        for number in 0..self.lanes.len() {
            if self.lanes[number].caught_up {
                self.read_lane(number)?;
            }
        }
        while started.elapsed() < FETCH_WAIT {
            let behind = self.lanes.iter().enumerate().filter(|(_, lane)| !lane.caught_up);
            match behind.min_by_key(|(_, lane)| lane.frontier()) {
                Some((number, _)) => {
                    stalled = self.read_lane(number)? == Read::Nothing && !self.lanes[number].caught_up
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

    fn read_lane(&mut self, number: usize) -> Result<Read> {
        let Self { stream, lanes, reader, hasher, reorder, clock, entries, .. } = self;
        let read = lanes[number].read_stretch(|origin, entry| {
            let (mut rows, mut earliest) = (0, None);
            reader.read_message(entry, |row| match row {
                Ok(row) => {
                    let time = row.stamp.time();
                    let provenance = Provenance { origin, offset: entry.position, row: rows };
                    let rank = Rank { time, sent: entry.time, provenance };
                    let partition = crc32fast::hash(row.key.as_bytes()) as usize % entries.len();
                    let held = Held { rank, partition, bytes: provenance.label(row) };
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
        let lane = &mut self.lanes[number];
        self.stream.counters.count_jump(lane.read, offset);
        if offset >= lane.read {
            lane.read = offset;
            return Ok(());
        }
        // Units would take the new rows at old offsets for repeats, unless they come from a new origin.
        lane.delivered = Bookmark { offset, epoch: lane.delivered.epoch + 1 };
        self.save()?;
        self.store.sync()?;
        bail!("the offsets of {} went back, so the merge starts over", self.lanes[number].partition.describe())
    }

    /// Moves the rows that have come due into entries.
    fn release(&mut self) -> Result<()> {
        let Self { stream, journal, wait, lanes, reorder, clock, entries, outlet, .. } = self;
        let mut due = Vec::new();
        while let Some(provenance) = reorder.pop(clock.checked_sub(*wait), &mut due) {
            for Held { partition, bytes, .. } in due.drain(..) {
                let entry = &mut entries[partition];
                if entry.len() + bytes.len() > ENTRY_BYTES {
                    send_entry(entry, partition, journal, outlet, stream)?;
                }
                if entry.is_empty() {
                    let floors: Vec<_> = lanes.iter().map(|lane| (lane.origin, lane.delivered.offset)).collect();
                    entry.extend(unit::new_merged_entry(&floors));
                }
                entry.extend(bytes);
            }
            lanes[Lane::number_of(provenance.origin)].release(provenance.offset);
        }
        Ok(())
    }

    /// Sends every entry, and notes what has arrived.
    fn send(&mut self) -> Result<()> {
        for (partition, entry) in self.entries.iter_mut().enumerate() {
            send_entry(entry, partition, self.journal, &mut self.outlet, self.stream)?;
        }
        self.outlet.seal(self.lanes.iter().map(Lane::released).collect());
        for (lane, offset) in self.lanes.iter_mut().zip(self.outlet.delivered()?.unwrap_or_default()) {
            lane.delivered.offset = offset;
            lane.progress.facts().delivered = Some(offset);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let bookmarks = Bookmarks { partitions: self.lanes.iter().map(|lane| lane.delivered).collect() };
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
    outlet: &mut Outlet<Vec<u64>>,
    stream: &Stream,
) -> Result<()> {
    if !entry.is_empty() && !outlet.send_to(&journal.name, partition as i32, b"", Some(entry))? {
        stream.counters.count_drop(DropReason::TooLarge, format_args!("a row is too large for the journal topic"));
    }
    entry.clear();
    Ok(())
}
