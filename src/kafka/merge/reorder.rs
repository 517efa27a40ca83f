//! Puts each series in order of time, within a bounded wait and bounded memory.
//!
//! Rows come due in the order of their arrival, and each takes along the earlier rows of its own series only. So one
//! series' clock, right or wrong, never holds up or hurries another.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use hashbrown::HashMap;

use crate::runtime::merged::Provenance;
use regimed_data::Time;

/// The memory for held rows. Past it, they come due at once.
pub const WINDOW_BYTES: usize = 64 << 20;
/// What holding a row costs beyond its bytes.
const ROW_OVERHEAD: usize = 192;
/// A row goes into its series' queue only if that moves no more rows than this.
const MOST_MOVED: usize = 64;

/// Sorts the rows of a series as they should be observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub time: Option<Time>,
    /// The time of the message.
    pub sent: Option<Time>,
    pub provenance: Provenance,
}

impl Rank {
    const LEAST: Self = Self { time: None, sent: None, provenance: Provenance { origin: 0, offset: 0, row: 0 } };
}

/// A row on its way to this partition of the journal topic.
pub struct PendingRow {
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
    held: HashMap<u64, VecDeque<PendingRow>>,
    /// The rows that belong far from either end.
    strays: BTreeMap<(u64, Rank), PendingRow>,
    /// Every row that has not come due. Some have been taken along already.
    arrivals: VecDeque<Arrival>,
    bytes: usize,
}

impl Reorder {
    pub fn push(&mut self, now: Duration, series: u64, row: PendingRow) {
        let cost = row.bytes.capacity() + ROW_OVERHEAD;
        self.bytes += cost;
        self.arrivals.push_back(Arrival { at: now, series, rank: row.rank, cost });
        let rows = self.held.entry(series).or_insert_with(|| VecDeque::with_capacity(1));
        let is_last = rows.back().is_none_or(|last| last.rank < row.rank);
        let place = if is_last { rows.len() } else { rows.partition_point(|held| held.rank < row.rank) };
        if place.min(rows.len() - place) <= MOST_MOVED {
            rows.insert(place, row);
        } else {
            self.strays.insert((series, row.rank), row);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.arrivals.is_empty()
    }

    /// If the longest-held row arrived by `cutoff`, or memory is short: puts the rows that go out now in `due`, and
    /// returns that row's provenance.
    pub fn pop(&mut self, cutoff: Option<Duration>, due: &mut Vec<PendingRow>) -> Option<Provenance> {
        let is_full = self.bytes > WINDOW_BYTES;
        let Arrival { series, rank, cost, .. } = self.arrivals.pop_front_if(|row| is_full || Some(row.at) <= cutoff)?;
        self.bytes -= cost;
        let is_stray = self.strays.contains_key(&(series, rank));
        if self.take_queued(series, rank, is_stray, due) && !self.strays.is_empty() {
            due.extend(self.strays.extract_if((series, Rank::LEAST)..=(series, rank), |_, _| true).map(|(_, row)| row));
            due.sort_by_key(|row| row.rank);
        }
        Some(rank.provenance)
    }

    /// Takes a series' queued rows up to `rank`, unless the row of that rank is gone. Returns whether it is not.
    fn take_queued(&mut self, series: u64, rank: Rank, is_stray: bool, due: &mut Vec<PendingRow>) -> bool {
        let Some(rows) = self.held.get_mut(&series) else { return is_stray };
        let found = if rows[0].rank == rank { Ok(0) } else { rows.binary_search_by_key(&rank, |held| held.rank) };
        let count = match found {
            Ok(place) => place + 1,
            Err(place) if is_stray => place,
            Err(_) => return false,
        };
        due.extend(rows.drain(..count));
        if rows.is_empty() {
            self.held.remove(&series);
        } else if 4 * rows.len() < rows.capacity() {
            rows.shrink_to_fit();
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_row_that_comes_due_takes_along_just_the_earlier_rows_of_its_series() {
        let (mut random, mut reorder) = (SmallRng::seed_from_u64(1), Reorder::default());
        let (mut arrivals, mut held, mut most_strays) = (VecDeque::new(), Vec::new(), 0);
        for offset in 0..6000 {
            let (series, time) = (random.random_range(0..3), offset as i64 + random.random_range(0..3000));
            let rank =
                Rank { time: Some(Time(time)), sent: None, provenance: Provenance { origin: 0, offset, row: 0 } };
            reorder.push(Duration::from_secs(offset), series, PendingRow { rank, partition: 0, bytes: Vec::new() });
            arrivals.push_back((series, rank));
            held.push((series, rank));
            most_strays = reorder.strays.len().max(most_strays);

            let mut due = Vec::new();
            if reorder.pop(offset.checked_sub(2000).map(Duration::from_secs), &mut due).is_some() {
                let oldest = arrivals.pop_front().unwrap();
                let is_held = held.contains(&oldest);
                let taken = held.extract_if(.., |row| is_held && row.0 == oldest.0 && row.1 <= oldest.1);
                let mut expected: Vec<_> = taken.map(|row| row.1).collect();
                expected.sort();
                assert_eq!(due.iter().map(|row| row.rank).collect::<Vec<_>>(), expected);
            }
        }
        assert!(most_strays > 100);
    }
}
