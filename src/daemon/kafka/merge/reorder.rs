//! Puts each series in order of time, within a bounded wait and bounded memory.
//!
//! Rows come due in the order of their arrival, and each takes along the earlier rows of its own series only. So one
//! series' clock, right or wrong, never holds up or hurries another.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::daemon::unit::Provenance;
use crate::data::Time;

/// The memory for held rows. Past it, they come due at once.
pub const WINDOW_BYTES: usize = 64 << 20;
/// What holding a row costs beyond its bytes.
const ROW_OVERHEAD: usize = 192;

/// Sorts rows by series, and then as they should be observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// A hash of the key.
    pub series: u64,
    pub time: Option<Time>,
    /// The time of the message.
    pub sent: Option<Time>,
    pub provenance: Provenance,
}

/// A row on its way to this partition of the journal topic.
pub struct Held {
    pub partition: usize,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Reorder {
    held: BTreeMap<Rank, Held>,
    /// Every row that has not come due, with its time of arrival and its cost. Some have been taken along already.
    arrivals: VecDeque<(Duration, Rank, usize)>,
    bytes: usize,
}

impl Reorder {
    pub fn push(&mut self, now: Duration, rank: Rank, row: Held) {
        let cost = row.bytes.capacity() + ROW_OVERHEAD;
        self.bytes += cost;
        self.arrivals.push_back((now, rank, cost));
        self.held.insert(rank, row);
    }

    /// If the longest-held row arrived by `cutoff`, or memory is short: its provenance and the rows that go out now.
    pub fn pop(&mut self, cutoff: Option<Duration>) -> Option<(Provenance, impl Iterator<Item = Held>)> {
        let is_full = self.bytes > WINDOW_BYTES;
        let (_, rank, cost) = self.arrivals.pop_front_if(|(arrived, ..)| is_full || Some(*arrived) <= cutoff)?;
        self.bytes -= cost;
        let first = Rank { time: None, sent: None, provenance: Provenance { origin: 0, offset: 0, row: 0 }, ..rank };
        let is_held = self.held.contains_key(&rank);
        let due = self.held.extract_if(first..=rank, move |_, _| is_held);
        Some((rank.provenance, due.map(|(_, row)| row)))
    }
}
