//! Scores that are weighted sums of features: where the weights lie, and which features some rows have.

mod activations;
mod layout;

pub use activations::Activations;
pub use layout::WeightLayout;
