//! Sequence models from the Markov chain to the CRF, with their training, their features and the text of their files.
//!
//! [`model`] builds on the algorithms in [`chain`], and its classifiers on [`features`].

pub mod chain;
pub mod features;
pub mod model;
