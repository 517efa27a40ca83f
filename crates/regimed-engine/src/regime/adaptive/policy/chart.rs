//! What a chart shows of one column on the two sides of a row.

use crate::regime::adaptive::model::{Column, without_spikes};
use crate::regime::ring::RowSlice;
use crate::regime::tuning::{PLAIN_SPREADS, VISIBLE_FRACTION, VISIBLE_SPREADS};

/// The level and the spread of some rows, apart from spikes. Both are NaN if there are no values.
#[derive(Clone, Copy)]
pub struct Band {
    pub level: f64,
    pub spread: f64,
}

impl Band {
    /// `values` is scratch space, and is left with the column's values in ascending order.
    pub fn of(rows: RowSlice, column: usize, values: &mut Vec<f64>) -> Self {
        values.clear();
        values.extend(rows.column(column));
        let kept = without_spikes(values);
        let level = mean(kept);
        let squares: f64 = kept.iter().map(|value| (value - level).powi(2)).sum();
        Self { level, spread: (squares / kept.len() as f64).sqrt() }
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Whether the level or the spread moves so that one would see it.
pub fn is_visible(before: Band, after: Band, column: &Column) -> bool {
    let moved = (after.level - before.level).abs().max((after.spread - before.spread).abs());
    let calm = (before.spread.min(after.spread).powi(2) + column.floor()).sqrt();
    moved > (VISIBLE_FRACTION * column.range).max(VISIBLE_SPREADS * calm)
}

/// Whether the two bands lie so far apart that nobody could miss it.
pub fn is_plain_step(before: Band, after: Band, column: &Column) -> bool {
    let least = (VISIBLE_FRACTION * column.range).max(PLAIN_SPREADS * before.spread.max(after.spread));
    (after.level - before.level).abs() > least
}
