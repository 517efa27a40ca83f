//! Where each feature's weights lie.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::chain::simd::{LANES, Lanes};
use crate::model::packed;

/// The parts of a tagger's weights, in order: a padded row for each dense feature, the start weights, a matrix for each
/// edge feature, and the weights of the sparse features. Edge feature 0 is the plain transitions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WeightLayout {
    pub labels: usize,
    pub dense: usize,
    pub edges: usize,
    /// Where each sparse feature's labels end in `sparse_labels`.
    #[serde(with = "packed")]
    pub sparse_ends: Vec<u32>,
    #[serde(with = "packed")]
    pub sparse_labels: Vec<u16>,
}

impl WeightLayout {
    /// The vectors in a dense row.
    pub fn width(&self) -> usize {
        self.labels.div_ceil(LANES)
    }

    pub fn dense_row(&self, feature: usize) -> Range<usize> {
        let first = feature * self.width() * LANES;
        first..first + self.labels
    }

    pub fn start(&self) -> Range<usize> {
        self.dense_row(self.dense)
    }

    pub fn matrix(&self, edge_feature: usize) -> Range<usize> {
        let first = self.start().end + edge_feature * self.labels * self.labels;
        first..first + self.labels * self.labels
    }

    pub fn sparse(&self) -> Range<usize> {
        let first = self.matrix(self.edges).start;
        first..first + self.sparse_labels.len()
    }

    /// Where a sparse feature's weights lie within [`WeightLayout::sparse`].
    pub fn sparse_row(&self, feature: usize) -> Range<usize> {
        let at = feature - self.dense;
        at.checked_sub(1).map_or(0, |before| self.sparse_ends[before] as usize)..self.sparse_ends[at] as usize
    }

    pub fn zeros(&self) -> Vec<Lanes> {
        vec![Lanes::default(); self.sparse().end.div_ceil(LANES)]
    }
}
