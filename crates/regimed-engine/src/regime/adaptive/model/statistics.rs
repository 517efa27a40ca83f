//! The sufficient statistics of one state in one column: the weighted moments from which a refit solves its predictor.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::predictor::{INPUTS, Inputs, LAST, PARTNER, Predictor, Symmetric, dot, prior_uncertainty};
use crate::regime::tuning::GUESS_ROWS;
use regimed_models::model::{Covariance, Moments};

/// The inputs, then the value.
const SIZE: usize = INPUTS + 1;
const VALUE: usize = INPUTS;
/// Keeps the solution finite where inputs are exact copies of one another, as on a straight line.
const LEAST_RIDGE: f64 = 1e-9;

/// A weight and a row.
#[derive(Clone, Copy, Debug)]
pub struct WeightedRow(f64, [f64; SIZE]);

impl WeightedRow {
    #[inline]
    pub fn new(weight: f64, &[last, difference, slow, partner]: &Inputs, value: f64) -> Self {
        Self(weight + f64::MIN_POSITIVE, [last, difference, slow, partner, value])
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SufficientStatistics(Moments);

impl SufficientStatistics {
    /// No rows, only a guess at the noise.
    pub fn guess(noise: f64) -> Self {
        Self::of(0.0, [0.0; SIZE], |i, j| if (i, j) == (VALUE, VALUE) { GUESS_ROWS * noise } else { 0.0 })
    }

    fn of(rows: f64, mean: [f64; SIZE], scatter: impl Fn(usize, usize) -> f64) -> Self {
        let mut moments = Moments::new(SIZE, Covariance::Full);
        let scatter: Vec<f64> = Covariance::Full.pairs(SIZE).map(|(i, j)| scatter(i, j)).collect();
        moments.add_group(rows, &mean, &scatter);
        Self(moments)
    }

    pub fn rows(&self) -> f64 {
        self.0.weight()
    }

    /// Adds a batch of rows. Two passes of fixed size are several times faster than adding one row at a time.
    pub fn add(&mut self, samples: &[WeightedRow]) {
        let Some(&WeightedRow(_, origin)) = samples.first() else { return };
        let (mut rows, mut sums) = (0.0, [0.0; SIZE]);
        for WeightedRow(weight, row) in samples {
            rows += weight;
            sums = from_fn(|i| sums[i] + weight * (row[i] - origin[i]));
        }
        let mean: [f64; SIZE] = from_fn(|i| origin[i] + sums[i] / rows);
        let mut scatter = [0.0; SIZE * (SIZE + 1) / 2];
        for WeightedRow(weight, row) in samples {
            let gaps: [f64; SIZE] = from_fn(|i| row[i] - mean[i]);
            let mut entry = 0;
            for i in 0..SIZE {
                for j in 0..=i {
                    scatter[entry] += weight * gaps[i] * gaps[j];
                    entry += 1;
                }
            }
        }
        self.0.add_group(rows, &mean, &scatter);
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    /// Fades all rows alike, until they weigh no more than `rows`.
    pub fn limit(&mut self, rows: f64) {
        self.0.scale((rows / self.rows()).min(1.0));
    }

    pub fn forget_partner(&mut self) {
        let mean = from_fn(|i| if i == PARTNER { 0.0 } else { self.0.mean()[i] });
        *self = Self::of(self.rows(), mean, |i, j| if i == PARTNER || j == PARTNER { 0.0 } else { self.scatter(i, j) });
    }

    /// The mean squared error of `predictor` on these rows.
    pub fn error_of(&self, predictor: &Predictor) -> f64 {
        let mean = self.0.mean();
        let offsets = predictor.offsets(&from_fn(|i| mean[i]));
        let bias = mean[VALUE] - predictor.mean - dot(&predictor.coefficients, &offsets);
        let contrast: [f64; SIZE] = from_fn(|i| if i == VALUE { 1.0 } else { -predictor.coefficients[i] });
        let terms = (0..SIZE).flat_map(|i| (0..SIZE).map(move |j| contrast[i] * self.scatter(i, j) * contrast[j]));
        bias * bias + terms.sum::<f64>().max(0.0) / self.freedom()
    }

    /// Sets the parameters of `predictor` to their posterior given these rows.
    pub fn solve(&self, predictor: &mut Predictor, floor: f64) {
        if self.rows() < 1.0 {
            return;
        }
        let mut table: [[f64; SIZE]; SIZE] = from_fn(|i| from_fn(|j| self.scatter(i, j)));
        for (i, prior) in prior_uncertainty(predictor.noise + floor).into_iter().enumerate() {
            table[i][i] += prior.recip() + LEAST_RIDGE * table[i][i];
        }
        // Sweeping out the inputs leaves minus their inverse, the coefficients and the residual scatter.
        for k in 0..INPUTS {
            let (row, pivot) = (table[k], table[k][k].recip());
            table = from_fn(|i| {
                from_fn(|j| match (i == k, j == k) {
                    (true, true) => -pivot,
                    (true, false) => row[j] * pivot,
                    (false, true) => row[i] * pivot,
                    (false, false) => table[i][j] - row[i] * pivot * row[j],
                })
            });
        }
        *predictor = Predictor {
            rows: self.rows(),
            mean: self.0.mean()[VALUE],
            variance: self.scatter(VALUE, VALUE) / self.freedom(),
            noise: table[VALUE][VALUE].max(0.0) / self.freedom(),
            persistence: self.scatter(LAST, VALUE) / (self.scatter(VALUE, VALUE).max(self.scatter(LAST, LAST)) + floor),
            centre: from_fn(|i| self.0.mean()[i]),
            coefficients: from_fn(|i| table[i][VALUE]),
            uncertainty: Symmetric::of(|i, j| -table[i][j]),
            lags: predictor.lags,
        };
    }

    fn freedom(&self) -> f64 {
        self.rows() + GUESS_ROWS - 1.0
    }

    fn scatter(&self, i: usize, j: usize) -> f64 {
        Covariance::Full.entry(i, j).map_or(0.0, |entry| self.0.scatter()[entry])
    }
}
