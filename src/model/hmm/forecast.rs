//! What an HMM expects of rows that have not come yet.

use super::Hmm;
use crate::model::{AnyEmission, Covariance, Gaussians, Moments, Workspace};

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
        if self.log_likelihood(rows, workspace) == f64::NEG_INFINITY {
            return None;
        }
        let mut histories: Vec<f64> = workspace.belief.iter().map(|belief| belief.exp()).collect();
        Some(std::iter::repeat_with(move || {
            let (mut next, mut states) = (vec![0.0; histories.len()], vec![0.0; self.states()]);
            for (history, belief) in histories.iter().enumerate() {
                for (state, probability) in self.transitions(history).iter().enumerate() {
                    next[self.history_after(history, state)] += belief * probability;
                    states[state] += belief * probability;
                }
            }
            histories = next;
            states
        }))
    }

    /// The history that `state` makes of `history`.
    pub(super) fn history_after(&self, history: usize, state: usize) -> usize {
        (history * self.states() + state) % self.histories()
    }

    /// The distribution of a row whose state has these `probabilities`.
    pub fn expectation(&self, probabilities: &[f64]) -> Expectation {
        let states = probabilities.iter().copied().enumerate();
        match &self.emission {
            AnyEmission::Gaussian(gaussians) => self.blend(gaussians, probabilities.iter().copied()),
            AnyEmission::Mixture(mixtures) => {
                let weights =
                    states.flat_map(|(state, p)| mixtures.weights(state).iter().map(move |weight| p * weight));
                self.blend(mixtures.gaussians(), weights)
            }
            AnyEmission::Categorical(categorical) => {
                let total =
                    |symbol: usize| states.clone().map(|(state, p)| p * categorical.probabilities(state)[symbol]).sum();
                Expectation::Symbols((0..categorical.symbols().len()).map(total).collect())
            }
        }
    }

    fn blend(&self, gaussians: &Gaussians, weights: impl Iterator<Item = f64>) -> Expectation {
        let columns = self.columns.len();
        let mut moments = Moments::new(columns, Covariance::Diag);
        for (which, weight) in weights.enumerate() {
            let scatter: Vec<f64> =
                (0..columns).map(|column| weight * gaussians.covariance(which, column, column)).collect();
            moments.add_group(weight, gaussians.mean(which), &scatter);
        }
        Expectation::Numbers(moments)
    }
}
