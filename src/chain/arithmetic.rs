//! The three ways to weigh paths. The passes are written once, in terms of [`Arithmetic`].

use std::ops::{Range, RangeInclusive};

use fearless_simd::prelude::*;

use super::Chain;
use super::simd::{Lanes, Vector, exp, flat, ln, peak};
use super::transitions::{Edges, FAN};

/// How the weights of paths are held, joined end to end (`times`) and side by side (`plus`).
pub trait Arithmetic {
    /// Weights are held as logarithms.
    const LOG: bool = true;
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
    fn gather<S: Simd>(simd: S, values: &[f64], neighbours: &[u32], weights: &[Lanes]) -> Vector<S> {
        gather::<Self, S>(simd, values, neighbours, weights)
    }
}

/// Scaled probabilities: the fastest, but they can underflow.
pub struct Linear;
/// Log probabilities.
pub struct Log;
/// The log probability of the best path alone.
pub struct Best;

impl Arithmetic for Linear {
    const LOG: bool = false;

    #[inline(always)]
    fn plus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a + b
    }
}

impl Arithmetic for Best {
    #[inline(always)]
    fn plus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a.max(b)
    }
}

impl Arithmetic for Log {
    #[inline(always)]
    fn plus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a.max(b) + ln(exp(-(a - b).abs()) + 1.0)
    }

    #[inline(always)]
    fn gather<S: Simd>(simd: S, values: &[f64], neighbours: &[u32], weights: &[Lanes]) -> Vector<S> {
        let best = Best::gather(simd, values, neighbours, weights);
        let mut sum = Vector::splat(simd, 0.0);
        for (&neighbour, weight) in neighbours.iter().zip(weights) {
            let value = values[neighbour as usize];
            if value > f64::NEG_INFINITY {
                sum += exp(weight.load(simd) + value - best);
            }
        }
        best + ln(sum)
    }
}

#[inline(always)]
fn gather<A: Arithmetic + ?Sized, S: Simd>(
    simd: S,
    values: &[f64],
    neighbours: &[u32],
    weights: &[Lanes],
) -> Vector<S> {
    let (neighbours, weights) = (neighbours.as_chunks::<FAN>().0, weights.as_chunks::<FAN>().0);
    let mut sum = gather_four::<A, S>(simd, values, &neighbours[0], &weights[0]);
    for (neighbours, weights) in neighbours[1..].iter().zip(&weights[1..]) {
        sum = A::plus(sum, gather_four::<A, S>(simd, values, neighbours, weights));
    }
    sum
}

/// Four terms are joined before they meet the running sum, so that the next four need not wait for them.
#[inline(always)]
fn gather_four<A: Arithmetic + ?Sized, S: Simd>(
    simd: S,
    values: &[f64],
    &[a, b, c, d]: &[u32; FAN],
    weights: &[Lanes; FAN],
) -> Vector<S> {
    let first = A::times(Vector::splat(simd, values[a as usize]), weights[0].load(simd));
    let first = A::plus_product(first, Vector::splat(simd, values[b as usize]), weights[1].load(simd));
    let second = A::times(Vector::splat(simd, values[c as usize]), weights[2].load(simd));
    let second = A::plus_product(second, Vector::splat(simd, values[d as usize]), weights[3].load(simd));
    A::plus(first, second)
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
    A::gather(simd, flat(values), neighbours, &A::matrix(edges, row)[span])
}

/// The scores of a few rows in some arithmetic, each row divided by its greatest.
#[derive(Debug, Default)]
pub struct Batch {
    pub scores: Vec<Lanes>,
    /// In a stay-or-enter chain, the score for staying times the probability of staying.
    pub stay: Vec<Lanes>,
}

impl Batch {
    /// Enough rows to keep the exponentials out of the way of the recursion, and few enough to stay in the cache.
    pub const ROWS: usize = 32;

    /// Converts `rows` of the chain, and returns the logarithm of all that was divided out.
    #[inline(always)]
    pub fn load<A: Arithmetic, S: Simd>(&mut self, simd: S, chain: Chain, rows: Range<usize>, width: usize) -> f64 {
        let logs = chain.scores.lanes(rows.clone());
        self.scores.resize(logs.len(), Lanes::IMPOSSIBLE);
        self.stay.resize(if chain.stay.is_some() { logs.len() } else { 0 }, Lanes::IMPOSSIBLE);
        let mut shifts = rows.len() as f64 * chain.transitions.shift;
        for (at, row) in rows.enumerate() {
            let here = at * width..(at + 1) * width;
            let mut shift = peak(simd, &logs[here.clone()]);
            if let Some(stay) = chain.stay {
                let (out, diagonal) = (&mut self.stay[here.clone()], chain.transitions.stay.lanes(0..1));
                for ((out, score), weight) in out.iter_mut().zip(stay.lanes(row..row + 1)).zip(diagonal) {
                    out.store(score.load(simd) + weight.load(simd));
                }
                shift = shift.max(peak(simd, out));
                for out in out {
                    out.store(out.load(simd) - finite(shift));
                }
            }
            for (out, score) in self.scores[here.clone()].iter_mut().zip(&logs[here]) {
                out.store(score.load(simd) - finite(shift));
            }
            shifts += shift;
        }
        for converted in [&mut self.scores, &mut self.stay] {
            for lanes in converted {
                lanes.store(A::from_log(lanes.load(simd)));
            }
        }
        shifts
    }
}

/// Keeps an impossible row at minus infinity when its peak is subtracted.
#[inline(always)]
pub fn finite(peak: f64) -> f64 {
    if peak > f64::MIN { peak } else { f64::MIN }
}
