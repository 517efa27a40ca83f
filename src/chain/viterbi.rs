//! The walk back along the best path.

use fearless_simd::prelude::*;

use super::simd::{LANES, Lanes, flat};
use super::{Chain, Grid};

/// Fills `path` from the weights of the best paths into each state. Finding each predecessor again costs less than
/// recording one for every state on the way forward.
#[inline(always)]
pub fn trace_back<S: Simd>(simd: S, chain: Chain, weights: &Grid, path: &mut [usize]) {
    let last = weights.rows() - 1;
    let is_plain = chain.stay.is_none() && chain.transitions.successors == weights.states();
    let mut state = first_greatest(weights.row(last).iter().copied().enumerate()).0;
    path[last] = state;
    for (row, before) in weights.lanes(0..last).chunks_exact(weights.width()).enumerate().rev() {
        if !(is_plain && stays(simd, chain, row + 1, state, before)) {
            state = predecessor(chain, row + 1, state, flat(before));
        }
        path[row] = state;
    }
}

/// Whether no state is a better predecessor of `state` than itself. That is the usual case, and as a predictable
/// branch it lets the next row's work begin early.
#[inline(always)]
fn stays<S: Simd>(simd: S, chain: Chain, row: usize, state: usize, before: &[Lanes]) -> bool {
    let edges = &chain.transitions.outgoing;
    let into_state = &edges.log[edges.matrix(row).start + state..];
    let own = flat(before)[state] + into_state[edges.spans[state / LANES].start].0[state % LANES];
    for (before, span) in before.iter().zip(&edges.spans) {
        if (before.load(simd) + into_state[span.start].load(simd)).simd_gt(own).any_true() {
            return false;
        }
    }
    true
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

fn first_greatest(candidates: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    candidates.fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}
