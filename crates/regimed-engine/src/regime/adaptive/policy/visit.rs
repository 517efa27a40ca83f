//! Tests one visit against the rows before it.

use super::chart::{Band, is_visible};
use super::contrast::Statistic;
use super::excursion::is_excursion;
use crate::regime::adaptive::model::{AdaptiveHmm, Column, SLOW, scored_columns};
use crate::regime::adaptive::tuning::{DRIFT_COEFFICIENT, NEARBY_ROWS, Tuning};
use crate::regime::ring::RowSlice;

/// A run of rows that `state` leads, from `since` to the end of `rows`.
pub struct Visit<'a> {
    pub hmm: &'a AdaptiveHmm,
    pub state: usize,
    /// The state that best describes the announced regime.
    pub old_state: usize,
    pub rows: RowSlice<'a>,
    pub since: u64,
    /// The rows that show what the announced regime does.
    pub past: &'a [RowSlice<'a>],
    /// The contrast that it needs with them.
    pub needed: f64,
    /// A column whose moves are no change.
    pub ignored: Option<usize>,
    pub tuning: &'a Tuning,
}

impl Visit<'_> {
    /// Whether the level or the spread of some column moves by `min_change` times its old level.
    pub fn is_large(&self) -> bool {
        let [old, new] = [self.old_state, self.state].map(|state| &self.hmm.states[state].predictors);
        self.tuning.min_change == 0.0
            || old.iter().zip(new).any(|(old, new)| {
                let moved = (new.mean - old.mean).abs().max((new.variance.sqrt() - old.variance.sqrt()).abs());
                moved > 0.0 && moved >= self.tuning.min_change * old.mean.abs()
            })
    }

    /// Whether some column changed at `since`. `values` is scratch space.
    pub fn begins_with_change(&self, values: &mut Vec<f64>) -> bool {
        let (thresholds, earlier) = (&self.tuning.thresholds, [self.rows.between(0, self.since)]);
        scored_columns(&self.hmm.columns, &self.hmm.order).filter(|&(index, _)| Some(index) != self.ignored).any(
            |(index, column)| {
                let is_hidden = self.drifts(index) && {
                    let [before, after] = self.sides(index, NEARBY_ROWS, self.past, values);
                    !is_visible(before, after, column)
                };
                // An excursion must outdo all earlier ones, whether they were announced or not, as a new regime would
                // twice over.
                let (past, needed) = if self.is_excursion(index, column, values) {
                    (&earlier[..], self.needed.max(thresholds.new_contrast.powi(2)))
                } else {
                    (self.past, self.needed)
                };
                let own = [Statistic::Level, Statistic::Roughness].into_iter().filter(|_| !is_hidden);
                own.chain(column.partner.map(Statistic::Agreement))
                    .any(|statistic| self.stands_out(statistic, index, past, needed, values))
            },
        )
    }

    /// Whether some column's level has left the past behind, however slowly.
    pub fn has_moved_away(&self, values: &mut Vec<f64>) -> bool {
        scored_columns(&self.hmm.columns, &self.hmm.order)
            .any(|(index, _)| self.stands_out(Statistic::Level, index, self.past, self.needed, values))
    }

    fn stands_out(&self, of: Statistic, column: usize, past: &[RowSlice], needed: f64, values: &mut Vec<f64>) -> bool {
        let length: usize = past.iter().map(|rows| rows.len()).sum();
        let caution = 1.0 + self.tuning.thresholds.short_past / length as f64;
        of.contrast(column, self.hmm.columns[column].is_coarse(), past, self.rows.from(self.since), values)
            > needed * caution
    }

    /// Whether the column drifts in most of its rows. It then passes from state to state with nothing to see.
    fn drifts(&self, column: usize) -> bool {
        let predictors = self.hmm.states.iter().map(|state| &state.predictors[column]);
        predictors.map(|predictor| predictor.rows * (predictor.coefficients[SLOW] - DRIFT_COEFFICIENT)).sum::<f64>()
            > 0.0
    }

    fn is_excursion(&self, index: usize, column: &Column, values: &mut Vec<f64>) -> bool {
        let [before, after] = self.sides(index, self.tuning.thresholds.least_rows, &[self.rows], values);
        let predictors = [self.old_state, self.state].map(|state| &self.hmm.states[state].predictors[index]);
        !self.tuning.rows_overlap && is_excursion(predictors, after.level - before.level, column.floor())
    }

    /// So many rows before `since`, of the last of `past`, and so many from it on.
    fn sides(&self, column: usize, length: u64, past: &[RowSlice], values: &mut Vec<f64>) -> [Band; 2] {
        let before = past[past.len() - 1].between(self.since.saturating_sub(length), self.since);
        [before, self.rows.between(self.since, self.since + length)].map(|rows| Band::of(rows, column, values))
    }
}
