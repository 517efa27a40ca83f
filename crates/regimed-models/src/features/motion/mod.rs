//! Cuts a feed of sensor rows where it comes to rest.
//!
//! Movement is distance from the resting pose, which shows a slow gesture long before its speed would. A feed that
//! stays still somewhere else, for longer than any example did, has a new resting pose.

mod gate;
mod stillness;

pub(super) use gate::{MotionGate, Movement};
pub use stillness::Stillness;

/// A value has moved when it is this many times its noise away from rest.
const MOVING: f64 = 4.0;

/// The values that one column has.
fn column(rows: &[f64], columns: usize, index: usize) -> impl Iterator<Item = f64> + Clone {
    rows.iter().skip(index).step_by(columns).copied().filter(|value| !value.is_nan())
}

/// The mean of `values`, or NaN.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}
