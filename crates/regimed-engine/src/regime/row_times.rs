//! The times of recent rows, so that a change can say when it began.

use serde::{Deserialize, Serialize};

use regimed_data::{Time, prefetch};

/// The time of each of so many rows is kept.
const EXACT_ROWS: u64 = 64;
/// Before those, the time of every eighth row is kept, so many times. Few changes are noticed that late.
const STRIDE: u64 = 8;
const STRIDES: u64 = 48;
const NO_TIME: i64 = i64::MIN;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RowTimes {
    rows: u64,
    /// Two rings, end to end. Empty until a row has a time.
    times: Box<[i64]>,
}

impl RowTimes {
    pub const MOST_BYTES: usize = (EXACT_ROWS + STRIDES) as usize * size_of::<i64>();

    pub fn rows(&self) -> u64 {
        self.rows
    }

    #[inline]
    pub fn push(&mut self, time: Option<Time>) {
        if time.is_some() && self.times.is_empty() {
            self.times = [NO_TIME; (EXACT_ROWS + STRIDES) as usize].into();
        }
        if !self.times.is_empty() {
            let time = time.map_or(NO_TIME, |time| time.0);
            self.times[exact_slot(self.rows)] = time;
            if self.rows.is_multiple_of(STRIDE) {
                self.times[coarse_slot(self.rows)] = time;
            }
        }
        self.rows += 1;
    }

    /// Prefetches the slots of the next row.
    #[inline]
    pub fn prefetch(&self) {
        [exact_slot(self.rows), coarse_slot(self.rows)]
            .iter()
            .filter_map(|&slot| self.times.get(slot))
            .for_each(prefetch);
    }

    /// The kept row nearest to `row` that is not before `least`, and its time. The row does not depend on the times.
    pub fn nearest(&self, row: u64, least: u64) -> (u64, Option<Time>) {
        let row = row.max(least).min(self.rows - 1);
        let (row, slot) = if self.rows - row <= EXACT_ROWS {
            (row, exact_slot(row))
        } else {
            let oldest = self.rows.saturating_sub(STRIDES * STRIDE).max(least);
            let row = ((row + STRIDE / 2) / STRIDE * STRIDE).max(oldest.next_multiple_of(STRIDE));
            (row, coarse_slot(row))
        };
        (row, self.times.get(slot).filter(|&&time| time != NO_TIME).map(|&time| Time(time)))
    }

    /// The time of `row` if it is kept, and otherwise one in proportion to those of the kept rows around it.
    pub fn estimate(&self, row: u64) -> Option<Time> {
        if self.rows.saturating_sub(row) <= EXACT_ROWS {
            return self.nearest(row, 0).1;
        }
        let (before, start) = self.nearest(row / STRIDE * STRIDE, 0);
        let (start, end) = (start?.0, self.nearest(before + STRIDE, 0).1?.0);
        let step = end.saturating_sub(start) / STRIDE as i64;
        Some(Time(start.saturating_add(step.saturating_mul(row as i64 - before as i64))))
    }
}

fn exact_slot(row: u64) -> usize {
    (row % EXACT_ROWS) as usize
}

fn coarse_slot(row: u64) -> usize {
    (EXACT_ROWS + row / STRIDE % STRIDES) as usize
}
