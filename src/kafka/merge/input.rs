//! One source partition, as the merge reads it.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::kafka::partition::Partition;
use crate::runtime::merged::Origin;
use crate::runtime::{Entry, Log, LogIdentity, LogProgress, Read};
use regimed_data::Time;

/// How many messages are read from one input before the next is chosen.
const STRETCH: usize = 64;
/// How long an input that is known to have more is waited for at a time.
pub const FETCH_WAIT: Duration = Duration::from_millis(10);

/// Where the merge goes on in a partition after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    pub offset: u64,
    /// How often the partition's offsets have started over.
    pub epoch: u32,
    #[serde(default, skip_serializing_if = "LogIdentity::is_unknown")]
    pub log: LogIdentity,
}

pub struct MergeInput<'a> {
    pub partition: Partition,
    pub progress: &'a LogProgress,
    pub origin: Origin,
    /// The next offset to read.
    pub read: u64,
    /// How many of the rows that were read have not come due.
    held: usize,
    /// The offset of the last row that did.
    last_due: u64,
    /// All rows from before its offset are in the journal topic.
    pub delivered: Bookmark,
    pub caught_up: bool,
    /// The end of the partition when the merge last asked.
    end: u64,
    /// The earliest time in each of the last two stretches.
    earliest: [Option<Time>; 2],
}

impl<'a> MergeInput<'a> {
    pub fn new(topic: &str, number: usize, partition: Partition, progress: &'a LogProgress, at: Bookmark) -> Self {
        Self {
            partition,
            progress,
            origin: origin(topic, number, at),
            read: at.offset,
            held: 0,
            last_due: at.offset,
            delivered: at,
            caught_up: false,
            end: 0,
            earliest: [None; 2],
        }
    }

    /// Notes that the partition reaches to `end`.
    pub fn expect(&mut self, end: u64) {
        (self.end, self.caught_up) = (end, self.caught_up && self.read >= end);
    }

    /// Goes on at offsets that were used before. No row may be held.
    pub fn start_over(&mut self, topic: &str, offset: u64) {
        // Units would take the new rows at old offsets for repeats, unless they come from a new origin.
        self.delivered = Bookmark { offset, epoch: self.delivered.epoch + 1, log: self.partition.identity() };
        (self.origin, self.read, self.last_due) =
            (origin(topic, Self::number_of(self.origin), self.delivered), offset, offset);
    }

    /// The input that rows from `origin` came through.
    pub fn number_of(origin: Origin) -> usize {
        origin as u32 as usize
    }

    /// Notes that the longest-held row, from the message at `offset`, has come due.
    pub fn release(&mut self, offset: u64) {
        (self.held, self.last_due) = (self.held - 1, offset);
    }

    /// All rows from before this offset have come due.
    pub fn released(&self) -> u64 {
        if self.held == 0 { self.read } else { self.last_due.max(self.delivered.offset) }
    }

    /// The event time that the input has reached. One row from the future does not move it.
    pub fn frontier(&self) -> Option<Time> {
        self.earliest[0].min(self.earliest[1])
    }

    /// Gives a stretch of messages to `take`, which returns how many rows it held and the earliest time among them.
    pub fn read_stretch(&mut self, mut take: impl FnMut(Origin, Entry) -> (usize, Option<Time>)) -> Result<Read> {
        let (end, start, mut earliest) = (self.end.max(self.progress.positions().end), self.read, None);
        let mut outcome = Read::Entry;
        for _ in 0..STRETCH {
            let wait = if self.caught_up || self.read >= end { Duration::ZERO } else { FETCH_WAIT };
            outcome = self.partition.read(wait, |entry| {
                let (rows, time) = take(self.origin, entry);
                earliest = earliest.into_iter().chain(time).min();
                (self.read, self.held) = (entry.position + 1, self.held + rows);
                Ok(())
            })?;
            self.caught_up = match outcome {
                Read::Entry | Read::Moved(_) => false,
                Read::End(end) => {
                    self.read = self.read.max(end);
                    true
                }
                // A busy partition may never be fetched empty, and so never reports its end.
                Read::Nothing => self.caught_up || self.read >= end,
            };
            if outcome != Read::Entry {
                break;
            }
        }
        if earliest.is_some() {
            self.earliest = [self.earliest[1], earliest];
        }
        Ok(if outcome == Read::Nothing && self.read > start { Read::Entry } else { outcome })
    }
}

fn origin(topic: &str, number: usize, at: Bookmark) -> Origin {
    u64::from(crc32fast::hash(format!("{topic}/{}", at.epoch).as_bytes())) << 32 | number as u64
}
