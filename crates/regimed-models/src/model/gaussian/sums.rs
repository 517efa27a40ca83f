//! The weighted moments of rows, for eight states at a time.

use fearless_simd::prelude::*;

use crate::chain::Grid;
use crate::chain::simd::{LANES, Lanes, Vector, vectorised};
use crate::model::{Covariance, Moments};

/// Rows whose moments are taken together, in two passes that stay in the cache.
const ROWS_PER_GROUP: usize = 128;
/// The products of one column with this many others are summed together, to share its loads.
const COLUMNS_AT_ONCE: usize = 8;

/// Adds complete `rows` to each state's `moments`, with that state's weights.
pub fn add_rows(shape: Covariance, columns: usize, rows: &[f64], weights: &Grid, moments: &mut [Moments]) {
    // The group's weight, means and scatter, for eight states and then for one.
    let mut sums = vec![Lanes::default(); 1 + columns + shape.entries(columns)];
    let mut of_one = vec![0.0; sums.len()];
    let (mut group_weights, mut pulls) = (Vec::with_capacity(ROWS_PER_GROUP), Vec::new());
    for (group, rows) in rows.chunks(ROWS_PER_GROUP * columns).enumerate() {
        let first = group * ROWS_PER_GROUP;
        for (at, moments) in moments.chunks_mut(LANES).enumerate() {
            group_weights.clear();
            let all = weights.lanes(first..first + rows.len() / columns);
            group_weights.extend(all[at..].iter().step_by(weights.width()));
            let (head, scatter) = sums.split_at_mut(1 + columns);
            vectorised!(simd => {
                sum_means(simd, rows, &group_weights, head);
                match shape {
                    Covariance::Diag => sum_squares(simd, rows, &group_weights, &head[1..], scatter),
                    Covariance::Full => sum_products(simd, rows, &group_weights, &head[1..], &mut pulls, scatter),
                }
            });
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

/// Sets the total weight, and then each column's mean.
#[inline(always)]
fn sum_means<S: Simd>(simd: S, rows: &[f64], weights: &[Lanes], sums: &mut [Lanes]) {
    let columns = sums.len() - 1;
    let total = weighted_sum!(simd, weights, rows, columns, _row => 1.0);
    sums[0].store(total);
    for (column, mean) in sums[1..].iter_mut().enumerate() {
        mean.store(weighted_sum!(simd, weights, rows, columns, row => row[column]) / total);
    }
}

#[inline(always)]
fn sum_squares<S: Simd>(simd: S, rows: &[f64], weights: &[Lanes], means: &[Lanes], scatter: &mut [Lanes]) {
    let columns = means.len();
    for (column, (entry, mean)) in scatter.iter_mut().zip(means).enumerate() {
        let mean = mean.load(simd);
        entry.store(weighted_sum!(simd, weights, rows, columns, row => (mean - row[column]) * (mean - row[column])));
    }
}

/// Sets the lower triangle. `pulls` is room for the weighted deviations of one column.
#[inline(always)]
fn sum_products<S: Simd>(
    simd: S,
    rows: &[f64],
    weights: &[Lanes],
    means: &[Lanes],
    pulls: &mut Vec<Lanes>,
    mut scatter: &mut [Lanes],
) {
    let columns = means.len();
    pulls.resize(weights.len(), Lanes::default());
    for (i, mean) in means.iter().enumerate() {
        for ((pull, weight), row) in pulls.iter_mut().zip(weights).zip(rows.chunks_exact(columns)) {
            pull.store(weight.load(simd) * (mean.load(simd) - row[i]));
        }
        let entries = scatter.split_off_mut(..=i).expect("the triangle has a row for each column");
        let (blocks, rest) = entries.as_chunks_mut::<COLUMNS_AT_ONCE>();
        for (block, (entries, means)) in blocks.iter_mut().zip(means.as_chunks::<COLUMNS_AT_ONCE>().0).enumerate() {
            let mut sums = [Vector::splat(simd, 0.0); COLUMNS_AT_ONCE];
            for (pull, row) in pulls.iter().zip(rows.chunks_exact(columns)) {
                let row = &row[block * COLUMNS_AT_ONCE..][..COLUMNS_AT_ONCE];
                for j in 0..COLUMNS_AT_ONCE {
                    sums[j] = pull.load(simd).mul_add(means[j].load(simd) - row[j], sums[j]);
                }
            }
            for (entry, sum) in entries.iter_mut().zip(sums) {
                entry.store(sum);
            }
        }
        for (j, entry) in (blocks.len() * COLUMNS_AT_ONCE..).zip(rest) {
            let mean = means[j].load(simd);
            entry.store(weighted_sum!(simd, pulls, rows, columns, row => mean - row[j]));
        }
    }
}
