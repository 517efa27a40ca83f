//! What a hidden state says about the rows that it produces.

use super::{Moments, Prior};
use crate::chain::Grid;

/// A distribution of rows for each hidden state.
pub trait Emission {
    /// The number of hidden states.
    fn states(&self) -> usize;

    /// The number of values in a row.
    fn columns(&self) -> usize;

    /// The number of free parameters.
    fn parameters(&self) -> usize;

    /// Sets `scores` to the log density of each row in each state. Missing values are marginalised.
    fn score(&self, rows: &[f64], scores: &mut Grid);

    /// The statistics of no rows.
    fn empty_stats(&self) -> SufficientStats;

    /// The statistics that this many `rows` from each state are expected to have.
    fn pseudo_stats(&self, rows: f64) -> SufficientStats;

    /// Adds `rows` to `stats`, each in each state with its weight.
    fn accumulate(&self, rows: &[f64], weights: &Grid, stats: &mut SufficientStats);

    /// Takes the parameters that best explain `stats`. A state without rows keeps those that it has.
    fn maximise(&mut self, stats: &SufficientStats, prior: &Prior);

    /// The log density of the parameters under `prior`, up to a constant.
    fn log_prior(&self, _prior: &Prior) -> f64 {
        0.0
    }
}

/// The sufficient statistics of an emission, which decides what lies where.
#[derive(Clone, Debug, Default)]
pub struct SufficientStats {
    /// Moments of rows.
    pub moments: Vec<Moments>,
    /// Sums of weights.
    pub counts: Vec<f64>,
}

impl SufficientStats {
    /// Adds the rows of `other`, which may have more moments at its end.
    pub fn merge(&mut self, other: &Self) {
        self.moments.iter_mut().zip(&other.moments).for_each(|(own, other)| own.merge(other));
        self.moments.extend(other.moments.iter().skip(self.moments.len()).cloned());
        self.counts.iter_mut().zip(&other.counts).for_each(|(own, other)| *own += other);
    }

    /// Forgets all rows.
    pub fn clear(&mut self) {
        self.moments.iter_mut().for_each(Moments::clear);
        self.counts.fill(0.0);
    }
}
