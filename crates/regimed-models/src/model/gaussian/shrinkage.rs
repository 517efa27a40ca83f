//! A prior that draws each state's covariance towards a common one, for when rows are few.
//!
//! It is a number of imagined rows that every state sees around its own mean.

use smallvec::SmallVec;

use super::Gaussians;
use super::factor::Factor;
use crate::model::{Covariance, Emission, Moments, Prior};

/// Adds the prior's imagined rows to `moments`, whose scatter is the part of theirs that begins at `first_entry`.
pub fn shrink(moments: &mut Moments, prior: &Prior, first_entry: usize) {
    if let Some(imagined) = &prior.spread {
        let mean: SmallVec<[f64; 1]> = moments.mean().into();
        moments.add_group(imagined.weight(), &mean, &imagined.scatter()[first_entry..]);
    }
}

impl Gaussians {
    /// The log-likelihood of the `imagined` rows in all states, up to a constant.
    pub(super) fn log_shrinkage(&self, imagined: &Moments) -> f64 {
        let common = Factor::of(self.columns, |i, j| imagined.covariance(i, j));
        let misfit = |state: usize| -> f64 {
            if self.shape == Covariance::Diag {
                let own = (0..self.columns).map(|c| (c, self.covariance(state, c, c)));
                return own.map(|(c, variance)| variance.ln() + imagined.variance(c) / variance).sum();
            }
            // The imagined scatter is a sum of independent directions, one for each column.
            let own = self.factor(state);
            let along = |c: usize| {
                let mut direction: Vec<f64> = (0..c).map(|_| 0.0).chain([1.0]).collect();
                direction.extend(common.lower[c + 1..].iter().map(|row| row[c]));
                own.decorrelate(&mut direction);
                common.variances[c] * direction.iter().zip(&own.variances).map(|(d, v)| d * d / v).sum::<f64>()
            };
            (0..self.columns).map(|c| own.variances[c].ln() + along(c)).sum()
        };
        -0.5 * imagined.weight() * (0..self.states()).map(misfit).sum::<f64>()
    }
}
