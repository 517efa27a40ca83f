//! What a hidden state says about the rows that it produces.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::{Categorical, Dirichlet, Gaussians, Mixtures, Moments};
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

/// What training assumes before it sees the data.
#[derive(Clone, Debug)]
pub struct Prior {
    /// For the start probabilities and each row of transitions.
    pub transitions: Dirichlet,
    /// For each state's distribution over symbols or components.
    pub emission: Dirichlet,
    /// The least variance of each column, given the columns before it.
    pub floors: Vec<f64>,
    /// Imagined rows that every Gaussian sees around its mean. They must have its shape.
    pub spread: Option<Moments>,
}

impl Prior {
    /// Enough to keep a transition that was never seen possible, and too little to move one that was.
    pub const CONCENTRATION: f64 = 0.01;

    /// Symmetric priors of this `concentration`, with floors far below the noise in `sequences`.
    pub fn new(concentration: f64, columns: usize, sequences: &[&[f64]]) -> Self {
        let floors = (0..columns).map(|column| floor(sequences, columns, column)).collect();
        Self {
            transitions: Dirichlet::Symmetric(concentration),
            emission: Dirichlet::Symmetric(concentration),
            floors,
            spread: None,
        }
    }
}

/// Small steps between neighbouring values show the noise, however far apart the levels lie.
fn floor(sequences: &[&[f64]], columns: usize, column: usize) -> f64 {
    const MOST_STEPS: usize = 20_000;
    let values =
        || sequences.iter().flat_map(|rows| rows.iter().skip(column).step_by(columns)).filter(|value| !value.is_nan());
    let steps = values().zip(values().skip(1)).map(|(a, b)| (a - b).abs());
    let mut steps: Vec<f64> = steps.filter(|&step| step > 0.0).take(MOST_STEPS).collect();
    let scale = if steps.is_empty() {
        values().next().filter(|&&value| value != 0.0).map_or(1.0, |value| value.abs()) / 30.0
    } else {
        let decile = steps.len() / 10;
        *steps.select_nth_unstable_by(decile, f64::total_cmp).1
    };
    (1e-3 * scale * scale).max(Gaussians::LEAST_VARIANCE)
}
