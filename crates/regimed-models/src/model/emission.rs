//! What a hidden state says about the rows that it produces.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::{Categorical, Gaussians, Mixtures, Moments, Prior};
use crate::chain::Grid;

/// A distribution of rows for each hidden state.
pub trait Emission {
    /// The number of hidden states.
    fn states(&self) -> usize;

    /// The number of values in a row.
    fn columns(&self) -> usize;

    /// The number of free parameters.
    fn parameters(&self) -> usize;

    /// Sets `scores` to the log density of each row in each state. Missing values are marginalised.
    fn score(&self, rows: &[f64], scores: &mut Grid);

    /// The statistics of no rows.
    fn empty_tally(&self) -> Tally;

    /// The statistics that this many `rows` from each state are expected to have.
    fn imagine(&self, rows: f64) -> Tally;

    /// Adds `rows` to `tally`, each in each state with its weight.
    fn accumulate(&self, rows: &[f64], weights: &Grid, tally: &mut Tally);

    /// Takes the parameters that best explain `tally`. A state without rows keeps those that it has.
    fn maximise(&mut self, tally: &Tally, prior: &Prior);

    /// The log density of the parameters under `prior`, up to a constant.
    fn log_prior(&self, _prior: &Prior) -> f64 {
        0.0
    }
}

/// One of the emissions that a model file can hold. It dereferences to [`Emission`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum AnyEmission {
    /// Numbers around a mean.
    Gaussian(Gaussians),
    /// Numbers around several means.
    Mixture(Mixtures),
    /// One symbol a row.
    Categorical(Categorical),
}

impl AnyEmission {
    /// The states if each is one Gaussian, or the components of all if they are mixtures.
    pub fn gaussians(&self) -> Option<&Gaussians> {
        match self {
            Self::Gaussian(gaussians) => Some(gaussians),
            Self::Mixture(mixtures) => Some(mixtures.gaussians()),
            Self::Categorical(_) => None,
        }
    }

    /// The probability of each of those Gaussians, when the states have these `probabilities`.
    pub(super) fn gaussian_weights(&self, probabilities: &[f64]) -> impl Iterator<Item = f64> {
        probabilities.iter().enumerate().flat_map(move |(state, probability)| {
            let shares = if let Self::Mixture(mixtures) = self { mixtures.weights(state) } else { &[1.0] };
            shares.iter().map(move |share| probability * share)
        })
    }
}

impl Deref for AnyEmission {
    type Target = dyn Emission;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Gaussian(emission) => emission,
            Self::Mixture(emission) => emission,
            Self::Categorical(emission) => emission,
        }
    }
}

impl DerefMut for AnyEmission {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Gaussian(emission) => emission,
            Self::Mixture(emission) => emission,
            Self::Categorical(emission) => emission,
        }
    }
}

/// The sufficient statistics of an emission, which decides what lies where.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Moments of rows.
    pub moments: Vec<Moments>,
    /// Sums of weights.
    pub counts: Vec<f64>,
}

impl Tally {
    /// Adds the rows of `other`, which may have more moments at its end.
    pub fn merge(&mut self, other: &Self) {
        self.moments.iter_mut().zip(&other.moments).for_each(|(own, other)| own.merge(other));
        self.moments.extend(other.moments.iter().skip(self.moments.len()).cloned());
        self.counts.iter_mut().zip(&other.counts).for_each(|(own, other)| *own += other);
    }

    /// Forgets all rows.
    pub fn clear(&mut self) {
        self.moments.iter_mut().for_each(Moments::clear);
        self.counts.fill(0.0);
    }
}
