//! Tests one visit against the rows before it.

use super::chart::{Band, is_visible};
use super::contrast::{Past, Statistic};
use super::excursion::is_excursion;
use super::profiles::profiles;
use crate::regime::adaptive::model::{AdaptiveHmm, Column, scored_columns};
use crate::regime::explain::{Aspect, distances, is_notable};
use crate::regime::ring::RowSlice;
use crate::regime::tuning::{NEARBY_ROWS, Tuning};

/// A run of rows that `state` leads, from `since` to the end of `rows`.
pub struct Visit<'a> {
    pub hmm: &'a AdaptiveHmm,
    pub state: usize,
    /// The state that best describes the announced regime.
    pub old_state: usize,
    pub rows: RowSlice<'a>,
    pub since: u64,
    /// The rows that show what the announced regime does.
    pub past: Past<'a>,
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
        let differences = (self.rows.width > 1).then(|| self.differences());
        let total = differences.iter().flatten().flatten().map(|(_, nats)| nats).sum();
        let columns = scored_columns(&self.hmm.columns, &self.hmm.order);
        columns.filter(|&(index, _)| Some(index) != self.ignored).any(|(index, column)| {
            // Among several columns something always stands out by chance, so only what parts the two states is tested.
            let is_notable = |statistic: &Statistic| {
                differences.as_ref().is_none_or(|differences| {
                    let shown = differences[index].iter().filter(|&&(aspect, _)| statistic.shows(aspect));
                    is_notable(shown.map(|(_, nats)| nats).sum(), total)
                })
            };
            let own = [Statistic::Level, Statistic::Roughness].into_iter();
            own.chain(column.partner.map(Statistic::Agreement)).filter(is_notable).any(|statistic| {
                self.would_show(statistic, index, column, values) && self.stands_out(statistic, index, column, values)
            })
        })
    }

    /// For each column, how far apart the two states are.
    fn differences(&self) -> Vec<[(Aspect, f64); 4]> {
        let no_rows = self.rows.from(self.rows.end());
        let [old, new] = [self.old_state, self.state].map(|state| profiles(self.hmm, state, no_rows));
        old.iter().zip(&new).map(|(old, new)| distances(old, new)).collect()
    }

    /// Whether a chart would show the change, if the column is one that drifts anyway.
    fn would_show(&self, statistic: Statistic, index: usize, column: &Column, values: &mut Vec<f64>) -> bool {
        matches!(statistic, Statistic::Agreement(_)) || !column.drifts() || {
            let [before, after] = self.sides(index, NEARBY_ROWS, self.past.rows, values);
            is_visible(before, after, column)
        }
    }

    fn stands_out(&self, statistic: Statistic, index: usize, column: &Column, values: &mut Vec<f64>) -> bool {
        let (thresholds, earlier) = (&self.tuning.thresholds, [self.rows.between(0, self.since)]);
        // An excursion must outdo all earlier ones, whether they were announced or not.
        let past = if self.is_excursion(index, column, values) {
            Past { rows: &earlier, needed: thresholds.strict_contrast(), ..self.past }
        } else {
            self.past
        };
        statistic.stands_out((index, column), past, self.rows.from(self.since), thresholds, values)
    }

    /// A first visit is none, since it may be an incident.
    fn is_excursion(&self, index: usize, column: &Column, values: &mut Vec<f64>) -> bool {
        self.hmm.states[self.state].stays.has_recurred() && !self.tuning.rows_overlap && {
            let [before, after] = self.sides(index, self.tuning.thresholds.least_rows, &[self.rows], values);
            let predictors = [self.old_state, self.state].map(|state| &self.hmm.states[state].predictors[index]);
            is_excursion(predictors, after.level - before.level, column.floor())
        }
    }

    /// So many rows before `since`, of the last of `past`, and so many from it on.
    fn sides(&self, column: usize, length: u64, past: &[RowSlice], values: &mut Vec<f64>) -> [Band; 2] {
        let before = past[past.len() - 1].between(self.since.saturating_sub(length), self.since);
        [before, self.rows.between(self.since, self.since + length)].map(|rows| Band::of(rows, column, values))
    }
}
