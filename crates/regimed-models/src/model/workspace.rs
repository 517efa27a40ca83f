//! Buffers for applying a model.

use super::linear::Activations;
use crate::chain::{Grid, Transitions, Trellis};

/// Scratch space that any number of models on one thread can share. It carries nothing from one call to the next.
#[derive(Debug, Default)]
pub struct Workspace {
    pub(super) trellis: Trellis,
    pub(super) scores: Grid,
    /// For a model of higher order, a value per state where `scores` and the trellis have one per history.
    pub(super) per_state: Grid,
    pub(super) path: Vec<usize>,
    pub(super) belief: Vec<f64>,
    /// Room for one row of data or of probabilities.
    pub(super) row: Vec<f64>,
    pub(super) active: Activations,
    /// For a tagger whose transitions differ from row to row, their log weights and the same laid out for the chain.
    pub(super) matrices: Vec<f64>,
    pub(super) transitions: Transitions,
}
