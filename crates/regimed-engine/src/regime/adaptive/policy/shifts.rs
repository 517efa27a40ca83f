//! Finds shifts of level that the filter has let pass, and tells them from the teeth of a saw.
//!
//! A state that wanders or cycles misses a shift by one row, or by the few rows of a ramp, and then follows it. So the
//! rows are looked at again, once enough for a state have come after them.

use serde::{Deserialize, Serialize};

use super::chart::{Band, is_plain_step};
use super::contrast::{Past, Statistic};
use crate::regime::adaptive::model::{AdaptiveHmm, scored_columns};
use crate::regime::ring::RowSlice;
use crate::regime::tuning::{
    CHANCE_Z2, CLEAR_SHIFT_SPREADS, LEAST_LEVEL_ROWS, OPEN_ROWS, SHIFT_WANDER_POWER, TOOTH_TOLERANCE, Tuning,
    VISIBLE_FRACTION, VISIBLE_SPREADS,
};

/// A column that has moved from one level to another at the row `since`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LevelShift {
    pub column: usize,
    pub from: f64,
    pub to: f64,
    pub since: u64,
    /// Whether it ended the tooth of a saw, and so was not announced.
    pub ends_tooth: bool,
}

impl LevelShift {
    /// The step that began `birth_rows` before the end of `rows`, if there was one. `values` is scratch space.
    #[inline]
    pub fn plain_step(hmm: &AdaptiveHmm, rows: RowSlice, tuning: &Tuning, values: &mut Vec<f64>) -> Option<Self> {
        let since = rows.end().checked_sub(tuning.thresholds.birth_rows).filter(|&since| since > rows.start)?;
        // The rows before this may be on a ramp.
        let settled = since + tuning.thresholds.least_rows.min(tuning.thresholds.birth_rows - 1);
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
            if rows.between(0, since).column(index).take(LEAST_LEVEL_ROWS).count() < LEAST_LEVEL_ROWS {
                return None;
            }
            let [before, after] = sides.map(|rows| Band::of(rows, index, values));
            let has_left = (first - before.level).powi(2) > CHANCE_Z2 * before.spread.powi(2)
                && (first - before.level) * (after.level - before.level) > 0.0;
            let step = Self { column: index, from: before.level, to: after.level, since, ends_tooth: false };
            (has_left && is_plain_step(before, after, column)).then_some(step)
        })
    }

    /// A shift within `rows` that is smaller than their swings but has lasted, as when a cycle gets a lower peak.
    #[inline]
    pub fn lasting(hmm: &AdaptiveHmm, rows: RowSlice, tuning: &Tuning, values: &mut Vec<f64>) -> Option<Self> {
        let (predictors, thresholds) = (&hmm.states[hmm.leader()].predictors, &tuning.thresholds);
        scored_columns(&hmm.columns, &hmm.order).filter(|(_, column)| !column.drifts()).find_map(|(index, column)| {
            let (since, gap) = best_split(rows, index)?;
            let (past, run) = (rows.between(0, since), rows.from(since));
            let is_chance = |gap: f64, variance: f64| gap * gap * (run.len() as f64) < CHANCE_Z2 * variance;
            // This check spares nearly all rows the rest.
            if past.len().min(run.len()) < LEAST_LEVEL_ROWS || is_chance(gap, predictors[index].variance) {
                return None;
            }
            let [before, after] = [past, run].map(|rows| Band::of(rows, index, values));
            let gap = (after.level - before.level).abs();
            let moved = gap + (after.spread - before.spread).abs();
            let calm = (before.spread.min(after.spread).powi(2) + column.floor()).sqrt();
            // Noise and wander make levels of a kind, and each column is one more chance of an error.
            let caution = (CLEAR_SHIFT_SPREADS * calm / moved).max(1.0).powi(2)
                * (1.0 + predictors[index].persistence.powi(SHIFT_WANDER_POWER))
                * rows.width as f64;
            let past = Past { rows: &[past], needed: caution * thresholds.strict_contrast(), clips: true };
            let is_shift = moved > VISIBLE_FRACTION * column.range
                && !is_chance(gap, after.spread.max(before.spread).powi(2))
                && Statistic::Level.stands_out((index, column), past, run, thresholds, values);
            is_shift.then_some(Self { column: index, from: before.level, to: after.level, since, ends_tooth: false })
        })
    }

    /// Whether the column has been going back in a straight line from this step to the end of `rows`, as a heap does
    /// after a collection. Neither that climb nor its end is a change.
    pub fn began_tooth(&self, rows: RowSlice, values: &mut Vec<f64>) -> bool {
        let rows = rows.from(self.since.max(rows.end().saturating_sub(OPEN_ROWS)));
        let third = rows.len() as u64 / 3;
        let part = |back: u64| rows.between(rows.end() - (back + 1) * third, rows.end() - back * third);
        let [first, middle, last] = [2, 1, 0].map(|back| Band::of(part(back), self.column, values));
        let (climbed, rises) = (last.level - self.to, [middle.level - first.level, last.level - middle.level]);
        // Each rise must be that of a straight line from the step to the middle of the last part.
        let even = climbed / ((rows.end() - self.since) as f64 / third as f64 - 0.5);
        climbed / (self.from - self.to) > VISIBLE_FRACTION
            && (last.level - first.level).abs() > VISIBLE_SPREADS * first.spread.max(middle.spread).max(last.spread)
            && rises.iter().all(|rise| (rise / even - 1.0).abs() < TOOTH_TOLERANCE)
    }
}

/// The recent row that best parts a column into two levels, and the distance between them.
fn best_split(rows: RowSlice, column: usize) -> Option<(u64, f64)> {
    let (count, total) = rows.column(column).fold((0.0, 0.0), |(count, total), value| (count + 1.0, total + value));
    let (mut later, mut excess, mut best, mut best_gain) = (0.0, 0.0, None, 0.0);
    for row in (rows.start.max(rows.end().saturating_sub(OPEN_ROWS))..rows.end()).rev() {
        let value = rows.value(row, column);
        if value.is_nan() || later + 1.0 == count {
            continue;
        }
        (later, excess) = (later + 1.0, excess + value - total / count);
        let gap = excess * count / (later * (count - later));
        // Rounding must not decide a tie, or units would.
        if gap * excess > best_gain * (1.0 + 1e-9) {
            (best, best_gain) = (Some((row, gap.abs())), gap * excess);
        }
    }
    best
}
