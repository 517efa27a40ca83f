//! A table with a row per observation and a column per state.

use std::ops::Range;

use super::simd::{LANES, Lanes, flat, flat_mut};

/// One number per row and state. Rows are padded to whole vectors; in scores, the padding is minus infinity.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    rows: usize,
    states: usize,
    lanes: Vec<Lanes>,
}

impl Grid {
    /// A grid of `values`, which holds the rows end to end.
    pub fn from_rows(states: usize, values: &[f64]) -> Self {
        let mut grid = Self::default();
        grid.set_rows(states, values);
        grid
    }

    /// Like [`Grid::from_rows`], in the memory that this grid has.
    pub fn set_rows(&mut self, states: usize, values: &[f64]) {
        self.reshape(values.len() / states, states);
        for (row, values) in values.chunks_exact(states).enumerate() {
            self.row_mut(row).copy_from_slice(values);
        }
    }

    /// Takes a new shape, allocating only to grow. The caller must then write every row.
    pub fn reshape(&mut self, rows: usize, states: usize) {
        if states != self.states {
            self.lanes.clear();
        }
        (self.rows, self.states) = (rows, states);
        if self.lanes.len() < rows * self.width() {
            self.lanes.resize(rows * self.width(), Lanes::IMPOSSIBLE);
        }
    }

    /// Adds the first `rows` of `other`. Unless this grid is empty, they must have the same number of states.
    pub fn append(&mut self, other: &Self, rows: usize) {
        let first = self.rows;
        self.reshape(first + rows, other.states);
        self.lanes_mut(first..first + rows).copy_from_slice(other.lanes(0..rows));
    }

    /// Keeps only the first `rows`.
    pub fn truncate(&mut self, rows: usize) {
        self.rows = self.rows.min(rows);
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of values in a row.
    #[inline]
    pub fn states(&self) -> usize {
        self.states
    }

    /// One row's value for each state.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &flat(self.lanes(row..row + 1))[..self.states]
    }

    /// One row's value for each state.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        let states = self.states;
        &mut flat_mut(self.lanes_mut(row..row + 1))[..states]
    }

    /// The number of vectors in a row.
    #[inline(always)]
    pub(crate) fn width(&self) -> usize {
        self.states.div_ceil(LANES)
    }

    /// The rows end to end, and perhaps spare memory after them.
    #[inline(always)]
    pub(super) fn all_lanes(&self) -> &[Lanes] {
        &self.lanes
    }

    #[inline(always)]
    pub(crate) fn lanes(&self, rows: Range<usize>) -> &[Lanes] {
        &self.lanes[rows.start * self.width()..rows.end * self.width()]
    }

    #[inline(always)]
    pub(crate) fn lanes_mut(&mut self, rows: Range<usize>) -> &mut [Lanes] {
        let width = self.width();
        &mut self.lanes[rows.start * width..rows.end * width]
    }
}
