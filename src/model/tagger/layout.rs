//! Where each feature's weights lie, and the two sums over them: scores out, gradients in.

use std::ops::Range;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::written::packed;
use crate::chain::Grid;
use crate::chain::simd::{LANES, Lanes, flat, flat_mut, vectorised};

/// The parts of a tagger's weights, in order: a padded row for each dense feature, the start weights, a matrix for each
/// edge feature, and the weights of the sparse features. Edge feature 0 is the plain transitions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub labels: usize,
    pub dense: usize,
    pub edges: usize,
    /// Where each sparse feature's labels end in `sparse_labels`.
    #[serde(with = "packed")]
    pub sparse_ends: Vec<u32>,
    #[serde(with = "packed")]
    pub sparse_labels: Vec<u16>,
}

impl Layout {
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

    /// Where a sparse feature's weights lie within [`Layout::sparse`].
    pub fn sparse_row(&self, feature: usize) -> Range<usize> {
        let at = feature - self.dense;
        at.checked_sub(1).map_or(0, |before| self.sparse_ends[before] as usize)..self.sparse_ends[at] as usize
    }

    pub fn zeros(&self) -> Vec<Lanes> {
        vec![Lanes::default(); self.sparse().end.div_ceil(LANES)]
    }
}

/// The features that are active in some rows.
#[derive(Clone, Debug, Default)]
pub struct Activations {
    pub dense: Vec<u32>,
    /// The value of each of `dense`. Where there is none, it is 1.
    pub values: Vec<f64>,
    /// Edge features other than the plain transitions.
    pub edges: Vec<u32>,
    /// A cell of the grid of scores, and the sparse weight that it gets.
    sparse: Vec<(u32, u32)>,
    /// The parts of `dense` and of `edges` that belong to each row.
    rows: Vec<[Range<u32>; 2]>,
}

impl Activations {
    pub fn clear(&mut self) {
        self.dense.clear();
        self.values.clear();
        self.edges.clear();
        self.sparse.clear();
        self.rows.clear();
    }

    /// Adds a feature with the value 1 to the row that is being filled.
    #[inline]
    pub fn add(&mut self, layout: &Layout, feature: u32) {
        if (feature as usize) < layout.dense {
            return self.dense.push(feature);
        }
        let row = self.rows.len() * layout.width() * LANES;
        let cell = |weight: usize| (row as u32 + u32::from(layout.sparse_labels[weight]), weight as u32);
        self.sparse.extend(layout.sparse_row(feature as usize).map(cell));
    }

    pub fn end_row(&mut self) {
        let [dense, edges] = self.rows.last().map_or([0, 0], |[dense, edges]| [dense.end, edges.end]);
        self.rows.push([dense..self.dense.len() as u32, edges..self.edges.len() as u32]);
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn edges(&self, row: usize) -> &[u32] {
        &self.edges[widen(&self.rows[row][1])]
    }

    /// Sets `scores` to each label's sum of weights at each row.
    pub fn score(&self, layout: &Layout, weights: &[Lanes], scores: &mut Grid) {
        let width = layout.width();
        let padding = Lanes(std::array::from_fn(|lane| {
            if (width - 1) * LANES + lane < layout.labels { 0.0 } else { f64::NEG_INFINITY }
        }));
        scores.reshape(self.rows(), layout.labels);
        let scores = scores.lanes_mut(0..self.rows());
        vectorised!(simd => for (scores, [dense, _]) in scores.chunks_exact_mut(width).zip(&self.rows) {
            scores.fill(Lanes::default());
            scores[width - 1] = padding;
            for active in widen(dense) {
                let (row, value) = (&weights[self.dense[active] as usize * width..][..width], self.value(active));
                for (score, weight) in scores.iter_mut().zip(row) {
                    score.store(weight.load(simd).mul_add(value, score.load(simd)));
                }
            }
        });
        let (scores, weights) = (flat_mut(scores), &flat(weights)[layout.sparse()]);
        self.sparse.iter().for_each(|&(cell, weight)| scores[cell as usize] += weights[weight as usize]);
    }

    /// The transpose of [`Activations::score`]: adds each row of `slopes` to the `gradient` of its features.
    pub fn spread(&self, layout: &Layout, slopes: &[Lanes], gradient: &mut [Lanes]) {
        let width = layout.width();
        vectorised!(simd => for (slopes, [dense, _]) in slopes.chunks_exact(width).zip(&self.rows) {
            for active in widen(dense) {
                let (row, value) = (&mut gradient[self.dense[active] as usize * width..][..width], self.value(active));
                for (sum, slope) in row.iter_mut().zip(slopes) {
                    sum.store(slope.load(simd).mul_add(value, sum.load(simd)));
                }
            }
        });
        let (slopes, gradient) = (flat(slopes), &mut flat_mut(gradient)[layout.sparse()]);
        self.sparse.iter().for_each(|&(cell, weight)| gradient[weight as usize] += slopes[cell as usize]);
    }

    #[inline(always)]
    fn value(&self, active: usize) -> f64 {
        self.values.get(active).copied().unwrap_or(1.0)
    }
}

#[inline(always)]
fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
