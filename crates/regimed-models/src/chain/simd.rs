//! Vectors of eight numbers, and the two functions that the SIMD library lacks.
//!
//! Whatever touches a vector is `#[inline(always)]` and free of closures, so that all of it is compiled inside
//! [`vectorised`] for the instruction set that is chosen at run time.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

pub const LANES: usize = 8;

/// [`exp`] gives 0 below this, which keeps products clear of slow subnormal numbers.
const EXP_CUTOFF: f64 = -300.0;
/// Adding this leaves a number's nearest integer in the low bits of the sum.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

pub type Vector<S> = f64x8<S>;

/// Evaluates `$body` with `$simd` bound to the best instruction set of this CPU.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorised;

/// A vector at rest, on a cache line of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const IMPOSSIBLE: Self = Self([f64::NEG_INFINITY; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: Vector<S>) {
        vector.store_array(&mut self.0);
    }
}

#[inline(always)]
pub fn flat(lanes: &[Lanes]) -> &[f64] {
    bytemuck::must_cast_slice(lanes)
}

#[inline(always)]
pub fn flat_mut(lanes: &mut [Lanes]) -> &mut [f64] {
    bytemuck::must_cast_slice_mut(lanes)
}

/// The greatest number in each lane.
#[inline(always)]
pub fn peaks<S: Simd>(simd: S, lanes: &[Lanes]) -> Vector<S> {
    let mut peaks = lanes[0].load(simd);
    for next in &lanes[1..] {
        peaks = peaks.max(next.load(simd));
    }
    peaks
}

/// The greatest number in `lanes`.
#[inline(always)]
pub fn peak<S: Simd>(simd: S, lanes: &[Lanes]) -> f64 {
    peaks(simd, lanes).reduce_max()
}

/// One lane of `vector` in all lanes. As a shuffle of bytes, it is certain to stay in the vector registers.
#[inline(always)]
pub fn broadcast<S: Simd>(vector: Vector<S>, lane: u32) -> Vector<S> {
    let bytes = u64::from_ne_bytes([0, 1, 2, 3, 4, 5, 6, 7]) + u64::from_ne_bytes([8; 8]) * u64::from(lane);
    vector.swizzle_dyn(u64x8::splat(vector.simd, bytes).to_bytes())
}

/// The polynomial with these coefficients, lowest first, as two interleaved Horner chains.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Vector<S>, pairs: [[f64; 2]; N]) -> Vector<S> {
    let square = x * x;
    let (mut even, mut odd) = (Vector::splat(x.simd, pairs[N - 1][0]), Vector::splat(x.simd, pairs[N - 1][1]));
    let mut pair = N - 1;
    while pair > 0 {
        pair -= 1;
        (even, odd) = (even.mul_add(square, pairs[pair][0]), odd.mul_add(square, pairs[pair][1]));
    }
    odd.mul_add(x, even)
}

/// e^x for x up to 709, to a relative 1e-14.
#[inline(always)]
pub fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    const TAYLOR: [[f64; 2]; 6] = [
        [1.0, 1.0],
        [1.0 / 2.0, 1.0 / 6.0],
        [1.0 / 24.0, 1.0 / 120.0],
        [1.0 / 720.0, 1.0 / 5_040.0],
        [1.0 / 40_320.0, 1.0 / 362_880.0],
        [1.0 / 3_628_800.0, 1.0 / 39_916_800.0],
    ];
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-LN_2, x);
    let result = Vector::from_bits(polynomial(rest, TAYLOR).to_bits() + (rounded.to_bits() << 52));
    x.simd_ge(EXP_CUTOFF).select(result, Vector::splat(x.simd, 0.0))
}

/// ln x for finite x, and minus infinity from the subnormal numbers down.
#[inline(always)]
pub fn ln<S: Simd>(x: Vector<S>) -> Vector<S> {
    const ATANH: [[f64; 2]; 5] = [
        [2.0, 2.0 / 3.0],
        [2.0 / 5.0, 2.0 / 7.0],
        [2.0 / 9.0, 2.0 / 11.0],
        [2.0 / 13.0, 2.0 / 15.0],
        [2.0 / 17.0, 2.0 / 19.0],
    ];
    // Split x into a power of two and a mantissa between √½ and √2.
    let biased: u64x8<S> = (x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let mantissa = Vector::from_bits(x.to_bits() + 1f64.to_bits() - (biased << 52));
    let exponent = Vector::from_bits(biased + ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let result = exponent.mul_add(LN_2, ratio * polynomial(ratio * ratio, ATANH));
    x.simd_ge(f64::MIN_POSITIVE).select(result, Vector::splat(x.simd, f64::NEG_INFINITY))
}

macro_rules! apply_to_all {
    ($function:ident, $values:ident) => {
        vectorised!(simd => {
            let (whole, rest) = $values.as_chunks_mut::<LANES>();
            for chunk in whole {
                $function(Vector::load_array_ref(simd, chunk)).store_array(chunk);
            }
            if !rest.is_empty() {
                let mut last = Lanes::default();
                last.0[..rest.len()].copy_from_slice(rest);
                rest.copy_from_slice(&$function(last.load(simd)).as_slice()[..rest.len()]);
            }
        })
    };
}

/// Replaces each value, which must not pass 709, by its exponential. Values below -300 give 0.
pub fn exp_all(values: &mut [f64]) {
    apply_to_all!(exp, values);
}

/// Replaces each finite value by its logarithm, several times faster than [`f64::ln`]. Zero gives minus infinity.
pub fn ln_all(values: &mut [f64]) {
    apply_to_all!(ln, values);
}
