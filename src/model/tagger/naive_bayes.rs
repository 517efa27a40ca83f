//! Naive Bayes, as weights on the features that the other taggers use.

use super::likelihood::Example;
use super::{Features, Tagger, TaggerTraining};
use crate::chain::simd::{Lanes, flat_mut};
use crate::model::{AnyEmission, Covariance, Gaussians, Hmm, Invalid, Prior, Training};

/// Each feature is imagined to have occurred this often more, with labels as they are overall.
const SMOOTHING: f64 = 1.0;

impl TaggerTraining<'_> {
    pub(super) fn naive_bayes(&self, tagger: &mut Tagger, examples: &[Example]) -> Result<(), Invalid> {
        let mut shares = vec![0.0; tagger.labels.len()];
        self.labels.iter().for_each(|&label| shares[label] += 1.0 / self.labels.len() as f64);
        match tagger.features {
            Features::Templates { .. } => weigh_symbols(tagger, examples, &shares),
            Features::Numeric { .. } => self.weigh_numbers(tagger)?,
        }
        let bias = &mut flat_mut(&mut tagger.weights)[tagger.layout.dense_row(0)];
        bias.iter_mut().zip(&shares).for_each(|(bias, share)| *bias = share.max(f64::MIN_POSITIVE).ln());
        Ok(())
    }

    /// A Gaussian's log density is linear in a value's presence, the value and its square.
    fn weigh_numbers(&self, tagger: &mut Tagger) -> Result<(), Invalid> {
        let Features::Numeric { means, spreads, .. } = &tagger.features else { return Ok(()) };
        let prior = Prior::new(Prior::CONCENTRATION, means.len(), self.sequences);
        let blank = Gaussians::blank(tagger.labels.len(), Covariance::Diag, self.sequences, &prior);
        let blank = Hmm::uniform(tagger.columns.clone(), 1, AnyEmission::Gaussian(blank))?;
        let hmm = Training { sequences: self.sequences, prior, iterations: 1, seed: 0 }.count(blank, self.labels);
        let AnyEmission::Gaussian(gaussians) = hmm.emission() else { unreachable!("it was made Gaussian") };
        for (column, (centre, spread)) in means.iter().zip(spreads).enumerate() {
            for label in 0..tagger.labels.len() {
                let mean = (gaussians.mean(label)[column] - centre) / spread;
                let variance = gaussians.covariance(label, column, column) / (spread * spread);
                let weights = [-0.5 * (variance.ln() + mean * mean / variance), mean / variance, -0.5 / variance];
                for (feature, weight) in (1 + 3 * column..).zip(weights) {
                    flat_mut(&mut tagger.weights)[tagger.layout.dense_row(feature)][label] = weight;
                }
            }
        }
        Ok(())
    }
}

/// ln P(feature | label), less a term that all labels share, so that a pair never seen needs no weight.
fn weigh_symbols(Tagger { layout, weights, .. }: &mut Tagger, examples: &[Example], shares: &[f64]) {
    for Example { active, labels } in examples {
        let mut truth = vec![Lanes::default(); labels.len() * layout.width()];
        for (row, &label) in truth.chunks_exact_mut(layout.width()).zip(*labels) {
            flat_mut(row)[label] = 1.0 / (SMOOTHING * shares[label]);
        }
        active.spread(layout, &truth, weights);
    }
    flat_mut(weights).iter_mut().for_each(|count| *count = count.ln_1p());
}
