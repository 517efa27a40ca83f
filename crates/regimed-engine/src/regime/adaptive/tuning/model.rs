//! The tuned numbers of the model.

// Transitions

/// The chance of leaving a state at any one row, until its stays have been counted. Regimes last hundreds of rows.
pub const PRIOR_LEAVE: f64 = 0.005;
/// However brief its stays have been, a state is no likelier to be left than kept.
pub const MOST_LEAVE: f64 = 0.5;

// Emissions

/// The Student-t's degrees of freedom: tails that forgive a spike. The formulas in `student` are worked out for it.
pub const DEGREES_OF_FREEDOM: f64 = 7.0;
/// The prior spread of the coefficients on the last value, the last difference, the slow average and the partner.
/// The slow average's is tight, or it would explain a faint step away. The partner's is in spreads of the noise, since
/// its innovation has no unit.
pub const COEFFICIENT_SPREAD: [f64; 4] = [0.8, 0.25, 0.2, 0.7];
/// How many rows the first guess at a spread is worth: just enough for one row to have a variance.
pub const GUESS_ROWS: f64 = 1.5;
/// How many rows the slow average covers, so that it sees wander which noise hides from the last value.
pub const SLOW_ROWS: f64 = 8.0;
/// A value this far from both the forecast and the state's mean belongs to another state, and stays out of the lags.
pub const OUTLIER_Z2: f64 = 10.0;
/// A partner's jump predicts no more than one of so many spreads, so that a spike stays in its own column.
pub const MOST_INNOVATION: f64 = 5.0;
/// After so many rows the parameters are as good as known, and a forecast skips the cost of their uncertainty.
pub const MATURE_ROWS: f64 = 200.0;
/// Lags far from any seen before widen a forecast at most so many times, or a young state would fit anything.
pub const MOST_LEVERAGE: f64 = 10.0;
/// A new partner must lead the present one by so many spreads of chance, since a change discards what was learned.
pub const PARTNER_MARGIN: f64 = 3.0;

// The resolution of a column

/// A column is scored once it has moved and has more than so many values, from which to take a first range.
pub const WARM_UP_ROWS: u64 = 12;
/// The first range is so many times that of the warm-up, which has seen little of what the column does.
pub const FIRST_RANGE_FACTOR: f64 = 2.0;
/// Detail below this part of the recent range is invisible on a chart, and so is no regime.
pub const VISIBLE_FRACTION: f64 = 0.025;
/// This part of the values at each end is left out of the range, so that spikes do not stretch it.
pub const RANGE_TRIM: f64 = 0.02;
/// At each refit a wide range that has passed fades by this factor, so that fine detail counts again only slowly.
pub const RANGE_DECAY: f64 = 0.95;
/// An old range is at most so many times the present one, so that one huge incident does not hide all later ones.
pub const MOST_OLD_RANGE: f64 = 16.0;
/// The spread that rounding stands for, in steps. Without it each repeated value would become a state.
pub const ROUNDING_SPREAD: f64 = 0.3;
/// A rounding step that is not seen again is forgotten in about so many rows, since it may have been a coincidence.
pub const ROUNDING_MEMORY_ROWS: f64 = 500.0;
/// The estimate of that step falls by at most the first factor and rises by at most the second. It falls faster, so
/// that it settles among the smaller moves.
pub const ROUNDING_FALL: f64 = 0.7;
pub const ROUNDING_RISE: f64 = 1.2;
/// It may also rise by this part of the move, so that it recovers from nearly 0.
pub const ROUNDING_RECOVERY: f64 = 0.02;

// The filter

/// A state learns from a row between refits only with this belief, so that it does not absorb another state's rows.
/// It counts as seen with 1 less this.
pub const LEARNING_BELIEF: f64 = 0.9;
/// The level of a new candidate is unknown: its prior's squared scale is so many times the variance of its parent.
pub const NEW_LEVEL_VARIANCE: f64 = 9.0;
/// How many columns a new state is expected to change, beforehand. Most incidents touch few of many.
pub const CHANGED_COLUMNS: f64 = 0.75;
/// Until a candidate has so many rows it cannot separate a spike from its own spread, and weighs all rows alike.
pub const UNWEIGHTED_ROWS: f64 = 6.0;
/// A candidate that has fallen to this part of a new one's prior is dropped, which keeps a quiet key cheap.
pub const LEAST_CANDIDATE_BELIEF: f64 = 0.02;
/// What has not been proved in so many rows is too faint for the filter, and is left to the refit's split.
pub const MOST_CANDIDATE_AGE: u64 = 63;

// Surprise

/// When so many errors have been counted, all counts halve, so that the histogram follows the key.
pub const ERROR_MEMORY_ROWS: u16 = 16_384;
/// With more belief in the candidates a new state is under way, and its errors say nothing about the old one's tail.
pub const MOST_COUNTED_NOVELTY: f64 = 0.5;
