//! Log densities, for eight states at a time.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::factor::Factor;
use crate::chain::Grid;
use crate::chain::simd::{LANES, Lanes, Vector, vectorised};
use crate::model::Covariance;

/// Rows scored together, to share the loads of parameters and to keep the multipliers busy.
const ROWS_AT_ONCE: usize = 4;

/// The states' parameters as scoring needs them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Densities(Vec<EightStates>);

#[derive(Clone, Debug, PartialEq)]
struct EightStates {
    /// The log density at the mean.
    peak: Lanes,
    means: Vec<Lanes>,
    /// Turns deviations into independent ones of variance ½, in the order of [`Covariance::pairs`].
    whitening: Vec<Lanes>,
    /// Each column's part of `peak`.
    column_peaks: Vec<Lanes>,
}

impl Densities {
    pub fn new(shape: Covariance, columns: usize, means: &[f64], covariances: &[f64]) -> Self {
        let zeros = |count| vec![Lanes::default(); count];
        let empty = EightStates {
            peak: Lanes::IMPOSSIBLE,
            means: zeros(columns),
            whitening: zeros(shape.entries(columns)),
            column_peaks: zeros(columns),
        };
        let mut all = vec![empty; (means.len() / columns).div_ceil(LANES)];
        let states = means.chunks_exact(columns).zip(covariances.chunks_exact(shape.entries(columns)));
        for (state, (mean, matrix)) in states.enumerate() {
            let (eight, lane) = (&mut all[state / LANES], state % LANES);
            let factor = (shape == Covariance::Full).then(|| Factor::of_packed(shape, columns, matrix));
            let variance = |i: usize| factor.as_ref().map_or(matrix, |factor| &factor.variances)[i];
            for (j, &mean) in mean.iter().enumerate() {
                eight.means[j].0[lane] = mean;
                eight.column_peaks[j].0[lane] = -0.5 * (TAU * variance(j)).ln();
                let mut response: SmallVec<[f64; 1]> = smallvec![1.0];
                if let Some(factor) = &factor {
                    response = (0..columns).map(|i| f64::from(i == j)).collect();
                    factor.decorrelate(&mut response);
                    response.drain(..j);
                }
                for (i, response) in (j..).zip(response) {
                    let entry = shape.entry(i, j).expect("a diagonal state responds on the diagonal alone");
                    eight.whitening[entry].0[lane] = response / (2.0 * variance(i)).sqrt();
                }
            }
            eight.peak.0[lane] = eight.column_peaks.iter().map(|peak| peak.0[lane]).sum();
        }
        Self(all)
    }

    pub fn peak(&self, state: usize) -> f64 {
        self.0[state / LANES].peak.0[state % LANES]
    }

    /// Under a full covariance, the whitened row of `state` whose only deviation is 1 in `column`.
    pub fn direction(&self, state: usize, column: usize) -> Vec<f64> {
        let (eight, lane) = (&self.0[state / LANES], state % LANES);
        let response = |i: usize| eight.whitening[Covariance::Full.entries(i) + column].0[lane];
        (0..eight.means.len()).map(|i| if i < column { 0.0 } else { response(i) }).collect()
    }

    /// Scores all `rows`, and tells whether they were all complete. Those that were not score NaN.
    pub fn score(&self, shape: Covariance, columns: usize, rows: &[f64], scores: &mut Grid) -> bool {
        let width = self.0.len();
        let scores = scores.lanes_mut(0..scores.rows());
        let spare = if shape == Covariance::Full { columns } else { 0 };
        let mut deviations = vec![[Lanes::default(); ROWS_AT_ONCE]; spare];
        vectorised!(simd => {
            let mut sum = Vector::splat(simd, 0.0);
            let mut groups = rows.chunks_exact(ROWS_AT_ONCE * columns);
            let mut outs = scores.chunks_exact_mut(ROWS_AT_ONCE * width);
            for (rows, out) in (&mut groups).zip(&mut outs) {
                sum += self.score_rows::<_, ROWS_AT_ONCE>(simd, columns, rows, &mut deviations, out);
            }
            for (row, out) in groups.remainder().chunks(columns).zip(outs.into_remainder().chunks_mut(width)) {
                sum += self.score_rows::<_, 1>(simd, columns, row, &mut deviations, out);
            }
            !sum[0].is_nan()
        })
    }

    /// Scores `N` rows; without room for `deviations`, as diagonal. Returns a sum that any missing value turns NaN.
    #[inline(always)]
    fn score_rows<S: Simd, const N: usize>(
        &self,
        simd: S,
        columns: usize,
        rows: &[f64],
        deviations: &mut [[Lanes; ROWS_AT_ONCE]],
        scores: &mut [Lanes],
    ) -> Vector<S> {
        let zero = Vector::splat(simd, 0.0);
        let rows: [&[f64]; N] = std::array::from_fn(|row| &rows[row * columns..][..columns]);
        let mut sum = zero;
        for (at, eight) in self.0.iter().enumerate() {
            let (means, mut whitening) = (&eight.means[..columns], &eight.whitening[..]);
            let mut distances = [zero; N];
            if deviations.is_empty() {
                for (column, (mean, weight)) in means.iter().zip(&whitening[..columns]).enumerate() {
                    for row in 0..N {
                        let white = (mean.load(simd) - rows[row][column]) * weight.load(simd);
                        distances[row] = white.mul_add(white, distances[row]);
                    }
                }
            }
            for column in 0..deviations.len() {
                for row in 0..N {
                    deviations[column][row].store(means[column].load(simd) - rows[row][column]);
                }
                let (weights, mut white);
                ((weights, whitening), white) = (whitening.split_at(column + 1), [zero; N]);
                for (weight, deviations) in weights.iter().zip(&*deviations) {
                    for row in 0..N {
                        white[row] = weight.load(simd).mul_add(deviations[row].load(simd), white[row]);
                    }
                }
                for row in 0..N {
                    distances[row] = white[row].mul_add(white[row], distances[row]);
                }
            }
            for row in 0..N {
                scores[row * self.0.len() + at].store(eight.peak.load(simd) - distances[row]);
                sum += distances[row];
            }
        }
        sum
    }

    /// Scores the values that `row` has, for diagonal states.
    pub fn score_present(&self, row: &[f64], scores: &mut [f64]) {
        for (eight, scores) in self.0.iter().zip(scores.chunks_mut(LANES)) {
            let mut sums = [0.0; LANES];
            for (column, value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                for (lane, sum) in sums.iter_mut().enumerate() {
                    let white = (value - eight.means[column].0[lane]) * eight.whitening[column].0[lane];
                    *sum += eight.column_peaks[column].0[lane] - white * white;
                }
            }
            scores.copy_from_slice(&sums[..scores.len()]);
        }
    }
}
