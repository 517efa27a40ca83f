//! Puts each series in order of time, within a bounded wait and bounded memory.
//!
//! Rows come due in the order of their arrival, and each takes along the earlier rows of its own series only. So one
//! series' clock, right or wrong, never holds up or hurries another.

use std::collections::VecDeque;
use std::time::Duration;

use hashbrown::HashMap;

use crate::daemon::unit::Provenance;
use crate::data::Time;

/// The memory for held rows. Past it, they come due at once.
pub const WINDOW_BYTES: usize = 64 << 20;
/// What holding a row costs beyond its bytes.
const ROW_OVERHEAD: usize = 192;

/// Sorts the rows of a series as they should be observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub time: Option<Time>,
    /// The time of the message.
    pub sent: Option<Time>,
    pub provenance: Provenance,
}

/// A row on its way to this partition of the journal topic.
pub struct Held {
    pub rank: Rank,
    pub partition: usize,
    pub bytes: Vec<u8>,
}

struct Arrival {
    at: Duration,
    series: u64,
    rank: Rank,
    cost: usize,
}

#[derive(Default)]
pub struct Reorder {
    /// By a hash of the key, in order of rank. Most rows go in at one end and out at the other.
    held: HashMap<u64, VecDeque<Held>>,
    /// Every row that has not come due. Some have been taken along already.
    arrivals: VecDeque<Arrival>,
    bytes: usize,
}

impl Reorder {
    pub fn push(&mut self, now: Duration, series: u64, row: Held) {
        let cost = row.bytes.capacity() + ROW_OVERHEAD;
        self.bytes += cost;
        self.arrivals.push_back(Arrival { at: now, series, rank: row.rank, cost });
        let rows = self.held.entry(series).or_insert_with(|| VecDeque::with_capacity(1));
        let later = rows.iter().rev().take_while(|held| held.rank > row.rank).count();
        rows.insert(rows.len() - later, row);
    }

    /// If the longest-held row arrived by `cutoff`, or memory is short: puts the rows that go out now in `due`, and
    /// returns that row's provenance.
    pub fn pop(&mut self, cutoff: Option<Duration>, due: &mut Vec<Held>) -> Option<Provenance> {
        let is_full = self.bytes > WINDOW_BYTES;
        let Arrival { series, rank, cost, .. } = self.arrivals.pop_front_if(|row| is_full || Some(row.at) <= cutoff)?;
        self.bytes -= cost;
        if let Some(rows) = self.held.get_mut(&series) {
            let place = rows.iter().position(|held| held.rank >= rank).filter(|&place| rows[place].rank == rank);
            due.extend(rows.drain(..place.map_or(0, |place| place + 1)));
            if rows.is_empty() {
                self.held.remove(&series);
            } else if 4 * rows.len() < rows.capacity() {
                rows.shrink_to_fit();
            }
        }
        Some(rank.provenance)
    }
}
