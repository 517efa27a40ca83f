//! The weighted moments of rows, for eight states at a time.

use fearless_simd::prelude::*;

use crate::chain::Grid;
use crate::chain::simd::{LANES, Lanes, Vector, vectorised};
use crate::model::{Covariance, Moments};

/// Rows whose moments are taken together, in two passes that stay in the cache.
const ROWS_PER_GROUP: usize = 128;

/// Adds complete `rows` to each state's `moments`, with that state's weights.
pub fn add_rows(shape: Covariance, columns: usize, rows: &[f64], weights: &Grid, moments: &mut [Moments]) {
    let pairs: Vec<(usize, usize)> = shape.pairs(columns).collect();
    // The group's weight, means and scatter, for eight states and then for one.
    let mut sums = vec![Lanes::default(); 1 + columns + pairs.len()];
    let mut of_one = vec![0.0; sums.len()];
    let mut group_weights = Vec::with_capacity(ROWS_PER_GROUP);
    for (group, rows) in rows.chunks(ROWS_PER_GROUP * columns).enumerate() {
        let first = group * ROWS_PER_GROUP;
        for (at, moments) in moments.chunks_mut(LANES).enumerate() {
            group_weights.clear();
            let all = weights.lanes(first..first + rows.len() / columns);
            group_weights.extend(all[at..].iter().step_by(weights.width()));
            vectorised!(simd => sum_group(simd, rows, columns, &pairs, &group_weights, &mut sums));
            for (lane, moments) in moments.iter_mut().enumerate().filter(|&(lane, _)| sums[0].0[lane] > 0.0) {
                of_one.iter_mut().zip(&sums).for_each(|(one, eight)| *one = eight.0[lane]);
                moments.add_group(of_one[0], &of_one[1..=columns], &of_one[1 + columns..]);
            }
        }
    }
}

/// The weighted sum of `$term` over the rows, in four interleaved parts so that no addition waits for the last.
macro_rules! weighted_sum {
    ($simd:ident, $weights:ident, $rows:ident, $columns:ident, $row:ident => $term:expr) => {{
        let mut parts = [Vector::splat($simd, 0.0); 4];
        let (fours, rest) = $weights.as_chunks::<4>();
        for (weights, rows) in fours.iter().zip($rows.chunks_exact(4 * $columns)) {
            for part in 0..4 {
                let $row = &rows[part * $columns..][..$columns];
                parts[part] = weights[part].load($simd).mul_add($term, parts[part]);
            }
        }
        for (weight, $row) in rest.iter().rev().zip($rows.rchunks_exact($columns)) {
            parts[0] = weight.load($simd).mul_add($term, parts[0]);
        }
        (parts[0] + parts[1]) + (parts[2] + parts[3])
    }};
}

#[inline(always)]
fn sum_group<S: Simd>(
    simd: S,
    rows: &[f64],
    columns: usize,
    pairs: &[(usize, usize)],
    weights: &[Lanes],
    sums: &mut [Lanes],
) {
    let (head, scatter) = sums.split_at_mut(1 + columns);
    let total = weighted_sum!(simd, weights, rows, columns, _row => 1.0);
    head[0].store(total);
    let means = &mut head[1..];
    for (column, mean) in means.iter_mut().enumerate() {
        mean.store(weighted_sum!(simd, weights, rows, columns, row => row[column]) / total);
    }
    for (entry, &(i, j)) in scatter.iter_mut().zip(pairs) {
        let (mean_i, mean_j) = (means[i].load(simd), means[j].load(simd));
        entry.store(if i == j {
            weighted_sum!(simd, weights, rows, columns, row => (mean_i - row[i]) * (mean_i - row[i]))
        } else {
            weighted_sum!(simd, weights, rows, columns, row => (mean_i - row[i]) * (mean_j - row[j]))
        });
    }
}
