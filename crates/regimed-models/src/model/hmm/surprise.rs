//! How far out in the tails of a model's prediction a row lies.

use std::f64::consts::{LN_10, LOG10_E};

use statrs::function::erf::erfc;
use statrs::function::gamma::{gamma_ur, ln_gamma};

use super::Hmm;
use crate::model::{AnyEmission, Emission, Gaussians, Workspace};

/// Past this many nats beyond its mean, the chi-squared tail is taken from its asymptote, since it soon underflows.
const FAR: f64 = 300.0;

impl Hmm {
    /// -log10 of the probability of a row at least as unusual as `row`, when its state has these `probabilities`.
    ///
    /// A Gaussian's tail is that of the Mahalanobis distance. For a symbol, the tail is bounded by the number of
    /// symbols times its own probability, which is `log_likelihood`.
    pub fn surprise(&self, row: &[f64], probabilities: &[f64], log_likelihood: f64, workspace: &mut Workspace) -> f64 {
        let weights = self.emission.gaussian_weights(probabilities);
        let log_tail = match &self.emission {
            _ if row.iter().all(|value| value.is_nan()) => 0.0,
            AnyEmission::Categorical(categorical) => log_likelihood + (categorical.symbols().len() as f64).ln(),
            AnyEmission::Gaussian(gaussians) => log_tail(gaussians, weights, row, workspace),
            AnyEmission::Mixture(mixtures) => log_tail(mixtures.gaussians(), weights, row, workspace),
        };
        if log_tail < 0.0 { (-log_tail * LOG10_E).min(f64::MAX / LN_10) } else { 0.0 }
    }
}

fn log_tail(gaussians: &Gaussians, weights: impl Iterator<Item = f64>, row: &[f64], workspace: &mut Workspace) -> f64 {
    let Workspace { scores, per_state, row: centre, .. } = workspace;
    gaussians.score(row, scores);
    let present = row.iter().filter(|value| !value.is_nan()).count();
    let (mut near, mut far) = (0.0, f64::NEG_INFINITY);
    for (state, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        let peak = if present == row.len() {
            gaussians.peak(state)
        } else {
            centre.clear();
            centre.extend(
                row.iter().zip(gaussians.mean(state)).map(|(&value, &mean)| if value.is_nan() { value } else { mean }),
            );
            gaussians.score(centre, per_state);
            per_state.row(0)[state]
        };
        // Half the squared distance has a gamma distribution.
        let (half, shape) = ((peak - scores.row(0)[state]).max(f64::MIN_POSITIVE), present as f64 / 2.0);
        if half > FAR + 2.0 * shape {
            far = far.max(weight.ln() - half + (shape - 1.0) * half.ln() - ln_gamma(shape));
        } else {
            near += weight * if present == 1 { erfc(half.sqrt()) } else { gamma_ur(shape, half) };
        }
    }
    near.ln().max(far)
}
