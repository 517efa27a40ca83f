//! The walk back along the best path.

use super::simd::LANES;
use super::{Chain, Grid};

/// Fills `path` from the weights of the best paths into each state. Finding each predecessor again costs less than
/// recording one for every state on the way forward.
pub fn trace_back(chain: Chain, weights: &Grid, path: &mut [usize]) {
    let (last, edges) = (weights.rows() - 1, &chain.transitions.incoming);
    let mut state = first_greatest(weights.row(last).iter().copied().enumerate()).0;
    path[last] = state;
    for row in (1..=last).rev() {
        let (before, span) = (weights.row(row - 1), edges.spans[state / LANES].clone());
        let arrivals = edges.neighbours[span.clone()].iter().zip(&edges.log[edges.matrix(row)][span]);
        let (from, weight) = first_greatest(
            arrivals.map(|(&from, edge)| (from as usize, before[from as usize] + edge.0[state % LANES])),
        );
        let stays = chain.stay.is_some_and(|stay| {
            let advantage = stay.row(row)[state] - chain.scores.row(row)[state];
            before[state] + chain.transitions.stay.row(0)[state] + advantage >= weight
        });
        if !stays {
            state = from;
        }
        path[row - 1] = state;
    }
}

#[inline]
fn first_greatest(candidates: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    candidates.fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}
