//! Square roots of covariances, which turn independent noise into a state's own.

use super::Gaussians;
use crate::model::Covariance;

impl Gaussians {
    /// The Cholesky factor of `state`'s covariance, as [`Covariance::pairs`] orders it.
    pub(in crate::model) fn root(&self, state: usize) -> Vec<f64> {
        if self.shape == Covariance::Diag {
            return (0..self.columns).map(|column| self.covariance(state, column, column).sqrt()).collect();
        }
        let factor = self.factor(state);
        let entry =
            |(i, j): (usize, usize)| factor.lower[i].get(j).unwrap_or(&1.0) * factor.variances[j].max(0.0).sqrt();
        self.shape.pairs(self.columns).map(entry).collect()
    }
}
