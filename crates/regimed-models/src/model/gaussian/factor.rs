//! A covariance matrix as a chain of regressions: each column on those before it.

use crate::model::Covariance;

/// L·D·Lᵀ with ones on the diagonal of L. D holds each column's variance given the columns before it.
pub struct Factor {
    /// The rows of L, without the diagonal.
    pub lower: Vec<Vec<f64>>,
    pub variances: Vec<f64>,
}

impl Factor {
    /// A remaining variance below this part of the column's own is rounding.
    pub const RESOLUTION: f64 = 1e-12;

    /// Factors a matrix that may be singular.
    pub fn of(size: usize, covariance: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self { lower: Vec::with_capacity(size), variances: Vec::with_capacity(size) };
        for i in 0..size {
            let mut row: Vec<f64> = Vec::with_capacity(i);
            for j in 0..i {
                let left = covariance(i, j) - factor.weighted_dot(&row, &factor.lower[j]);
                let informative = factor.variances[j] > 0.1 * Self::RESOLUTION * covariance(j, j);
                row.push(if informative { left / factor.variances[j] } else { 0.0 });
            }
            factor.variances.push(covariance(i, i) - factor.weighted_dot(&row, &row));
            factor.lower.push(row);
        }
        factor
    }

    /// Factors a `matrix` that is in the order of [`Covariance::pairs`].
    pub fn of_packed(shape: Covariance, size: usize, matrix: &[f64]) -> Self {
        Self::of(size, |i, j| shape.entry(i, j).map_or(0.0, |entry| matrix[entry]))
    }

    fn weighted_dot(&self, a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).zip(&self.variances).map(|((a, b), variance)| a * b * variance).sum()
    }

    /// The covariance of columns `i` and `j`.
    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        let entry = |row: usize, k: usize| self.lower[row].get(k).copied().unwrap_or(1.0);
        (0..=i.min(j)).map(|k| entry(i, k) * entry(j, k) * self.variances[k]).sum()
    }

    /// Turns deviations from the means into independent residuals.
    pub fn decorrelate(&self, deviations: &mut [f64]) {
        for i in 0..deviations.len() {
            deviations[i] -=
                self.lower[i].iter().zip(&*deviations).map(|(slope, earlier)| slope * earlier).sum::<f64>();
        }
    }
}
