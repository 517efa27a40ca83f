//! The three ways to weigh paths. The passes are written once, in terms of [`Arithmetic`].

use std::ops::{Range, RangeInclusive};

use fearless_simd::prelude::*;

use super::simd::{Lanes, Vector, broadcast, exp, flat, ln, peaks};
use super::transitions::{Edges, FAN};

/// How the weights of paths are held, joined end to end (`times`) and side by side (`plus`).
pub trait Arithmetic {
    /// Weights are held as logarithms.
    const LOG: bool = true;
    /// The weight of no path.
    const NOTHING: f64 = if Self::LOG { f64::NEG_INFINITY } else { 0.0 };
    /// Weights are rescaled when the greatest leaves this range.
    const SAFE: RangeInclusive<f64> = if Self::LOG { -46.0..=46.0 } else { 1e-20..=1e20 };

    fn plus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S>;

    #[inline(always)]
    fn times<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        if Self::LOG { a + b } else { a * b }
    }

    /// `sum` plus the product of `a` and `b`.
    #[inline(always)]
    fn plus_product<S: Simd>(sum: Vector<S>, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        if Self::LOG { Self::plus(sum, a + b) } else { a.mul_add(b, sum) }
    }

    #[inline(always)]
    fn from_log<S: Simd>(log: Vector<S>) -> Vector<S> {
        if Self::LOG { log } else { exp(log) }
    }

    /// A plain number in proportion to `weight`, for weights of which none is above `peak`.
    #[inline(always)]
    fn proportion<S: Simd>(weight: Vector<S>, peak: f64) -> Vector<S> {
        if Self::LOG { exp(weight - peak) } else { weight }
    }

    /// Whether no path has any of these eight states. Among many states that is common, and saves crossing their edges.
    #[inline(always)]
    fn can_skip<S: Simd, const FEW: usize>(weights: Vector<S>) -> bool {
        FEW == 0 && weights.simd_eq(Self::NOTHING).all_true()
    }

    /// Whether the greatest of `weights` lies within [`Arithmetic::SAFE`].
    #[inline(always)]
    fn is_safe<S: Simd>(simd: S, weights: &[Lanes]) -> bool {
        let peaks = peaks(simd, weights);
        peaks.simd_ge(*Self::SAFE.start()).any_true() && peaks.simd_le(*Self::SAFE.end()).all_true()
    }

    /// Divides `weights` by `peak`, and returns its logarithm.
    #[inline(always)]
    fn rescale<S: Simd>(simd: S, weights: &mut [Lanes], peak: f64) -> f64 {
        for lanes in weights {
            lanes.store(if Self::LOG { lanes.load(simd) - peak } else { lanes.load(simd) / peak });
        }
        if Self::LOG { peak } else { peak.ln() }
    }

    #[inline(always)]
    fn matrix(edges: &Edges, row: usize) -> &[Lanes] {
        if Self::LOG { &edges.log[edges.matrix(row)] } else { &edges.linear[edges.matrix(row)] }
    }

    /// For one vector of states, the sum over their neighbours of the neighbour's value times the edge's weight.
    #[inline(always)]
    fn gather<S: Simd, const FEW: usize>(
        simd: S,
        values: &[Lanes],
        neighbours: &[u32],
        weights: &[Lanes],
    ) -> Vector<S> {
        gather::<Self, S, FEW>(simd, values, neighbours, weights)
    }
}

/// Scaled probabilities: the fastest, but they can underflow.
pub struct Linear;
/// Log probabilities.
pub struct LogSum;
/// The log probability of the best path alone.
pub struct LogMax;

impl Arithmetic for Linear {
    const LOG: bool = false;

    #[inline(always)]
    fn plus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a + b
    }
}

impl Arithmetic for LogMax {
    #[inline(always)]
    fn plus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a.max(b)
    }
}

impl Arithmetic for LogSum {
    #[inline(always)]
    fn plus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a.max(b) + ln(exp(-(a - b).abs()) + 1.0)
    }

    #[inline(always)]
    fn gather<S: Simd, const FEW: usize>(
        simd: S,
        values: &[Lanes],
        neighbours: &[u32],
        weights: &[Lanes],
    ) -> Vector<S> {
        let best = LogMax::gather::<S, FEW>(simd, values, neighbours, weights);
        let mut sum = Vector::splat(simd, 0.0);
        for (&neighbour, weight) in neighbours.iter().zip(weights) {
            let value = flat(values)[neighbour as usize];
            if value > f64::NEG_INFINITY {
                sum += exp(weight.load(simd) + value - best);
            }
        }
        best + ln(sum)
    }
}

#[inline(always)]
fn gather<A: Arithmetic + ?Sized, S: Simd, const FEW: usize>(
    simd: S,
    values: &[Lanes],
    neighbours: &[u32],
    weights: &[Lanes],
) -> Vector<S> {
    let (neighbours, weights) = (neighbours.as_chunks::<FAN>().0, weights.as_chunks::<FAN>().0);
    let mut sum = gather_four::<A, S, FEW>(simd, values, &neighbours[0], &weights[0]);
    for (neighbours, weights) in neighbours[1..].iter().zip(&weights[1..]) {
        sum = A::plus(sum, gather_four::<A, S, FEW>(simd, values, neighbours, weights));
    }
    sum
}

/// Four terms are joined before they meet the running sum, so that the next four need not wait for them.
#[inline(always)]
fn gather_four<A: Arithmetic + ?Sized, S: Simd, const FEW: usize>(
    simd: S,
    values: &[Lanes],
    &[a, b, c, d]: &[u32; FAN],
    weights: &[Lanes; FAN],
) -> Vector<S> {
    let first = A::times(value_of::<S, FEW>(simd, values, a), weights[0].load(simd));
    let first = A::plus_product(first, value_of::<S, FEW>(simd, values, b), weights[1].load(simd));
    let second = A::times(value_of::<S, FEW>(simd, values, c), weights[2].load(simd));
    let second = A::plus_product(second, value_of::<S, FEW>(simd, values, d), weights[3].load(simd));
    A::plus(first, second)
}

/// One state's value in all lanes.
#[inline(always)]
fn value_of<S: Simd, const FEW: usize>(simd: S, values: &[Lanes], state: u32) -> Vector<S> {
    if FEW > 0 { broadcast(values[0].load(simd), state) } else { Vector::splat(simd, flat(values)[state as usize]) }
}

/// Calls `$pass` with a last generic argument `FEW`: 4 or 8 where one vector holds all states, and otherwise 0. With
/// few states the loops unroll, and the recursion stays in a register.
macro_rules! by_size {
    ($states:expr, $pass:ident::<$($generic:ty),+>($($argument:expr),+)) => {
        match $states {
            ..=4 => $pass::<$($generic),+, 4>($($argument),+),
            5..=8 => $pass::<$($generic),+, 8>($($argument),+),
            _ => $pass::<$($generic),+, 0>($($argument),+),
        }
    };
}
pub(super) use by_size;

/// The neighbours of the vector of states numbered `at`, and where their weights lie in a matrix.
#[inline(always)]
pub fn neighbours<const FEW: usize>(edges: &Edges, at: usize) -> (&[u32], Range<usize>) {
    if FEW > 0 {
        return (&[0, 1, 2, 3, 4, 5, 6, 7][..FEW], 0..FEW);
    }
    (&edges.neighbours[edges.spans[at].clone()], edges.spans[at].clone())
}

/// Carries `values` across the edges of the step into `row`, for the vector of states numbered `at`.
#[inline(always)]
pub fn cross<A: Arithmetic, S: Simd, const FEW: usize>(
    simd: S,
    edges: &Edges,
    row: usize,
    at: usize,
    values: &[Lanes],
) -> Vector<S> {
    let (neighbours, span) = neighbours::<FEW>(edges, at);
    A::gather::<S, FEW>(simd, values, neighbours, &A::matrix(edges, row)[span])
}
