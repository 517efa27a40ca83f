//! Finds the regimes in streams of numbers with hidden Markov models that teach themselves.
//!
//! Imports point down this list: [`cli`], [`daemon`], [`engine`], [`regime`], [`model`], [`chain`].
//! [`format`](mod@format), [`features`] and [`plot`] are leaves that know only the plain types in [`data`].

pub mod chain;
pub mod cli;
pub mod daemon;
pub mod data;
pub mod engine;
pub mod features;
pub mod format;
pub mod model;
pub mod plot;
pub mod regime;
