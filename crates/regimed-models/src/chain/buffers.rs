//! The memory in which the passes work.

use super::Grid;
use super::simd::Lanes;

#[derive(Debug, Default)]
pub struct PassBuffers {
    pub weights: Grid,
    /// The scores, and those for staying, as the forward pass converted them for the backward pass.
    pub kept: [Grid; 2],
    pub stayed: Grid,
    pub counts: Vec<Lanes>,
    /// Room for a few rows, where they do not fit in registers.
    pub scored: Vec<Lanes>,
    pub carried: Vec<Lanes>,
}
