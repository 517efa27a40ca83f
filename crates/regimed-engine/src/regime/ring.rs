//! The recent rows, which refits and announcements read again.

use serde::{Deserialize, Serialize};

use regimed_data::prefetch;

/// How many rows are kept: as many as fit the memory of a key.
pub const RING_ROWS: usize = 384;
/// Rows leave and are allocated so many at a time, so that the rest stay in one slice and are seldom moved.
pub const BLOCK_ROWS: usize = 32;

/// Consecutive rows of a series.
#[derive(Clone, Copy, Debug)]
pub struct RowSlice<'a> {
    /// The index of the first.
    pub start: u64,
    pub width: usize,
    pub values: &'a [f64],
}

impl<'a> RowSlice<'a> {
    pub fn len(self) -> usize {
        // Every row asks several times, and a division is slow.
        if self.width == 1 { self.values.len() } else { self.values.len() / self.width }
    }

    /// The index after the last.
    pub fn end(self) -> u64 {
        self.start + self.len() as u64
    }

    /// Those of these rows whose index is at least `start` and below `end`.
    pub fn between(self, start: u64, end: u64) -> Self {
        let start = start.clamp(self.start, self.end());
        let offset = |index: u64| (index - self.start) as usize * self.width;
        Self { start, values: &self.values[offset(start)..offset(end.clamp(start, self.end()))], ..self }
    }

    pub fn from(self, start: u64) -> Self {
        self.between(start, u64::MAX)
    }

    /// One value of the row with this index.
    #[inline]
    pub fn value(self, index: u64, column: usize) -> f64 {
        self.values[(index - self.start) as usize * self.width + column]
    }

    pub fn iter(self) -> std::slice::ChunksExact<'a, f64> {
        self.values.chunks_exact(self.width)
    }

    /// The values that are present in one column.
    pub fn column(self, column: usize) -> impl Iterator<Item = f64> {
        self.iter().map(move |row| row[column]).filter(|value| !value.is_nan())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ring {
    width: usize,
    start: u64,
    end: u64,
    values: Vec<f64>,
}

impl Ring {
    pub fn new(width: usize) -> Self {
        Self { width, start: 0, end: 0, values: Vec::new() }
    }

    pub fn rows(&self) -> RowSlice<'_> {
        RowSlice { start: self.start, width: self.width, values: &self.values }
    }

    /// The index of the next row.
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn push(&mut self, row: &[f64]) {
        let block = BLOCK_ROWS * self.width;
        if self.values.len() == RING_ROWS * self.width {
            self.values.drain(..block);
            self.start += BLOCK_ROWS as u64;
        } else if self.values.len() == self.values.capacity() {
            self.values.reserve_exact(block - self.values.len() % block);
        }
        self.values.extend_from_slice(row);
        self.end += 1;
    }

    /// Prefetches the last row, which mostly shares its cache line with the next.
    #[inline]
    pub fn prefetch(&self) {
        prefetch(&self.values[self.values.len().saturating_sub(self.width)..]);
    }

    pub fn blank(&mut self, column: usize) {
        blank(&mut self.values, self.width, column);
    }
}

/// Makes one column of `values` missing in every row.
pub fn blank(values: &mut [f64], width: usize, column: usize) {
    values.iter_mut().skip(column).step_by(width).for_each(|value| *value = f64::NAN);
}
