//! The forward pass: the weight of all paths, or of the best, into each state of each row.

use fearless_simd::prelude::*;

use super::arithmetic::{Arithmetic, Batch, by_size, cross, finite};
use super::simd::{Lanes, flat, flat_mut, peak};
use super::{Chain, Trellis};

/// A scaled probability below this may owe a visible part of itself to something that underflowed.
const LEAST_TRUSTED: f64 = 1e-70;

/// Fills `trellis.weights`, each row up to a factor, and returns the logarithm of the last row's factor. Gives up when
/// no path is possible, or when the arithmetic may have lost one that matters.
#[inline(always)]
pub fn forward<A: Arithmetic, S: Simd>(simd: S, chain: Chain, trellis: &mut Trellis) -> Option<f64> {
    by_size!(chain.scores.states(), pass::<A, S>(simd, chain, trellis))
}

#[inline(always)]
fn pass<A: Arithmetic, S: Simd, const FEW: usize>(simd: S, chain: Chain, trellis: &mut Trellis) -> Option<f64> {
    let width = if FEW > 0 { 1 } else { chain.scores.width() };
    let Trellis { weights, batch, carried, .. } = trellis;
    let (rows, states, transitions) = (chain.scores.rows(), chain.scores.states(), chain.transitions);
    weights.reshape(rows, states);
    let mut unwritten = weights.lanes_mut(0..rows);

    let (mut previous, first_step) = match chain.before {
        Some(belief) => {
            carried.clear();
            carried.resize(width, Lanes::IMPOSSIBLE);
            flat_mut(carried)[..states].copy_from_slice(belief);
            (&mut carried[..], 0)
        }
        None => {
            let first;
            (first, unwritten) = unwritten.split_at_mut(width);
            for ((out, start), score) in
                first.iter_mut().zip(transitions.start.lanes(0..1)).zip(chain.scores.lanes(0..1))
            {
                out.store(start.load(simd) + score.load(simd));
            }
            (first, 1)
        }
    };
    let mut log_factor = peak(simd, previous);
    for lanes in &mut *previous {
        lanes.store(A::from_log(lanes.load(simd) - finite(log_factor)));
    }
    let may_lose_paths = !A::LOG && !transitions.mixing;
    if log_factor == f64::NEG_INFINITY || (may_lose_paths && first_step == 1 && is_faint(previous, states)) {
        return None;
    }

    let mut register = [previous[0]];
    for first in (first_step..rows).step_by(Batch::ROWS) {
        let batch_rows = first..rows.min(first + Batch::ROWS);
        log_factor += batch.load::<A, S>(simd, chain, batch_rows.clone(), width);
        let (scores, stay) = (&batch.scores[..], &batch.stay[..]);
        for row in batch_rows {
            let current;
            (current, unwritten) = unwritten.split_at_mut(width);
            for (at, current) in current.iter_mut().enumerate() {
                let (scored, previous) = ((row - first) * width + at, if FEW > 0 { &register } else { &*previous });
                let arriving = cross::<A, S, FEW>(simd, &transitions.incoming, row, at, previous);
                let mut weight = A::times(arriving, scores[scored].load(simd));
                if let Some(stay) = stay.get(scored) {
                    weight = A::plus_product(weight, previous[at].load(simd), stay.load(simd));
                }
                current.store(weight);
            }
            if may_lose_paths && is_faint(current, states) {
                return None;
            }
            let peak = peak(simd, current);
            if !A::SAFE.contains(&peak) {
                log_factor += A::rescale(simd, current, peak);
                if !log_factor.is_finite() {
                    return None;
                }
            }
            register[0].store(current[0].load(simd));
            previous = current;
        }
    }
    Some(log_factor)
}

#[inline(always)]
fn is_faint(weights: &[Lanes], states: usize) -> bool {
    flat(weights)[..states].iter().any(|&weight| weight < LEAST_TRUSTED)
}
