//! The walk back along the best path.

use fearless_simd::prelude::*;

use super::arithmetic::by_size;
use super::simd::{LANES, flat};
use super::{Chain, Grid};

/// Fills `path` from the weights of the best paths into each state. Finding each predecessor again costs less than
/// recording one for every state on the way forward.
#[inline(always)]
pub fn trace_back<S: Simd>(simd: S, chain: Chain, weights: &Grid, path: &mut [usize]) {
    by_size!(weights.states(), walk::<S>(simd, chain, weights, path));
}

#[inline(always)]
fn walk<S: Simd, const FEW: usize>(simd: S, chain: Chain, weights: &Grid, path: &mut [usize]) {
    let width = if FEW > 0 { 1 } else { weights.width() };
    let (last, edges) = (weights.rows() - 1, &chain.transitions.outgoing);
    let is_plain = chain.stay.is_none() && chain.transitions.has_one_square_matrix();
    let (mut row, mut state) = (last, likeliest(weights.row(last)));
    let before = weights.lanes(0..last);
    path[last] = state;
    while row > 0 {
        // Mostly no state is a better predecessor than the state itself, which a few vectors show.
        if is_plain {
            let (into_state, stride) = (&edges.log[state..], edges.spans[0].len());
            let stay = into_state[state / LANES * stride].0[state % LANES];
            'stay: while row > 0 {
                let before = &before[(row - 1) * width..][..width];
                let own = flat(before)[state] + stay;
                for (at, before) in before.iter().enumerate() {
                    if (before.load(simd) + into_state[at * stride].load(simd)).simd_gt(own).any_true() {
                        break 'stay;
                    }
                }
                row -= 1;
                path[row] = state;
            }
        }
        if row > 0 {
            state = predecessor(chain, row, state, flat(weights.lanes(row - 1..row)));
            row -= 1;
            path[row] = state;
        }
    }
}

fn predecessor(chain: Chain, row: usize, state: usize, before: &[f64]) -> usize {
    let edges = &chain.transitions.incoming;
    let span = edges.spans[state / LANES].clone();
    let arrivals = edges.neighbours[span.clone()].iter().zip(&edges.log[edges.matrix(row)][span]);
    let (from, weight) =
        first_greatest(arrivals.map(|(&from, edge)| (from as usize, before[from as usize] + edge.0[state % LANES])));
    let stays = chain.stay.is_some_and(|stay| {
        let advantage = stay.row(row)[state] - chain.scores.row(row)[state];
        before[state] + chain.transitions.stay.row(0)[state] + advantage >= weight
    });
    if stays { state } else { from }
}

/// The place of the greatest of some probabilities or their logarithms; among equals, the first.
pub fn likeliest(weights: &[f64]) -> usize {
    first_greatest(weights.iter().copied().enumerate()).0
}

fn first_greatest(candidates: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    candidates.fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}
