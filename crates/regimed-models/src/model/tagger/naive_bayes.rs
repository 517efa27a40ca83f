//! Naive Bayes, as weights on the features that the other taggers use.

use super::likelihood::Example;
use super::{Features, Tagger, TaggerTraining};
use crate::chain::simd::flat_mut;
use crate::model::{Invalid, Prior, Training};

/// Each feature is taken to have occurred this often more, with labels as they are overall.
const SMOOTHING: f64 = 1.0;

impl TaggerTraining<'_> {
    pub(super) fn naive_bayes(&self, tagger: &mut Tagger) -> Result<(), Invalid> {
        let mut shares = vec![f64::MIN_POSITIVE; tagger.labels.len()];
        self.labels.iter().for_each(|&label| shares[label] += 1.0 / self.labels.len() as f64);
        match tagger.features {
            Features::Templates { .. } => weigh_symbols(tagger, &self.examples(tagger), &shares),
            Features::Numeric { .. } => self.weigh_numbers(tagger)?,
        }
        let bias = &mut flat_mut(&mut tagger.weights)[tagger.layout.dense_row(0)];
        bias.iter_mut().zip(&shares).for_each(|(bias, share)| *bias = share.ln());
        Ok(())
    }

    /// A Gaussian's log density is linear in a value's presence, the value and its square.
    fn weigh_numbers(&self, tagger: &mut Tagger) -> Result<(), Invalid> {
        let Features::Numeric { means, spreads, .. } = &tagger.features else { return Ok(()) };
        let prior = Prior::new(Prior::CONCENTRATION, means.len(), self.sequences);
        let training = Training { sequences: self.sequences, prior, iterations: 1, seed: 0 };
        let hmm = training.count(training.gaussian(tagger.columns.clone(), tagger.labels.len())?, self.labels);
        let gaussians = hmm.emission().gaussians().expect("it was made Gaussian");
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
fn weigh_symbols(tagger: &mut Tagger, examples: &[Example], shares: &[f64]) {
    let mut counts = tagger.layout.zeros();
    examples.iter().for_each(|example| example.count(tagger, &mut counts));
    let (layout, weights) = (&tagger.layout, flat_mut(&mut counts));
    let dense = (0..layout.dense).flat_map(|feature| layout.dense_row(feature).zip(0..));
    for (at, label) in dense.chain(layout.sparse().zip(layout.sparse_labels.iter().map(|&label| usize::from(label)))) {
        weights[at] = (weights[at] / (SMOOTHING * shares[label])).ln_1p();
    }
    tagger.weights = counts;
}
