//! Rows with missing values, under full covariances.

use std::f64::consts::TAU;

use hashbrown::HashMap;

use super::Gaussians;
use super::factor::Factor;
use crate::model::{Emission, Moments};

/// The memory for remembered patterns, in numbers.
const MOST_REMEMBERED: usize = 1 << 21;

/// The states as they look under each pattern of missing columns.
pub struct Gaps<'a> {
    gaussians: &'a Gaussians,
    patterns: HashMap<Vec<bool>, Pattern>,
    missing: Vec<bool>,
}

struct Pattern {
    /// The columns, those present first.
    order: Vec<usize>,
    present: usize,
    states: Vec<Conditioned>,
}

struct Conditioned {
    /// The covariance in the pattern's order.
    factor: Factor,
    /// The log density at the mean of the present columns.
    peak: f64,
    /// The covariance that is left once they are known, in the usual order.
    uncertainty: Vec<f64>,
}

impl<'a> Gaps<'a> {
    pub fn new(gaussians: &'a Gaussians) -> Self {
        Self { gaussians, patterns: HashMap::new(), missing: Vec::new() }
    }

    /// The marginal log density of the present values in each state.
    pub fn score(&mut self, row: &[f64], scores: &mut [f64]) {
        self.for_each_state(row, |state, _, conditioned, residuals| {
            let squares = residuals
                .iter()
                .zip(&conditioned.factor.variances)
                .map(|(residual, variance)| residual * residual / variance);
            scores[state] = conditioned.peak - 0.5 * squares.sum::<f64>();
        });
    }

    /// Adds the row as each state expects it to be, with the uncertainty of that guess.
    pub fn accumulate(&mut self, row: &[f64], weights: &[f64], moments: &mut [Moments]) {
        if row.iter().all(|value| value.is_nan()) {
            return;
        }
        let (gaussians, mut filled, mut scatter) = (self.gaussians, row.to_vec(), Vec::new());
        self.for_each_state(row, |state, order, conditioned, residuals| {
            for (position, &column) in order.iter().enumerate().skip(residuals.len()) {
                filled[column] = gaussians.mean(state)[column] + conditioned.factor.predict(position, residuals);
            }
            scatter.clear();
            scatter.extend(conditioned.uncertainty.iter().map(|entry| entry * weights[state]));
            moments[state].add_group(weights[state], &filled, &scatter);
        });
    }

    fn for_each_state(&mut self, row: &[f64], mut visit: impl FnMut(usize, &[usize], &Conditioned, &[f64])) {
        let gaussians = self.gaussians;
        if self.patterns.len() * gaussians.covariances.len() > MOST_REMEMBERED {
            self.patterns.clear();
        }
        self.missing.clear();
        self.missing.extend(row.iter().map(|value| value.is_nan()));
        let pattern = self.patterns.entry_ref(&self.missing).or_insert_with(|| Pattern::new(gaussians, &self.missing));
        let mut residuals = vec![0.0; pattern.present];
        for (state, conditioned) in pattern.states.iter().enumerate() {
            for (residual, &column) in residuals.iter_mut().zip(&pattern.order) {
                *residual = row[column] - gaussians.mean(state)[column];
            }
            conditioned.factor.decorrelate(&mut residuals);
            visit(state, &pattern.order, conditioned, &residuals);
        }
    }
}

impl Pattern {
    fn new(gaussians: &Gaussians, missing: &[bool]) -> Self {
        let columns = missing.len();
        let mut order: Vec<usize> = (0..columns).collect();
        order.sort_by_key(|&column| missing[column]);
        let mut positions: Vec<usize> = (0..columns).collect();
        positions.sort_by_key(|&position| order[position]);
        let present = missing.iter().filter(|&&missing| !missing).count();
        let condition = |state| {
            let mut factor = Factor::of(columns, |i, j| gaussians.covariance(state, order[i], order[j]));
            for (variance, &column) in factor.variances.iter_mut().zip(&order) {
                *variance = variance.max(f64::EPSILON * gaussians.covariance(state, column, column));
            }
            let peak = factor.variances[..present].iter().map(|variance| -0.5 * (TAU * variance).ln()).sum();
            let left = |(i, j): (usize, usize)| factor.covariance(positions[i], positions[j], present);
            Conditioned { uncertainty: gaussians.shape.pairs(columns).map(left).collect(), factor, peak }
        };
        Self { states: (0..gaussians.states()).map(condition).collect(), order, present }
    }
}
