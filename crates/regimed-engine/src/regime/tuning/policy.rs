//! The tuned numbers of the policy.

// When a visit is tested

/// A test is costly, so it runs only when the visit's length has no more than so many significant bits: at every row
/// at first, and then ever more seldom.
pub const TESTED_LENGTH_BITS: u32 = 5;
/// Brief stays within so many times `min_stay` of each other are flaps of one incident.
pub const INCIDENT_STAYS: u64 = 4;

// The contrast test

/// A stretch is at most one part in so many of the past, so that there are several to compare with.
pub const LEAST_STRETCHES: usize = 3;
/// Noise does not come so far by chance, even once in thousands of rows.
pub const CHANCE_Z2: f64 = 14.0;

// What a chart shows

/// The eye compares so many rows on each side of a change, and so does its summary.
pub const NEARBY_ROWS: u64 = 32;
/// A visible move of the level or the spread is this part of the column's range, and so many of the calmer spread.
pub const VISIBLE_FRACTION: f64 = 0.15;
pub const VISIBLE_SPREADS: f64 = 2.3;
/// A plain step is so many of the rougher side's spreads.
pub const PLAIN_SPREADS: f64 = 7.0;
/// So few rows do not show their own spread, unless they are all equal.
pub const FEW_ROWS: usize = 8;

// Shifts that the filter has let pass

/// A lasting shift is looked for at every so many rows, since the search reads the whole ring.
pub const SHIFT_INTERVAL_ROWS: u64 = 16;
/// Under so many spreads, it needs more contrast the smaller it is.
pub const CLEAR_SHIFT_SPREADS: f64 = 2.0;
/// Its contrast must also be greater by this power of the persistence, which is nothing until a column is
/// nearly a random walk.
pub const SHIFT_WANDER_POWER: i32 = 8;
/// The slope of a tooth varies by less than this part. That of a second step is all in one place.
pub const TOOTH_TOLERANCE: f64 = 0.5;

// Excursions

/// An excursion has at least so many times the calm state's variance. States of equal spread differ by a step.
pub const EXCURSION_VARIANCE: f64 = 1.5;
