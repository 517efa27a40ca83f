//! Student's t with seven degrees of freedom: tails that forgive a spike, and a density that needs no logarithm.

use crate::regime::tuning::DEGREES_OF_FREEDOM;

/// The density at 0, which is 16 / (5π√7).
const PEAK: f64 = 0.384_991_450_832_267_3;
/// The squared scale of the t that best fits a Gaussian of variance 1.
pub const GAUSSIAN_SCALE: f64 = 0.82;

/// The density `gap` from the centre, given one over the squared scale.
#[inline]
pub fn density(gap: f64, precision: f64) -> f64 {
    PEAK * precision.sqrt() / (1.0 + gap * gap * precision * DEGREES_OF_FREEDOM.recip()).powi(4)
}

/// The weight that EM gives a value whose squared distance from the centre is `z2` squared scales.
#[inline]
pub fn weight(z2: f64) -> f64 {
    (DEGREES_OF_FREEDOM + 1.0) / (DEGREES_OF_FREEDOM + z2)
}

/// Cauchy's density, for a level about which nothing is known.
#[inline]
pub fn vague_density(gap: f64, variance: f64) -> f64 {
    variance.sqrt() / (std::f64::consts::PI * (variance + gap * gap))
}
