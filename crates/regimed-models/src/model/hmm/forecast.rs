//! What an HMM expects of rows that have not come yet.

use super::Hmm;
use crate::model::{AnyEmission, Covariance, Moments, Workspace};

/// The distribution of one row.
#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    /// The mean and variance of each column.
    Numbers(Moments),
    /// The probability of each of the model's symbols.
    Symbols(Vec<f64>),
}

impl Hmm {
    /// The probability of each state at one step after another beyond `rows`, unless the model cannot produce those.
    /// There must be a row.
    pub fn forecast(
        &self,
        rows: &[f64],
        workspace: &mut Workspace,
    ) -> Option<impl Iterator<Item = Vec<f64>> + use<'_>> {
        let (log_likelihood, belief) = self.filter_from_start(rows, workspace);
        let (mut histories, mut next) = (belief.iter().map(|belief| belief.exp()).collect::<Vec<_>>(), Vec::new());
        (log_likelihood > f64::NEG_INFINITY).then_some(std::iter::repeat_with(move || {
            self.predict(&histories, &mut next);
            std::mem::swap(&mut histories, &mut next);
            let mut states = Vec::new();
            self.sum_by_state(&histories, &mut states);
            states
        }))
    }

    /// The distribution of a row in `state`.
    pub fn expectation_in(&self, state: usize) -> Expectation {
        self.expectation(&(0..self.states()).map(|other| f64::from(other == state)).collect::<Vec<_>>())
    }

    /// The distribution of a row whose state has these `probabilities`.
    pub fn expectation(&self, probabilities: &[f64]) -> Expectation {
        let gaussians = match &self.emission {
            AnyEmission::Gaussian(gaussians) => gaussians,
            AnyEmission::Mixture(mixtures) => mixtures.gaussians(),
            AnyEmission::Categorical(categorical) => {
                let mut chances = vec![0.0; categorical.symbols().len()];
                for (state, weight) in probabilities.iter().enumerate().filter(|&(_, &weight)| weight > 0.0) {
                    chances.iter_mut().zip(categorical.probabilities(state)).for_each(|(sum, p)| *sum += weight * p);
                }
                return Expectation::Symbols(chances);
            }
        };
        let columns = self.columns.len();
        let (mut moments, mut scatter) = (Moments::new(columns, Covariance::Diag), Vec::new());
        for (which, weight) in self.emission.gaussian_weights(probabilities).enumerate() {
            scatter.splice(.., (0..columns).map(|column| weight * gaussians.covariance(which, column, column)));
            moments.add_group(weight, gaussians.mean(which), &scatter);
        }
        Expectation::Numbers(moments)
    }
}
