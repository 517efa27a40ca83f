//! States that each emit from several Gaussians, for clouds that one does not fit.

use rand::prelude::*;
use serde::{Deserialize, Serialize};

use super::dirichlet::check_probabilities;
use super::invalid::require;
use super::{Emission, Gaussians, Invalid, Prior, SufficientStats};
use crate::chain::{Grid, exp_all, ln_all};

/// Rows taken at a time, so that their components' scores stay in the cache.
const ROWS_AT_ONCE: usize = 128;
/// New components start about this many standard deviations from their state's mean, over all columns together.
const SPLIT: f64 = 1.7;

/// A weighted sum of the same number of Gaussians for each state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "MixturesFile", into = "MixturesFile")]
pub struct Mixtures {
    components: usize,
    weights: Vec<f64>,
    /// The components of one state after another.
    gaussians: Gaussians,
}

impl Mixtures {
    /// Replaces each of `states` by `components` copies of it, moved apart at random for EM to sort out.
    pub fn split(states: &Gaussians, components: usize, rng: &mut impl Rng) -> Self {
        let columns = states.columns();
        let (reach, mut shift) = ((SPLIT / (columns as f64).sqrt()).min(0.8), vec![0.0; columns]);
        let copies: Vec<usize> = (0..states.states() * components).map(|copy| copy / components).collect();
        let mut means = Vec::new();
        for (copy, &state) in copies.iter().enumerate() {
            for (column, shift) in shift.iter_mut().enumerate() {
                let size = reach * states.covariance(state, column, column).sqrt() * rng.random_range(0.3..1.6);
                // Components come in opposite pairs, which leaves the state's mean where it was.
                *shift = if copy % components % 2 == 1 {
                    -*shift
                } else if rng.random() {
                    size
                } else {
                    -size
                };
                means.push(states.mean(state)[column] + *shift);
            }
        }
        Self::even(states, &copies, means, components)
    }

    /// Makes a state of each run of `components` in `order`, which lists the states of `gaussians`.
    pub fn group(gaussians: &Gaussians, order: &[usize], components: usize) -> Self {
        let means = order.iter().flat_map(|&state| gaussians.mean(state)).copied().collect();
        Self::even(gaussians, order, means, components)
    }

    /// Components of equal weight with these `means`, and the covariances of the states of `source` in `order`.
    fn even(source: &Gaussians, order: &[usize], means: Vec<f64>, components: usize) -> Self {
        let covariances = order.iter().flat_map(|&state| source.matrix(state)).copied().collect();
        let gaussians = Gaussians::new(source.shape(), source.columns(), means, covariances);
        Self { components, weights: vec![1.0 / components as f64; order.len()], gaussians }
    }

    /// The weight of each of `state`'s components.
    pub fn weights(&self, state: usize) -> &[f64] {
        &self.weights[state * self.components..][..self.components]
    }

    /// The components of one state after another.
    pub fn gaussians(&self) -> &Gaussians {
        &self.gaussians
    }

    /// Calls `each` for one block of rows after another, with the number of its first row and its terms.
    fn for_each_block(&self, rows: &[f64], mut each: impl FnMut(usize, &[f64], &mut Terms)) {
        let (mut terms, mut log_weights) = (Terms::default(), self.weights.clone());
        ln_all(&mut log_weights);
        for (block, rows) in rows.chunks(ROWS_AT_ONCE * self.columns()).enumerate() {
            let Terms { grid, relative, peaks, sums } = &mut terms;
            self.gaussians.score(rows, grid);
            relative.clear();
            for row in 0..grid.rows() {
                relative.extend(grid.row(row).iter().zip(&log_weights).map(|(score, weight)| score + weight));
            }
            peaks.clear();
            peaks.extend(relative.chunks_exact_mut(self.components).map(|terms| {
                let peak = terms.iter().fold(f64::MIN, |peak, &term| if term > peak { term } else { peak });
                terms.iter_mut().for_each(|term| *term -= peak);
                peak
            }));
            exp_all(relative);
            sums.clear();
            sums.extend(relative.chunks_exact(self.components).map(|terms| terms.iter().sum::<f64>()));
            each(block * ROWS_AT_ONCE, rows, &mut terms);
        }
    }
}

/// The weighted densities of the components at some rows.
#[derive(Default)]
struct Terms {
    /// Room for a number per row and component.
    grid: Grid,
    /// Each term over the greatest of its row and state.
    relative: Vec<f64>,
    /// For each row and state, the logarithm of that greatest term and the sum of the relative ones.
    peaks: Vec<f64>,
    sums: Vec<f64>,
}

impl Emission for Mixtures {
    fn states(&self) -> usize {
        self.weights.len() / self.components
    }

    fn columns(&self) -> usize {
        self.gaussians.columns()
    }

    fn parameters(&self) -> usize {
        self.gaussians.parameters() + self.weights.len() - self.states()
    }

    fn score(&self, rows: &[f64], scores: &mut Grid) {
        let states = self.states();
        scores.reshape(rows.len() / self.columns(), states);
        self.for_each_block(rows, |first, _, Terms { peaks, sums, .. }| {
            ln_all(sums);
            for (row, (peaks, logs)) in (first..).zip(peaks.chunks_exact(states).zip(sums.chunks_exact(states))) {
                scores.row_mut(row).iter_mut().zip(peaks).zip(logs).for_each(|((out, peak), log)| *out = peak + log);
            }
        });
    }

    /// The statistics of the components, with the weight of each.
    fn empty_stats(&self) -> SufficientStats {
        SufficientStats { counts: vec![0.0; self.weights.len()], ..self.gaussians.empty_stats() }
    }

    fn pseudo_stats(&self, rows: f64) -> SufficientStats {
        let mut moments = self.gaussians.pseudo_stats(rows).moments;
        moments.iter_mut().zip(&self.weights).for_each(|(moments, &weight)| moments.scale(weight));
        SufficientStats { moments, counts: self.weights.iter().map(|weight| weight * rows).collect() }
    }

    fn accumulate(&self, rows: &[f64], weights: &Grid, stats: &mut SufficientStats) {
        let (states, all) = (self.states(), self.weights.len());
        self.for_each_block(rows, |first, rows, Terms { grid, relative, sums, .. }| {
            for (row, (shares, sums)) in relative.chunks_exact_mut(all).zip(sums.chunks_exact(states)).enumerate() {
                let by_state = shares.chunks_exact_mut(self.components).zip(sums).zip(weights.row(first + row));
                for ((shares, sum), weight) in by_state {
                    let scale = weight / sum.max(1.0);
                    shares.iter_mut().for_each(|share| *share *= scale);
                }
                stats.counts.iter_mut().zip(&*shares).for_each(|(count, share)| *count += share);
                grid.row_mut(row).copy_from_slice(shares);
            }
            self.gaussians.accumulate(rows, grid, stats);
        });
    }

    fn maximise(&mut self, stats: &SufficientStats, prior: &Prior) {
        let counts = stats.counts.chunks_exact(self.components);
        self.weights.chunks_exact_mut(self.components).zip(counts).for_each(|(row, n)| prior.emission.maximise(row, n));
        self.gaussians.maximise(stats, prior);
    }

    fn log_prior(&self, prior: &Prior) -> f64 {
        let weights = self.weights.chunks_exact(self.components).map(|row| prior.emission.log_density(row));
        weights.sum::<f64>() + self.gaussians.log_prior(prior)
    }
}

/// Mixtures as a model file has them: a row of weights for each state, and one Gaussian for each weight.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct MixturesFile {
    weights: Vec<Vec<f64>>,
    components: Gaussians,
}

impl TryFrom<MixturesFile> for Mixtures {
    type Error = Invalid;

    fn try_from(MixturesFile { mut weights, components: gaussians }: MixturesFile) -> Result<Self, Invalid> {
        let components = weights.first().map_or(0, Vec::len);
        for (state, row) in weights.iter_mut().enumerate() {
            check_probabilities(&format!("row {state} of `weights`"), row, components)?;
        }
        let weights = weights.concat();
        require!(
            gaussians.states() == weights.len(),
            "`components` needs a mean for each of {} weights",
            weights.len()
        );
        Ok(Self { components, weights, gaussians })
    }
}

impl From<Mixtures> for MixturesFile {
    fn from(Mixtures { components, weights, gaussians }: Mixtures) -> Self {
        Self { weights: weights.chunks(components).map(<[f64]>::to_vec).collect(), components: gaussians }
    }
}
