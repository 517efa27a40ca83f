//! The tuned numbers of learning.

// Birth

/// The belief that the candidates need together, so that no known state is still a plausible account of the rows.
pub const BIRTH_BELIEF: f64 = 0.99;
/// A column is fitted afresh if it has more likely changed than not.
pub const CHANGED_PROBABILITY: f64 = 0.5;
/// A new state's first rows were picked for being alike, so its noise is guessed so many times larger than theirs.
pub const BIRTH_NOISE_FACTOR: f64 = 3.0;
/// In the columns that did not change, a new state inherits so many of its parent's rows: enough to predict as well,
/// and few enough to be outweighed soon.
pub const INHERITED_ROWS: f64 = 30.0;

// Refit

/// No state scores more nats than this below the best on one row, so that a spike does not pick the widest.
pub const CLIP_NATS: f64 = 7.0;
/// An archive fades to so many rows, so that a state can follow a slow drift.
pub const ARCHIVE_ROWS: f64 = 500.0;
/// A smaller responsibility for a row is not worth the time to learn from.
pub const LEAST_RESPONSIBILITY: f64 = 0.01;

// Schedule

/// A refit comes so many rows after a birth, and then at doubling intervals, since a young state changes most.
pub const FIRST_REFIT_ROWS: u64 = 16;
/// The rows that stay open to the next refit when the others are archived, so that a recent step can still be split.
pub const OPEN_ROWS: usize = 128;
/// A refit waits while the candidates hold more belief than this, or the old state would absorb their rows.
pub const MOST_REFIT_NOVELTY: f64 = 0.01;
/// How long it may wait before open rows would leave the ring.
pub const REFIT_WAIT_ROWS: u64 = 48;
/// The turns of so many values give five bits of jitter, so that keys which started together do not refit together.
pub const JITTER_ROWS: u64 = 7;

// Split

/// A state may have absorbed a step once its coefficients on the last value and the slow average add up to this.
pub const SPLIT_COEFFICIENTS: f64 = 0.2;
/// Without a jump, the slow average's alone must pass this. Plain wander leans on the last value only.
pub const SPLIT_SLOW_COEFFICIENT: f64 = 0.1;
/// The rows that each level needs, so that a burst is not taken for one.
pub const LEAST_LEVEL_ROWS: usize = 24;
/// A state that has absorbed a step overstates its autocorrelation. No more than this is believed.
pub const MOST_PERSISTENCE: f64 = 0.7;
/// The two levels start so many spreads either side of the mean, about where each half of the values lies.
pub const FIRST_LEVEL_SPREADS: f64 = 0.7;
/// The rounds of Viterbi training. A real step is found at once.
pub const LEVEL_ITERATIONS: usize = 2;
/// One row favours a level by at most so many nats, so that a spike is never worth two switches.
pub const LEVEL_CLIP_NATS: f64 = 3.0;
/// Values and errors count as at most so many spreads, so that spikes decide neither the levels nor their gain.
pub const SPLIT_CLIP_SPREADS: f64 = 3.0;
/// What two levels pay for each switch between them, which is about the log of `PRIOR_LEAVE`.
pub const SWITCH_NATS: f64 = 5.0;
/// The least distance between the levels, in spreads, that anyone would see.
pub const FAINT_GAP: f64 = 1.0;
/// Wander alone makes levels of a kind, so that distance grows by so many times the autocorrelation within them.
pub const WANDER_GAP: f64 = 2.0;
/// A distance that nobody could miss, and that needs no gain in likelihood if every switch is abrupt.
pub const PLAIN_GAP: f64 = 4.0;
/// A switch is abrupt if the state misses it by this part of the distance, as it does not on a ramp.
pub const ABRUPT_SWITCH: f64 = 0.33;

// Merge and prune

/// States are duplicates if each explains the other's rows within so many nats a row, in every column.
pub const MERGE_NATS: f64 = 0.25;
/// Estimates from n rows differ by about this over n by chance, which is allowed as well.
pub const CHANCE_NATS: f64 = 2.0;
/// The nats that a squared spread between two means counts as. States that both follow the last value predict alike at
/// any level, but do not look alike.
pub const MERGE_LEVEL_NATS: f64 = 0.25;
/// The most hidden states of a key, which bounds its memory and its time for a row.
pub const MOST_STATES: usize = 12;
/// Pruning credits each state with so many rows, so that among little-used states the longest unseen goes.
pub const PRUNE_PRIOR_ROWS: f64 = 10.0;

// Hindsight

/// With the whole series in memory anyway, no state need be forgotten so soon.
pub const MOST_HINDSIGHT_STATES: usize = 48;
/// The series is relabelled in blocks of so many rows, which bounds the memory of the smoother.
pub const HINDSIGHT_BLOCK_ROWS: u64 = 16_384;
/// Each block also reads a margin on both sides, so that its edges are smoothed like any other row.
pub const HINDSIGHT_MARGIN_ROWS: u64 = 128;
/// Baum-Welch starts from states that already fit, so it stops after few rounds, or when one gains less than a nat.
pub const HINDSIGHT_ITERATIONS: usize = 6;
pub const HINDSIGHT_TOLERANCE_NATS: f64 = 1.0;
