//! The tuned numbers that weigh how two regimes differ. They word a summary, and pick the columns in which a
//! visit is tested.

/// The share of the difference that a column needs to be in the record, and to be in the summary.
pub const LISTED_SHARE: f64 = 0.02;
pub const MENTIONED_SHARE: f64 = 0.1;
/// A move of so many nats a row, nearly two spreads, counts however far something else has moved.
pub const PLAIN_NATS: f64 = 1.5;
/// A sentence about more columns is not read.
pub const MOST_MENTIONED: usize = 3;
/// Above this persistence a column's spread only shows how long it has been watched, and is not compared.
pub const DRIFTING_PERSISTENCE: f64 = 0.97;
/// A column whose spread differs so many times is nearly flat on one side, and has no rhythm to compare.
pub const FLAT_RATIO: f64 = 3.0;
/// Stronger correlations count as this, since their distances grow without bound.
pub const MOST_CORRELATION: f64 = 0.95;
