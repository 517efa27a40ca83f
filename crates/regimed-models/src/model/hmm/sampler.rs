//! Made-up data from an HMM.

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::StandardNormal;

use super::Hmm;
use crate::model::{AnyEmission, Emission, Gaussians};

/// Generates one sequence, a row at a time. The same seed gives the same rows.
#[derive(Debug)]
pub struct Sampler<'a> {
    hmm: &'a Hmm,
    rng: Xoshiro256PlusPlus,
    history: Option<usize>,
    /// The Cholesky factor of each Gaussian.
    roots: Vec<Vec<f64>>,
    noise: Vec<f64>,
    row: Vec<f64>,
}

/// One generated row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Draw<'a> {
    /// A value for each column.
    Numbers(&'a [f64]),
    /// One of the model's symbols.
    Symbol(&'a str),
}

impl<'a> Sampler<'a> {
    /// A sampler at the start of a sequence.
    pub fn new(hmm: &'a Hmm, seed: u64) -> Self {
        let roots = |gaussians: &Gaussians| (0..gaussians.states()).map(|which| gaussians.root(which)).collect();
        let roots = hmm.emission.gaussians().map_or_else(Vec::new, roots);
        let noise = vec![0.0; hmm.columns.len()];
        Self { hmm, rng: Xoshiro256PlusPlus::seed_from_u64(seed), history: None, roots, row: noise.clone(), noise }
    }

    /// The next hidden state, and the row that it emits.
    pub fn draw(&mut self) -> (usize, Draw<'_>) {
        let hmm = self.hmm;
        let state = self.pick(self.history.map_or(hmm.start(), |history| hmm.transitions(history)));
        self.history = Some(self.history.map_or(hmm.history_of(state), |history| hmm.history_after(history, state)));
        let draw = match &hmm.emission {
            AnyEmission::Gaussian(gaussians) => self.numbers(gaussians, state),
            AnyEmission::Mixture(mixtures) => {
                let weights = mixtures.weights(state);
                let component = self.pick(weights);
                self.numbers(mixtures.gaussians(), state * weights.len() + component)
            }
            AnyEmission::Categorical(categorical) => {
                Draw::Symbol(&categorical.symbols()[self.pick(categorical.probabilities(state))])
            }
        };
        (state, draw)
    }

    fn pick(&mut self, probabilities: &[f64]) -> usize {
        pick(probabilities, self.rng.random())
    }

    fn numbers(&mut self, gaussians: &Gaussians, which: usize) -> Draw<'_> {
        self.noise.fill_with(|| self.rng.sample(StandardNormal));
        self.row.copy_from_slice(gaussians.mean(which));
        let mut root = &self.roots[which][..];
        for (column, value) in self.row.iter_mut().enumerate() {
            let noise = &self.noise[gaussians.shape().first_in_row(column)..=column];
            let weights = root.split_off(..noise.len()).expect("the root has a row for each column");
            *value = weights.iter().zip(noise).fold(*value, |sum, (weight, noise)| sum + weight * noise);
        }
        Draw::Numbers(&self.row)
    }
}

/// The place at which the running sum of `weights` passes `mark`. Rounding may leave their sum just short of it.
pub fn pick(weights: &[f64], mut mark: f64) -> usize {
    let passes = |weight: &f64| {
        mark -= weight;
        mark < 0.0
    };
    weights.iter().position(passes).or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}
