//! Changes the model to fit the recent rows. It knows nothing of regimes.
//!
//! A candidate that wins the belief becomes a state by `birth`. On a `schedule`, a `refit` runs Baum-Welch, which may
//! `split` a state that covers two levels and `merge` states that have become alike.

mod birth;
mod merge;
mod refit;
mod replay;
pub mod schedule;
mod split;

pub use birth::{proven_candidate, shifted_candidate};
pub use merge::prune;
pub use refit::{Refit, RefitScratch};
