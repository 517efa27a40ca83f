//! The backward pass, which turns forward weights into smoothed probabilities and counts the transitions.

use fearless_simd::prelude::*;

use super::Chain;
use super::arithmetic::{Arithmetic, by_size, cross, neighbours};
use super::buffers::PassBuffers;
use super::simd::{Lanes, Vector, flat, peak};

/// Replaces `buffers.weights`, left by a forward pass in the same arithmetic, and fills `buffers.stayed`. Unless
/// `buffers.counts` is empty, the expected use of each edge is added to it.
#[inline(always)]
pub fn backward<A: Arithmetic, S: Simd>(simd: S, chain: Chain, buffers: &mut PassBuffers) {
    by_size!(chain.scores.states(), pass::<A, S>(simd, chain, buffers));
}

#[inline(always)]
fn pass<A: Arithmetic, S: Simd, const FEW: usize>(simd: S, chain: Chain, buffers: &mut PassBuffers) {
    let width = if FEW > 0 { 1 } else { chain.scores.width() };
    let PassBuffers { weights, kept, stayed, counts, carried, .. } = buffers;
    let (rows, incoming) = (chain.scores.rows(), &chain.transitions.incoming);
    let weights = weights.lanes_mut(0..rows);
    let stayed = stayed.lanes_mut(0..stayed.rows());

    let one = Lanes([if A::LOG { 0.0 } else { 1.0 }; _]);
    let mut registers = [one; 4];
    carried.clear();
    carried.resize(4 * width, one);
    let carried = if FEW > 0 { &mut registers } else { &mut carried[..] };
    // `after`, `onward` and `staying` weigh all that follows a state: after its row, from its row on, and from its row
    // on if it stayed.
    let (after, rest) = carried.split_at_mut(width);
    let (onward, rest) = rest.split_at_mut(width);
    let (staying, joint) = rest.split_at_mut(width);
    let (scores, stay) = (kept[0].lanes(0..rows), kept[1].lanes(0..kept[1].rows()));

    let last = &mut weights[(rows - 1) * width..];
    let (_, scale) = to_proportions::<A, S>(simd, last);
    for lanes in last {
        lanes.store(lanes.load(simd) * scale);
    }

    for row in (1..rows).rev() {
        let before = &mut weights[(row - 1) * width..row * width];
        for at in 0..width {
            onward[at].store(A::times(after[at].load(simd), scores[row * width + at].load(simd)));
        }
        for at in 0..width {
            let mut weight = before[at].load(simd);
            if !A::can_skip::<S, FEW>(weight) {
                weight = cross::<A, S, FEW>(simd, &chain.transitions.outgoing, row, at, onward);
            }
            if let Some(stay) = stay.get(row * width + at) {
                staying[at].store(A::times(after[at].load(simd), stay.load(simd)));
                weight = A::plus(weight, staying[at].load(simd));
            }
            after[at].store(weight);
            joint[at].store(A::times(before[at].load(simd), weight));
        }
        let (peak, scale) = to_proportions::<A, S>(simd, &mut joint[..width]);

        if !counts.is_empty() {
            let (matrix, counts) = (A::matrix(incoming, row), &mut counts[incoming.matrix(row)]);
            for at in 0..width {
                let ((sources, span), onward) = (neighbours::<FEW>(incoming, at), onward[at].load(simd));
                if A::can_skip::<S, FEW>(onward) {
                    continue;
                }
                let edges = sources.iter().zip(&matrix[span.clone()]);
                for (count, (&from, weight)) in counts[span].iter_mut().zip(edges) {
                    let arriving = A::times(Vector::splat(simd, flat(before)[from as usize]), weight.load(simd));
                    count.store(A::proportion(A::times(arriving, onward), peak).mul_add(scale, count.load(simd)));
                }
            }
        }
        for at in 0..width {
            if let Some(stayed) = stayed.get_mut(row * width + at) {
                stayed.store(A::proportion(A::times(before[at].load(simd), staying[at].load(simd)), peak) * scale);
            }
            before[at].store(joint[at].load(simd) * scale);
        }
        if !A::SAFE.contains(&peak) {
            std::hint::cold_path();
            A::rescale(simd, after, peak);
        }
    }
}

/// Turns `weights` into plain numbers. Returns the peak to which they are relative and the factor that makes their
/// sum 1.
#[inline(always)]
fn to_proportions<A: Arithmetic, S: Simd>(simd: S, weights: &mut [Lanes]) -> (f64, f64) {
    let greatest = if A::LOG { peak(simd, weights) } else { 1.0 };
    let mut sum = Vector::splat(simd, -0.0);
    for lanes in weights {
        lanes.store(A::proportion(lanes.load(simd), greatest));
        sum += lanes.load(simd);
    }
    let sum = sum.reduce_sum();
    (if A::LOG { greatest } else { sum }, sum.recip())
}
