//! The scratch space of the fixed detector.

use regimed_models::model::Workspace;

/// Buffers that carry nothing from one row to the next.
#[derive(Debug, Default)]
pub struct FixedScratch {
    pub(super) model: Workspace,
    /// The belief in each state after the row in hand.
    pub beliefs: Vec<f64>,
    /// The belief in each state before it.
    pub(super) predicted: Vec<f64>,
    /// The probability of each history, and what that leads to.
    pub(super) histories: Vec<f64>,
    pub(super) next_histories: Vec<f64>,
    pub(super) rows: Vec<f64>,
}
