//! The tuned numbers of the fixed detector.

/// How many times likelier than the announced state another must be, at low sensitivity.
pub const LOW_SENSITIVITY_ODDS: f64 = 1000.0;
/// The same at normal sensitivity under `states`, where transitions rest on few rows. A given model needs no margin,
/// since its own transitions say how sticky it is.
pub const FITTED_ODDS: f64 = 20.0;
/// The rows between refits double from the first number to the second, since a young model changes most.
pub const SHORTEST_GAP: u64 = 8;
pub const LONGEST_GAP: u64 = 128;
/// Under `states`, so many rows in a row with this surprise bring the next refit forward, as a state may be missing.
pub const SURPRISING_ROWS: u32 = 4;
pub const HIGH_SURPRISE: f64 = 3.0;
/// The most rounds of Baum-Welch in hindsight, which bounds the time of a fit that does not converge.
pub const HINDSIGHT_ITERATIONS: usize = 100;
