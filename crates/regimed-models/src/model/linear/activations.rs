//! The features that are active in some rows, and the two sums over them: scores out, gradients in.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::WeightLayout;
use crate::chain::Grid;
use crate::chain::simd::{LANES, Lanes, Vector, flat, flat_mut, vectorised};

/// Numbers give every feature a value at every row. Symbols give the value 1 to a few.
#[derive(Debug, Default)]
pub struct Activations {
    /// For numbers, the value of each feature in one row after another.
    pub values: Vec<f64>,
    /// For symbols, the dense features.
    dense: Vec<u32>,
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

    pub fn shrink_to_fit(&mut self) {
        self.dense.shrink_to_fit();
        self.values.shrink_to_fit();
        self.edges.shrink_to_fit();
        self.sparse.shrink_to_fit();
        self.rows.shrink_to_fit();
    }

    /// Adds a feature with the value 1 to the row that is being filled.
    #[inline]
    pub fn add(&mut self, layout: &WeightLayout, feature: u32) {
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

    /// How many rows of weights the sums add up.
    pub fn terms(&self) -> usize {
        self.values.len() + self.dense.len()
    }

    pub fn edges(&self, row: usize) -> &[u32] {
        &self.edges[widen(&self.rows[row][1])]
    }

    /// Sets `scores` to each label's sum of weights at each row.
    pub fn score(&self, layout: &WeightLayout, weights: &[Lanes], scores: &mut Grid) {
        let width = layout.width();
        let padding = Lanes(std::array::from_fn(|lane| {
            if (width - 1) * LANES + lane < layout.labels { 0.0 } else { f64::NEG_INFINITY }
        }));
        scores.reshape(self.rows(), layout.labels);
        let scores = scores.lanes_mut(0..self.rows());
        vectorised!(simd => for (row, scores) in scores.chunks_exact_mut(width).enumerate() {
            let (dense, values) = self.of_row(layout, row);
            for (at, score) in scores.iter_mut().enumerate() {
                let mut sum = weighted_sum(simd, values, &weights[at..], width);
                for &feature in dense {
                    sum += weights[feature as usize * width + at].load(simd);
                }
                score.store(if at == width - 1 { sum + padding.load(simd) } else { sum });
            }
        });
        let (scores, weights) = (flat_mut(scores), &flat(weights)[layout.sparse()]);
        self.sparse.iter().for_each(|&(cell, weight)| scores[cell as usize] += weights[weight as usize]);
    }

    /// The transpose of [`Activations::score`]: adds each row of `slopes` to the `gradient` of its features.
    pub fn spread(&self, layout: &WeightLayout, slopes: &[Lanes], gradient: &mut [Lanes]) {
        let width = layout.width();
        vectorised!(simd => for (row, slopes) in slopes.chunks_exact(width).enumerate() {
            let (dense, values) = self.of_row(layout, row);
            for (at, slope) in slopes.iter().enumerate() {
                let slope = slope.load(simd);
                for (feature, &value) in values.iter().enumerate() {
                    let sum = &mut gradient[feature * width + at];
                    sum.store(slope.mul_add(value, sum.load(simd)));
                }
                for &feature in dense {
                    let sum = &mut gradient[feature as usize * width + at];
                    sum.store(slope + sum.load(simd));
                }
            }
        });
        let (slopes, gradient) = (flat(slopes), &mut flat_mut(gradient)[layout.sparse()]);
        self.sparse.iter().for_each(|&(cell, weight)| gradient[weight as usize] += slopes[cell as usize]);
    }

    /// A row's part of `dense` and of `values`, one of which is empty.
    #[inline(always)]
    fn of_row(&self, layout: &WeightLayout, row: usize) -> (&[u32], &[f64]) {
        let values = self.values.get(row * layout.dense..(row + 1) * layout.dense);
        (&self.dense[widen(&self.rows[row][0])], values.unwrap_or_default())
    }
}

/// The sum of `values` times every `stride`-th of `weights`, in four parts so that no addition waits for the last.
#[inline(always)]
fn weighted_sum<S: Simd>(simd: S, values: &[f64], weights: &[Lanes], stride: usize) -> Vector<S> {
    let (mut parts, (fours, rest)) = ([Vector::splat(simd, 0.0); 4], values.as_chunks::<4>());
    for (four, values) in fours.iter().enumerate() {
        for part in 0..4 {
            parts[part] = weights[(4 * four + part) * stride].load(simd).mul_add(values[part], parts[part]);
        }
    }
    for (at, &value) in (4 * fours.len()..).zip(rest) {
        parts[0] = weights[at * stride].load(simd).mul_add(value, parts[0]);
    }
    (parts[0] + parts[1]) + (parts[2] + parts[3])
}

#[inline(always)]
fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
