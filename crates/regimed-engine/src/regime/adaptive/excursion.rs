//! Tells the swings of one regime from changes of regime.
//!
//! A queue, a load or a daily count of requests is rougher when it is high than when it is low. It so gets a calm state
//! and a wide one, and wanders between them for ever. A real change differs in one of two ways: it is abrupt, or the
//! calm regime holds for far longer than wander would let it.

use super::Rules;
use super::column::Column;
use super::hmm::{Hmm, State, awake};
use super::predictor::Predictor;
use crate::regime::ring::Rows;

/// How far apart two levels lie, in the sum of their spreads. Any nearer, and only the spread has changed. Any
/// further, and the values of the two states do not meet.
const NEAR: f64 = 0.4;
const APART: f64 = 2.2;
/// An excursion has at least so many times the calm state's spread. States of equal spread were told apart by a step.
const WIDER: f64 = 1.3;
/// A state wanders if its own past leaves less than this part of its variance unexplained.
const WANDERING: f64 = 0.9;
/// With fewer expected entries a state has come only once, and may be an incident.
const RECURRING: f64 = 1.5;
/// A passage is abrupt if so many rows before it and after it are clear of each other by so many times the noise.
const EDGE_ROWS: u64 = 3;
const ABRUPT: f64 = 3.5;
/// A regime's own rows often stay within so many of its spreads from its level.
const ORDINARY: f64 = 1.5;
/// A lull has at most this part of the variance of the regime around it.
const LULL: f64 = 0.5;

/// One column of a state, with no detail finer than the column's floor.
struct Shape {
    level: f64,
    variance: f64,
    noise: f64,
}

impl Shape {
    /// What one row is worth in independent rows.
    fn independence(&self) -> f64 {
        self.noise / self.variance
    }
}

fn shapes<'a>(states: [&'a State; 2], columns: &'a [Column]) -> impl Iterator<Item = (usize, [Shape; 2])> {
    awake(columns).map(move |(index, column)| {
        let shape = |state: &State| {
            let Predictor { mean, variance, noise, .. } = state.predictors[index];
            Shape { level: mean, variance: variance + column.floor(), noise: noise + column.floor() }
        };
        (index, states.map(shape))
    })
}

impl Hmm {
    /// Whether the series has only wandered into `state` from some calmer state of the regime `home`.
    pub fn is_excursion(&self, state: usize, home: u32, rows: Rows, rules: &Rules) -> bool {
        let wide = &self.states[state];
        if wide.stays.entries < RECURRING || wide.standing.proven || rules.strictness.rows_overlap {
            return false;
        }
        let mut hosts = self.states.iter().filter(|calm| calm.standing.regime == Some(home));
        hosts.any(|calm| self.adjoins(wide, calm, rules) && !self.is_abrupt(wide, calm, rows))
    }

    /// Whether `calm` is just the quiet end of the range over which `wide` wanders.
    fn adjoins(&self, wide: &State, calm: &State, rules: &Rules) -> bool {
        let calm_stay = calm.stays.rows / (calm.stays.entries + 1.0);
        let mut adjoins = false;
        for (_, [wide, calm]) in shapes([wide, calm], &self.columns) {
            let gap = (wide.level - calm.level).abs() / (wide.variance.sqrt() + calm.variance.sqrt());
            if gap > APART {
                return false;
            }
            let holds = calm_stay * calm.independence() >= rules.longest_wait() as f64;
            let is_wider = wide.variance > WIDER.powi(2) * calm.variance;
            adjoins |= gap > NEAR && is_wider && wide.independence() < WANDERING && !holds;
        }
        adjoins
    }

    /// Whether the present visit of `wide` began with a jump in some column.
    fn is_abrupt(&self, wide: &State, calm: &State, rows: Rows) -> bool {
        let before = rows.between(wide.entered.saturating_sub(EDGE_ROWS), wide.entered);
        let after = rows.between(wide.entered, wide.entered + EDGE_ROWS);
        shapes([wide, calm], &self.columns).any(|(index, [wide, calm])| {
            let [(old_low, old_high), (new_low, new_high)] = [before, after].map(|rows| {
                rows.column(index).fold((f64::NAN, f64::NAN), |(low, high), value| (low.min(value), high.max(value)))
            });
            (new_low - old_high).max(old_low - new_high) > ABRUPT * (wide.noise.sqrt() * calm.noise.sqrt()).sqrt()
        })
    }

    /// Whether a few rows of `state` could as well be a chance lull of `old_state`, as zeros are among many errors.
    pub fn is_lull(&self, state: usize, old_state: usize) -> bool {
        shapes([&self.states[old_state], &self.states[state]], &self.columns).all(|(_, [old, new])| {
            new.variance < LULL * old.variance && (new.level - old.level).powi(2) < ORDINARY.powi(2) * old.variance
        })
    }
}
