//! The emissions that a file can hold, behind one type.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::{Categorical, Emission, Gaussians, Mixtures};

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
