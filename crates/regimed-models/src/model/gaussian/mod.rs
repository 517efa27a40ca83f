//! States that emit numbers around a mean.

mod densities;
mod factor;
mod file;
mod gaps;
mod shrinkage;
mod sums;

use self::densities::Densities;
use self::factor::Factor;
use self::gaps::Gaps;
use super::moments::column_moments;
use super::{Covariance, Emission, Moments, Prior, SufficientStats};
use crate::chain::Grid;
use crate::chain::simd::Lanes;

/// A state with less weight than this has had no rows to speak of.
const LEAST_WEIGHT: f64 = 1e-8;

/// A Gaussian for each state.
#[derive(Clone, Debug, PartialEq)]
pub struct Gaussians {
    shape: Covariance,
    columns: usize,
    means: Vec<f64>,
    /// Each state's matrix, as [`Covariance::pairs`] orders it.
    covariances: Vec<f64>,
    densities: Densities,
}

impl Gaussians {
    /// States from their means and positive definite matrices, both end to end, the matrices as
    /// [`Covariance::pairs`] orders them.
    pub fn new(shape: Covariance, columns: usize, means: Vec<f64>, covariances: Vec<f64>) -> Self {
        let densities = Densities::new(shape, columns, &means, &covariances);
        Self { shape, columns, means, covariances, densities }
    }

    /// States that all have the mean and variance of each column of `sequences`.
    pub fn blank(states: usize, shape: Covariance, sequences: &[&[f64]], prior: &Prior) -> Self {
        let overall = column_moments(prior.floors.len(), sequences);
        let means: Vec<f64> = overall.iter().map(|moments| moments.mean()[0]).collect();
        let entry = |(i, j): (usize, usize)| if i == j { overall[i].variance(0).max(prior.floors[i]) } else { 0.0 };
        let covariance: Vec<f64> = shape.pairs(means.len()).map(entry).collect();
        Self::new(shape, means.len(), means.repeat(states), covariance.repeat(states))
    }

    /// Whether the columns may be correlated.
    pub fn shape(&self) -> Covariance {
        self.shape
    }

    /// The mean of each column in `state`.
    pub fn mean(&self, state: usize) -> &[f64] {
        &self.means[state * self.columns..][..self.columns]
    }

    /// The covariance of two columns in `state`.
    pub fn covariance(&self, state: usize, i: usize, j: usize) -> f64 {
        self.shape.entry(i, j).map_or(0.0, |entry| self.matrix(state)[entry])
    }

    /// The covariance matrix of `state`, as [`Covariance::pairs`] orders it.
    pub(super) fn matrix(&self, state: usize) -> &[f64] {
        let entries = self.shape.entries(self.columns);
        &self.covariances[state * entries..][..entries]
    }

    /// The log density of `state` at its mean.
    pub fn peak(&self, state: usize) -> f64 {
        self.densities.peak(state)
    }

    /// Lowers the floors of `prior` to what these states have, so that no M-step can make them fit worse.
    pub fn admit(&self, prior: &mut Prior) {
        for state in 0..self.states() {
            prior.floors.iter_mut().zip(self.factor(state).variances).for_each(|(floor, own)| *floor = floor.min(own));
        }
    }

    /// The Cholesky factor of `state`'s covariance, which turns independent noise into the state's own. It is in the
    /// order of [`Covariance::pairs`].
    pub(super) fn root(&self, state: usize) -> Vec<f64> {
        if self.shape == Covariance::Diag {
            return self.matrix(state).iter().map(|variance| variance.sqrt()).collect();
        }
        let Factor { lower, variances } = self.factor(state);
        let entry = |(i, j): (usize, usize)| lower[i].get(j).unwrap_or(&1.0) * variances[j].max(0.0).sqrt();
        self.shape.pairs(self.columns).map(entry).collect()
    }

    fn factor(&self, state: usize) -> Factor {
        Factor::of_packed(self.shape, self.columns, self.matrix(state))
    }

    fn maximise_diagonal(&mut self, state: usize, stats: &SufficientStats, prior: &Prior) {
        let (complete, mut moments) = (&stats.moments[state], Moments::new(1, Covariance::Diag));
        for (column, &floor) in prior.floors.iter().enumerate() {
            let at = state * self.columns + column;
            moments.clear();
            moments.add_group(complete.weight(), &complete.mean()[column..=column], &complete.scatter()[column..]);
            if let Some(from_incomplete_rows) = stats.moments.get(self.states() + at) {
                moments.merge(from_incomplete_rows);
            }
            if moments.weight() > LEAST_WEIGHT {
                shrinkage::shrink(&mut moments, prior, column);
                (self.means[at], self.covariances[at]) = (moments.mean()[0], moments.variance(0).max(floor));
            }
        }
    }

    /// Flooring the variance of each regression is an exact constrained maximum, which adding a ridge is not.
    fn maximise_full(&mut self, state: usize, mut moments: Moments, prior: &Prior) {
        if moments.weight() <= LEAST_WEIGHT {
            return;
        }
        shrinkage::shrink(&mut moments, prior, 0);
        let mut factor = Factor::of(self.columns, |i, j| moments.covariance(i, j));
        for (column, &floor) in prior.floors.iter().enumerate() {
            // A column that is constant but for rounding explains nothing of the later ones.
            if factor.variances[column] < 1e-6 * floor {
                factor.lower[column + 1..].iter_mut().for_each(|row| row[column] = 0.0);
            }
            let resolvable = Factor::RESOLUTION * factor.covariance(column, column);
            factor.variances[column] = factor.variances[column].max(floor).max(resolvable);
        }
        self.means[state * self.columns..][..self.columns].copy_from_slice(moments.mean());
        let matrix = &mut self.covariances[state * self.shape.entries(self.columns)..];
        for (entry, (i, j)) in matrix.iter_mut().zip(self.shape.pairs(self.columns)) {
            *entry = factor.covariance(i, j);
        }
    }
}

fn add_present(by_column: &mut [Moments], weight: f64, row: &[f64]) {
    for (moments, &value) in by_column.iter_mut().zip(row).filter(|(_, value)| !value.is_nan()) {
        moments.add(weight, &[value]);
    }
}

/// Whether any value is missing. Without an early exit the compiler can vectorise it.
fn has_gap(values: &[f64]) -> bool {
    values.iter().fold(false, |found, value| found | value.is_nan())
}

impl Emission for Gaussians {
    fn states(&self) -> usize {
        self.means.len() / self.columns
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn parameters(&self) -> usize {
        self.means.len() + self.covariances.len()
    }

    fn score(&self, rows: &[f64], scores: &mut Grid) {
        scores.reshape(rows.len() / self.columns, self.states());
        if self.densities.score(self.shape, self.columns, rows, scores) {
            return;
        }
        let mut gaps = Gaps::new(&self.densities, &self.means);
        for (at, row) in rows.chunks_exact(self.columns).enumerate().filter(|(_, row)| has_gap(row)) {
            // The padding is NaN too.
            scores.lanes_mut(at..at + 1).fill(Lanes::IMPOSSIBLE);
            match self.shape {
                Covariance::Diag => self.densities.score_present(row, scores.row_mut(at)),
                Covariance::Full => gaps.score(row, scores.row_mut(at)),
            }
        }
    }

    /// Each state's moments. For diagonal states, each column's moments over the incomplete rows may follow.
    fn empty_stats(&self) -> SufficientStats {
        SufficientStats {
            moments: vec![Moments::new(self.columns, self.shape); self.states()],
            ..SufficientStats::default()
        }
    }

    fn pseudo_stats(&self, rows: f64) -> SufficientStats {
        let mut stats = self.empty_stats();
        for (state, moments) in stats.moments.iter_mut().enumerate() {
            moments.add_group(1.0, self.mean(state), self.matrix(state));
            moments.scale(rows);
        }
        stats
    }

    fn accumulate(&self, rows: &[f64], weights: &Grid, stats: &mut SufficientStats) {
        let (states, columns) = (self.states(), self.columns);
        if !has_gap(rows) {
            return sums::add_rows(self.shape, columns, rows, weights, &mut stats.moments[..states]);
        }
        if self.shape == Covariance::Diag {
            stats.moments.resize(states * (1 + columns), Moments::new(1, self.shape));
        }
        let (whole, by_column) = stats.moments.split_at_mut(states);
        let (mut gaps, mut complete_rows, mut their_weights) =
            (Gaps::new(&self.densities, &self.means), Vec::new(), Vec::new());
        for (at, row) in rows.chunks_exact(columns).enumerate() {
            if !has_gap(row) {
                complete_rows.extend_from_slice(row);
                their_weights.extend_from_slice(weights.row(at));
            } else if self.shape == Covariance::Full {
                gaps.accumulate(row, weights.row(at), whole);
            } else {
                let states = by_column.chunks_exact_mut(columns).zip(weights.row(at));
                states.for_each(|(by_column, &weight)| add_present(by_column, weight, row));
            }
        }
        sums::add_rows(self.shape, columns, &complete_rows, &Grid::from_rows(states, &their_weights), whole);
    }

    fn maximise(&mut self, stats: &SufficientStats, prior: &Prior) {
        for state in 0..self.states() {
            match self.shape {
                Covariance::Diag => self.maximise_diagonal(state, stats, prior),
                Covariance::Full => self.maximise_full(state, stats.moments[state].clone(), prior),
            }
        }
        self.densities = Densities::new(self.shape, self.columns, &self.means, &self.covariances);
    }

    fn log_prior(&self, prior: &Prior) -> f64 {
        prior
            .spread
            .as_ref()
            .map_or(0.0, |pseudo| shrinkage::log_density(self.shape, self.columns, &self.covariances, pseudo))
    }
}
