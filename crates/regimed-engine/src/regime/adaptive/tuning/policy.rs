//! The tuned numbers of the policy.

// When a visit is tested

/// A test is costly, so it runs only when the visit's length has no more than so many significant bits: at every row
/// at first, and then ever more seldom.
pub const TESTED_LENGTH_BITS: u32 = 5;
/// What happens within so many times `min_stay` is one incident: its flaps, and its slow recovery.
pub const INCIDENT_STAYS: u64 = 4;

// The contrast test

/// A stretch is at most one part in so many of the past, so that there are several to compare with.
pub const LEAST_STRETCHES: usize = 3;
/// How much a stretch that went the other way counts. It shows that the series swings, but noise is often one-sided.
pub const OPPOSITE_WEIGHT: f64 = 0.5;
/// Noise does not come so far by chance, even once in thousands of rows.
pub const CHANCE_Z2: f64 = 14.0;

// What a chart shows

/// The eye compares so many rows on each side of a change, and so does its summary.
pub const NEARBY_ROWS: u64 = 32;
/// A visible move of the level or the spread is this part of the column's range, and so many of the calmer spread.
pub const VISIBLE_FRACTION: f64 = 0.15;
pub const VISIBLE_SPREADS: f64 = 2.3;
/// A move of the spread counts so many times, since it shows at both edges.
pub const SPREAD_WEIGHT: f64 = 1.5;
/// A plain step is so many of the rougher side's spreads.
pub const PLAIN_SPREADS: f64 = 7.0;
/// So many equal values in a row have no spread, whatever a young state has guessed.
pub const STUCK_ROWS: usize = 8;

// Excursions

/// A state wanders if its own past leaves less than this part of its variance unexplained. White noise leaves it all.
pub const WANDERING_NOISE: f64 = 0.8;
/// An excursion has at least so many times the calm state's variance. States of equal spread differ by a step.
pub const EXCURSION_VARIANCE: f64 = 1.5;
