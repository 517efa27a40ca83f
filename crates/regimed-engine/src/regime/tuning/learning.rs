//! The tuned numbers of learning.

// Birth

/// A new state's first rows were picked for being alike, so its noise is guessed so many times larger than theirs.
pub const BIRTH_NOISE_FACTOR: f64 = 4.0;
/// In the columns that did not change, a new state inherits so many of its parent's rows: enough to predict as well,
/// and few enough to be outweighed soon.
pub const INHERITED_ROWS: f64 = 40.0;

// Refit

/// A refit comes so many rows after a birth, and then at doubling intervals, since a young state changes most.
pub const FIRST_REFIT_ROWS: u64 = 16;
/// A change may be dated back so many rows. They stay open to the next refit when older ones are archived.
pub const OPEN_ROWS: u64 = 128;
/// An archive fades to so many rows, so that a state can follow a slow drift.
pub const ARCHIVE_ROWS: f64 = 500.0;
/// The rounds of training that follow a good start, in a split and in hindsight.
pub const TRAINING_ROUNDS: usize = 2;

// Split, merge and prune

/// The rows that each level of a split or a shift needs, so that a burst is not taken for one.
pub const LEAST_LEVEL_ROWS: usize = 24;
/// A state that has absorbed a step overstates its autocorrelation. No more than this is believed.
pub const MOST_PERSISTENCE: f64 = 0.7;
/// States are duplicates if each explains the other's rows within so many nats a row, in every column.
pub const MERGE_NATS: f64 = 0.25;
/// The most hidden states of a key, which bounds its memory and its time for a row.
pub const MOST_STATES: usize = 12;

// Hindsight

/// With the whole series in memory anyway, no state need be forgotten so soon.
pub const MOST_HINDSIGHT_STATES: usize = 48;
/// The series is relabelled in blocks of so many rows, which bounds the memory of the smoother.
pub const HINDSIGHT_BLOCK_ROWS: u64 = 16_384;
