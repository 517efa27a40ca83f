//! The tuned numbers of the policy.

// When a visit is tested

/// The belief that a state needs before its visit counts, so that an undecided filter announces nothing.
pub const VISIT_BELIEF: f64 = 0.9;
/// The most belief that the other states of the current regime may keep, for the same reason.
pub const MOST_REMAINING_BELIEF: f64 = 0.01;
/// A secondary state that has not stood out after so many rows is part of its regime, and is tested no more.
pub const SETTLED_ROWS: u64 = 128;
/// A test is costly, so after a failure the visit must grow by one part in so many before the next.
pub const RETEST_GROWTH_DIVISOR: u64 = 5;
/// Each refit divides that wait by this, so that one long visit does not hide all later ones.
pub const RETEST_DECAY_DIVISOR: u64 = 2;
/// After so many times `min_stay` a return to a known regime is announced even if it does not stand out, so that a
/// wrong label does not last.
pub const LONGEST_WAIT_STAYS: u64 = 2;
/// A stay under `min_stay` over this is brief. A state that flickers must outlast it, and the end of an incident so
/// brief is not tested, since it has too few rows to stand out from.
pub const BRIEF_STAY_DIVISOR: u64 = 2;

// The contrast test

/// A stretch is at most one part in so many of the past, so that there are several to compare with.
pub const LEAST_STRETCHES: usize = 3;
/// Beyond so many rows a longer run proves no more: slow drift would otherwise pass in the end.
pub const LONGEST_STRETCH: usize = 64;
/// A run's level leaves out one part in so many of its values at each end, so that spikes do not set it.
pub const RUN_TRIM_DIVISOR: usize = 4;
/// One row counts as at most so many times as far out as the run, so that a spike does not hide a later step.
pub const SPIKE_CLIP: f64 = 1.5;
/// How much a stretch that went the other way counts. It shows that the series swings, but noise is often one-sided.
pub const OPPOSITE_WEIGHT: f64 = 0.5;
/// A step is measured between so many rows on each side, which are too few for a cycle to move far.
pub const STEP_ROWS: usize = 4;
/// A shorter past has not shown what steps it takes.
pub const LEAST_STEP_PAST: usize = 64;

// Grouping

/// So many brief visits among the recent rows make a state one that flickers. Fewer may be separate incidents.
pub const FLICKER_VISITS: usize = 3;
/// Visits further apart than so many times `min_stay` are separate incidents, however brief.
pub const FLICKER_GAP: u64 = 4;
/// A state is transient, as a ramp is, once so many stays running only led from one regime to another. One may be
/// chance.
pub const TRANSIENT_STAYS: u8 = 2;

// Excursions and lulls

/// An excursion needs so many times the contrast of a new regime, since the rows that are kept hold only a few others.
pub const EXCURSION_CONTRAST: f64 = 2.0;
/// With fewer expected entries a state has come only once, and may be an incident.
pub const RECURRING_ENTRIES: f64 = 1.5;
/// How far an excursion's level lies from the calm state's, in the sum of their spreads. Any nearer, and only the
/// spread has changed. Any further, and the values of the two states do not meet.
pub const LEAST_EXCURSION_GAP: f64 = 0.4;
pub const MOST_EXCURSION_GAP: f64 = 2.2;
/// An excursion has at least so many times the calm state's spread. States of equal spread differ by a step.
pub const EXCURSION_SPREAD: f64 = 1.3;
/// A state wanders if its own past leaves less than this part of its variance unexplained. White noise leaves it all.
pub const WANDERING_NOISE: f64 = 0.9;
/// A visit begins with a jump if so many rows on each side of its start are clear of each other by so many times the
/// noise. Wander does not do that.
pub const JUMP_ROWS: u64 = 3;
pub const JUMP_SPREADS: f64 = 3.5;
/// A lull lies within so many of a regime's spreads from its level, where the regime's own rows often stay.
pub const LULL_SPREADS: f64 = 1.5;
/// A lull has at most this part of the regime's variance, which is why a few chance rows can favour it.
pub const LULL_VARIANCE: f64 = 0.5;

// The profiles that explain a change

/// The level of a state that drifts is read from at most so many rows next to the change, since its mean is stale.
pub const NEARBY_ROWS: u64 = 32;
/// Those rows give the level only if it is further from the mean than chance: by so many squared standard errors for a
/// state that drifts, and by so many variances for any other.
pub const DRIFTING_LEVEL_Z2: f64 = 9.0;
pub const STEADY_LEVEL_Z2: f64 = 4.0;
/// So many equal values in a row have no spread, whatever a young state has guessed.
pub const STUCK_ROWS: usize = 8;
