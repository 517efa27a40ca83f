//! Sequence models, their training and their files.
//!
//! A sequence is a slice that holds its rows end to end. NaN is a missing value, and text travels as its
//! [`symbol`](regimed_data::symbol).

mod accuracy;
mod any;
mod any_emission;
mod blocks;
mod categorical;
pub mod classifier;
mod dirichlet;
mod em;
mod emission;
mod file;
mod gaussian;
mod hmm;
mod invalid;
mod lbfgs;
mod linear;
mod mixture;
mod moments;
mod packed;
mod prior;
mod serde_as;
mod tagger;
mod workspace;

pub use accuracy::Accuracy;
pub use any::Model;
pub use any_emission::AnyEmission;
pub use blocks::Posteriors;
pub use categorical::{Categorical, UNKNOWN};
pub use dirichlet::Dirichlet;
pub use em::{Convergence, Em, StopReason};
pub use emission::{Emission, SufficientStats};
pub use gaussian::Gaussians;
pub use hmm::{BaumWelch, Draw, Expectation, FittedHmm, Hmm, Sampler, Training};
pub use invalid::Invalid;
pub use mixture::Mixtures;
pub use moments::{Covariance, Moments};
pub use prior::Prior;
pub use tagger::{Method, Recipe, Tagger, TaggerTraining, Template};
pub use workspace::Workspace;
