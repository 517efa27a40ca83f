//! Separates the swings of one regime from changes of regime.
//!
//! A queue, a load or a daily count of requests is rougher when it is high than when it is low. It so gets a calm state
//! and a wide one, and wanders between them for ever. A real change between such states begins with a jump.

use crate::regime::adaptive::model::Predictor;
use crate::regime::tuning::{EXCURSION_VARIANCE, OUTLIER_Z2};

/// Whether a column has only wandered from one of two states into the other, if its rows moved by `jump` on the way.
pub fn is_excursion([a, b]: [&Predictor; 2], jump: f64, floor: f64) -> bool {
    let (calm, wide) = if a.variance < b.variance { (a, b) } else { (b, a) };
    wide.wanders(floor)
        && wide.variance + floor > EXCURSION_VARIANCE * (calm.variance + floor)
        && jump * jump < OUTLIER_Z2 * (wide.noise.max(calm.noise) + floor)
}
