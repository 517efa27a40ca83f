use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use regimed_data::Time;

/// Numbered entries that can be read again: a Kafka partition or a local journal.
pub trait Log {
    /// Where a reader that has never read begins.
    fn beginning(&mut self) -> Result<u64>;
    /// The position after the last entry.
    fn end(&mut self) -> Result<u64>;
    /// Chooses the next entry to read. It is called before the first read.
    fn seek(&mut self, position: u64) -> Result<()>;
    /// Gives the next entry to `apply`, waiting for it no longer than `wait`.
    fn read(&mut self, wait: Duration, apply: impl FnOnce(Entry<'_>) -> Result<()>) -> Result<Read>;

    /// Which log the reader's position is in.
    fn identity(&self) -> LogIdentity {
        LogIdentity::default()
    }

    /// Seeks a position that was reached under `identity`. If the log is no longer that one, a read says so.
    fn resume(&mut self, position: u64, _identity: LogIdentity) -> Result<()> {
        self.seek(position)
    }

    /// Whether the log needs a checkpoint soon, to make room.
    fn is_crowded(&self) -> bool {
        false
    }

    /// Says that the entries before `position` will not be read again.
    fn release(&mut self, _position: u64) -> Result<()> {
        Ok(())
    }
}

/// Tells a log from another that has the same positions, as far as it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogIdentity {
    /// Differs in a log that was deleted and made again.
    pub id: Option<u64>,
    /// The leader epoch of the last entry read. An entry written after the log was cut back has a later one.
    pub epoch: Option<i32>,
}

impl LogIdentity {
    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }
}

/// The writing end of a log, for a source that cannot be read twice.
pub trait Journal: Send + Sync {
    /// Adds all these entries or none, and with them a polling source's `cursor`, unless the journal would then hold
    /// over `limit` bytes. Returns once they are durable.
    fn append(&self, entries: Vec<Vec<u8>>, cursor: Option<i64>, limit: u64) -> Result<()>;
    /// The cursor that was last appended.
    fn cursor(&self) -> Result<Option<i64>>;
    /// The position that the next entry will have.
    fn end(&self) -> u64;
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub position: u64,
    pub key: Option<&'a [u8]>,
    pub time: Option<Time>,
    /// Absent in a tombstone.
    pub payload: Option<&'a [u8]>,
}

/// What came of one read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Read {
    Entry,
    /// Nothing came in time.
    Nothing,
    /// The reader has caught up at this position. Those just before it need not hold entries.
    End(u64),
    /// The log no longer has the reader's position, and reading goes on from this one.
    Moved(u64),
}
