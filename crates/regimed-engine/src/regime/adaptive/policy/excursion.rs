//! Separates the swings of one regime from changes of regime.
//!
//! A queue, a load or a daily count of requests is rougher when it is high than when it is low. It so gets a calm state
//! and a wide one, and wanders between them for ever. A real change differs in one of two ways: it is abrupt, or the
//! calm regime holds for far longer than wander would let it.

use crate::regime::adaptive::model::{AdaptiveHmm, Column, HiddenState, Predictor, scored_columns};
use crate::regime::adaptive::tuning::{
    EXCURSION_SPREAD, JUMP_ROWS, JUMP_SPREADS, LEAST_EXCURSION_GAP, LULL_SPREADS, LULL_VARIANCE, MOST_EXCURSION_GAP,
    RECURRING_ENTRIES, Tuning, WANDERING_NOISE,
};
use crate::regime::ring::RowSlice;

/// One column of a state, with no detail finer than the column's floor.
struct ColumnMoments {
    level: f64,
    variance: f64,
    noise: f64,
}

impl ColumnMoments {
    /// What one row is worth in independent rows.
    fn independence(&self) -> f64 {
        self.noise / self.variance
    }
}

fn column_moments<'a>(
    states: [&'a HiddenState; 2],
    columns: &'a [Column],
) -> impl Iterator<Item = (usize, [ColumnMoments; 2])> {
    scored_columns(columns).map(move |(index, column)| {
        let moments = |state: &HiddenState| {
            let Predictor { mean, variance, noise, .. } = state.predictors[index];
            ColumnMoments { level: mean, variance: variance + column.floor(), noise: noise + column.floor() }
        };
        (index, states.map(moments))
    })
}

/// Whether the series has only wandered into `state` from some calmer state of `regime`.
pub fn is_excursion(hmm: &AdaptiveHmm, state: usize, regime: u32, rows: RowSlice, tuning: &Tuning) -> bool {
    let wide = &hmm.states[state];
    if wide.stays.entries < RECURRING_ENTRIES || wide.membership.from_split || tuning.thresholds.rows_overlap {
        return false;
    }
    let mut members = hmm.states.iter().filter(|calm| calm.membership.regime == Some(regime));
    members.any(|calm| adjoins(hmm, wide, calm, tuning) && !is_abrupt(hmm, wide, calm, rows))
}

/// Whether `calm` is just the quiet end of the range over which `wide` wanders.
fn adjoins(hmm: &AdaptiveHmm, wide: &HiddenState, calm: &HiddenState, tuning: &Tuning) -> bool {
    let calm_stay = calm.stays.rows / (calm.stays.entries + 1.0);
    let mut adjoins = false;
    for (_, [wide, calm]) in column_moments([wide, calm], &hmm.columns) {
        let gap = (wide.level - calm.level).abs() / (wide.variance.sqrt() + calm.variance.sqrt());
        if gap > MOST_EXCURSION_GAP {
            return false;
        }
        let holds = calm_stay * calm.independence() >= tuning.longest_wait() as f64;
        let is_wider = wide.variance > EXCURSION_SPREAD.powi(2) * calm.variance;
        adjoins |= gap > LEAST_EXCURSION_GAP && is_wider && wide.independence() < WANDERING_NOISE && !holds;
    }
    adjoins
}

/// Whether the present visit of `wide` began with a jump in some column.
fn is_abrupt(hmm: &AdaptiveHmm, wide: &HiddenState, calm: &HiddenState, rows: RowSlice) -> bool {
    let before = rows.between(wide.entered.saturating_sub(JUMP_ROWS), wide.entered);
    let after = rows.between(wide.entered, wide.entered + JUMP_ROWS);
    column_moments([wide, calm], &hmm.columns).any(|(index, [wide, calm])| {
        let [(old_low, old_high), (new_low, new_high)] = [before, after].map(|rows| {
            rows.column(index).fold((f64::NAN, f64::NAN), |(low, high), value| (low.min(value), high.max(value)))
        });
        (new_low - old_high).max(old_low - new_high) > JUMP_SPREADS * (wide.noise.sqrt() * calm.noise.sqrt()).sqrt()
    })
}

/// Whether a few rows of `state` could as well be a chance lull of `old_state`, as zeros are among many errors.
pub fn is_lull(hmm: &AdaptiveHmm, state: usize, old_state: usize) -> bool {
    column_moments([&hmm.states[old_state], &hmm.states[state]], &hmm.columns).all(|(_, [old, new])| {
        new.variance < LULL_VARIANCE * old.variance
            && (new.level - old.level).powi(2) < LULL_SPREADS.powi(2) * old.variance
    })
}
