//! The forward pass: the weight of all paths, or of the best, into each state of each row.

use fearless_simd::prelude::*;

use super::Chain;
use super::arithmetic::{Arithmetic, by_size, cross};
use super::buffers::PassBuffers;
use super::simd::{Lanes, flat, flat_mut, peak};

/// A scaled probability below this may owe a visible part of itself to something that underflowed.
const LEAST_TRUSTED: f64 = 1e-70;

/// Fills `buffers.weights`, each row up to a factor, and returns the logarithm of the last row's factor. Gives up when
/// no path is possible, or when the arithmetic may have lost one that matters. If `buffers.kept` has rows, it
/// gets the scores in this arithmetic.
#[inline(always)]
pub fn forward<A: Arithmetic, S: Simd>(simd: S, chain: Chain, buffers: &mut PassBuffers) -> Option<f64> {
    by_size!(chain.scores.states(), pass::<A, S>(simd, chain, buffers))
}

#[inline(always)]
fn pass<A: Arithmetic, S: Simd, const FEW: usize>(simd: S, chain: Chain, buffers: &mut PassBuffers) -> Option<f64> {
    let width = if FEW > 0 { 1 } else { chain.scores.width() };
    let PassBuffers { weights, kept: [kept, kept_stay], scored, carried, .. } = buffers;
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
            let (starts, scores) = (transitions.start.lanes(0..1), chain.scores.lanes(0..1));
            for ((out, start), score) in first.iter_mut().zip(starts).zip(scores) {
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

    // With few states, the last row's weights and this row's scores stay in registers.
    let (mut register, mut registers) = ([previous[0]], [Lanes::IMPOSSIBLE; 2]);
    scored.resize(2 * width, Lanes::IMPOSSIBLE);
    let (scores, stay) = if FEW > 0 { &mut registers } else { &mut scored[..] }.split_at_mut(width);
    let (kept, kept_stay) = (kept.lanes_mut(0..kept.rows()), kept_stay.lanes_mut(0..kept_stay.rows()));
    for (row, current) in (first_step..).zip(unwritten.chunks_exact_mut(width)) {
        log_factor += load_row::<A, S>(simd, chain, row, scores, stay);
        for (at, current) in current.iter_mut().enumerate() {
            let previous = if FEW > 0 { &register } else { &*previous };
            let mut weight = scores[at].load(simd);
            if let Some(kept) = kept.get_mut(row * width + at) {
                kept.store(weight);
            }
            if !A::can_skip::<S, FEW>(weight) {
                weight = A::times(cross::<A, S, FEW>(simd, &transitions.incoming, row, at, previous), weight);
            }
            if chain.stay.is_some() {
                weight = A::plus_product(weight, previous[at].load(simd), stay[at].load(simd));
                if let Some(kept) = kept_stay.get_mut(row * width + at) {
                    *kept = stay[at];
                }
            }
            current.store(weight);
        }
        if may_lose_paths && is_faint(current, states) {
            return None;
        }
        if !A::is_safe(simd, current) {
            std::hint::cold_path();
            log_factor += A::rescale(simd, current, peak(simd, current));
            if !log_factor.is_finite() {
                return None;
            }
        }
        register[0].store(current[0].load(simd));
        previous = current;
    }
    Some(log_factor)
}

#[inline(always)]
fn is_faint(weights: &[Lanes], states: usize) -> bool {
    flat(weights)[..states].iter().any(|&weight| weight < LEAST_TRUSTED)
}

/// Sets `scores` to those of `row` over the greatest, and returns the logarithm of that. In a stay-or-enter chain, it
/// also sets `stay` to the score for staying times the probability of staying.
#[inline(always)]
fn load_row<A: Arithmetic, S: Simd>(
    simd: S,
    chain: Chain,
    row: usize,
    scores: &mut [Lanes],
    stay: &mut [Lanes],
) -> f64 {
    let here = row * scores.len()..(row + 1) * scores.len();
    let logs = &chain.scores.all_lanes()[here.clone()];
    let mut shift = peak(simd, logs);
    if let Some(logs) = chain.stay {
        let (logs, diagonal) = (&logs.all_lanes()[here], &chain.transitions.stay.all_lanes()[..stay.len()]);
        for at in 0..stay.len() {
            stay[at].store(logs[at].load(simd) + diagonal[at].load(simd));
        }
        shift = shift.max(peak(simd, stay));
        for stay in stay {
            stay.store(A::from_log(stay.load(simd) - finite(shift)));
        }
    }
    for at in 0..scores.len() {
        scores[at].store(A::from_log(logs[at].load(simd) - finite(shift)));
    }
    shift + chain.transitions.shift
}

/// Keeps an impossible row at minus infinity when its peak is subtracted.
#[inline(always)]
fn finite(peak: f64) -> f64 {
    if peak > f64::MIN { peak } else { f64::MIN }
}
