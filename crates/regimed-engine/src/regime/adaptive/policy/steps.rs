//! Finds plain steps that the filter has let pass, and tells them from the teeth of a saw.
//!
//! A state that wanders widely misses a step by one row, or by the few rows of a ramp, and then follows it. So each row
//! is looked at again, once enough rows for a state have come after it.

use serde::{Deserialize, Serialize};

use super::chart::{Band, is_plain_step};
use crate::regime::adaptive::model::{AdaptiveHmm, scored_columns};
use crate::regime::adaptive::tuning::{CHANCE_Z2, OPEN_ROWS, OUTLIER_Z2, Tuning, VISIBLE_FRACTION, VISIBLE_SPREADS};
use crate::regime::ring::RowSlice;

/// A column that has stepped from one level to another at the row `since`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PlainStep {
    pub column: usize,
    pub from: f64,
    pub to: f64,
    pub since: u64,
    /// Whether it ended the tooth of a saw, and so was not announced.
    pub ends_tooth: bool,
}

impl PlainStep {
    /// The step that began `birth_rows` before the end of `rows`, if there was one. `values` is scratch space.
    #[inline]
    pub fn find(hmm: &AdaptiveHmm, rows: RowSlice, tuning: &Tuning, values: &mut Vec<f64>) -> Option<Self> {
        let since = rows.end().checked_sub(tuning.thresholds.birth_rows).filter(|&since| since > rows.start)?;
        // The rows before this may be on a ramp.
        let settled = since + tuning.thresholds.birth_rows / 2 - 1;
        let predictors = &hmm.states[hmm.leader()].predictors;
        scored_columns(&hmm.columns, &hmm.order).find_map(|(index, column)| {
            let [last, first, later] = [since - 1, since, settled].map(|row| rows.value(row, index));
            // Wander does not go so far in those rows. This check spares nearly all rows the rest.
            let wander = (settled + 1 - since) as f64 * predictors[index].noise + column.floor();
            let is_far = (later - last).powi(2) > CHANCE_Z2 * wander;
            if !is_far {
                return None;
            }
            let sides = [rows.between(since.saturating_sub(tuning.min_stay), since), rows.from(settled)];
            let [before, after] = sides.map(|rows| Band::of(rows, index, values));
            let has_left = (first - before.level).powi(2) > OUTLIER_Z2 * before.spread.powi(2)
                && (first - before.level) * (after.level - before.level) > 0.0;
            let step = Self { column: index, from: before.level, to: after.level, since, ends_tooth: false };
            (has_left && is_plain_step(before, after, column)).then_some(step)
        })
    }

    /// Whether the column has been going back in a straight line from this step to the end of `rows`, as a heap does
    /// after a collection. Neither that climb nor its end is a change.
    pub fn began_tooth(&self, rows: RowSlice, values: &mut Vec<f64>) -> bool {
        let rows = rows.from(self.since.max(rows.end().saturating_sub(OPEN_ROWS)));
        let half = rows.len() as u64 / 2;
        let halves = [rows.between(0, rows.end() - half), rows.from(rows.end() - half)];
        let [earlier, later] = halves.map(|rows| Band::of(rows, self.column, values));
        let (rise, climbed) = (later.level - earlier.level, later.level - self.to);
        // What the slope between the halves would have climbed from the step to the middle of the later one.
        let expected = rise * ((rows.end() - self.since) as f64 / half as f64 - 0.5);
        climbed / (self.from - self.to) > VISIBLE_FRACTION
            && rise.abs() > VISIBLE_SPREADS * earlier.spread.max(later.spread)
            && (climbed - expected).abs() < climbed.abs() / 2.0
    }
}
