//! The tuned numbers of the model.

// Transitions

/// The chance of leaving a state at any one row, until its stays have been counted. Regimes last hundreds of rows.
pub const PRIOR_LEAVE: f64 = 0.006;
/// With more expected entries than this, a state has more likely come twice than once.
pub const RECURRING_ENTRIES: f64 = 1.5;

// Emissions

/// The Student-t's degrees of freedom: tails that forgive a spike. The formulas in `student` are worked out for it.
pub const DEGREES_OF_FREEDOM: f64 = 7.0;
/// The prior spread of the coefficients on the last value and on the partner, either of which may explain most of a
/// value. The partner's is in spreads of the noise, since its innovation has no unit.
pub const FREE_COEFFICIENT_SPREAD: f64 = 0.8;
/// That of the coefficients on the last difference and the slow average, which would explain a faint step away.
pub const TIGHT_COEFFICIENT_SPREAD: f64 = 0.2;
/// How many rows the first guess at a spread is worth: just enough for one row to have a variance.
pub const GUESS_ROWS: f64 = 1.5;
/// How many rows the slow average covers, so that it sees drift which noise hides from the last value.
pub const SLOW_ROWS: f64 = 8.0;
/// A column drifts if the coefficient on the slow average passes this. Noise and wander lean on the last value at most.
pub const DRIFT_COEFFICIENT: f64 = 0.13;
/// A state wanders if its own past leaves less than this part of its variance unexplained. White noise leaves it all.
pub const WANDERING_NOISE: f64 = 0.8;
/// A distance beyond this is no chance: the value has jumped, or belongs to another state.
pub const OUTLIER_Z2: f64 = 11.0;
/// After so many rows the parameters are as good as known, and a forecast skips the cost of their uncertainty.
pub const MATURE_ROWS: f64 = 200.0;
/// A new partner must lead the present one by so many spreads of chance, since a change discards what was learned.
pub const PARTNER_MARGIN: f64 = 3.0;

// The resolution of a column

/// A column is scored once it has moved and has more than so many values, from which to take a first range.
pub const WARM_UP_ROWS: u64 = 12;
/// The first range is so many times that of the warm-up, which has seen little of what the column does.
pub const FIRST_RANGE_FACTOR: f64 = 2.0;
/// This part of the values at each end is left out of a range or a level, so that a spike sets neither.
pub const SPIKE_TRIM: f64 = 0.02;
/// A column's range and its drift are those of so many blocks of rows, in which more than a day of minutes fits.
pub const RANGE_BLOCKS: usize = 7;
/// Detail below this part of the range is finer than a chart, and so is neither a state nor printed.
pub const RESOLUTION: f64 = 0.025;
/// The spread that rounding stands for, in steps. Without it each repeated value would become a state.
pub const ROUNDING_SPREAD: f64 = 0.3;

// The filter

/// The belief with which a state holds a row. Only then does it learn from the row between refits, and only then does
/// its visit count. It has been seen with 1 less this.
pub const HOLDING_BELIEF: f64 = 0.9;
/// Where a yes or a no is needed and neither error costs more, the likelier is taken.
pub const EVEN_ODDS: f64 = 0.5;
/// With less belief than this, an account of the rows is ruled out.
pub const NEGLIGIBLE_BELIEF: f64 = 0.016;
/// What has not been proved in so many rows is too faint for the filter, and is left to the refit's split.
pub const MOST_CANDIDATE_AGE: u64 = 63;

// Surprise

/// When so many errors have been counted, all counts halve, so that the histogram follows the key.
pub const ERROR_MEMORY_ROWS: u16 = 16_384;
