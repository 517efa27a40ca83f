//! What is known about a column whatever its state: how finely it resolves, and which other column it moves with.

use serde::{Deserialize, Serialize};

/// A column is scored once it has moved and has more than so many values.
const WARM_UP_ROWS: u64 = 12;
/// Detail below this part of the recent range is invisible on a chart, and so is no regime.
const VISIBLE: f64 = 0.025;
/// This part of the values at each end is left out of the range, so that spikes do not stretch it.
const RANGE_TRIM: f64 = 0.02;
/// At each refit a wide range that has passed fades by this factor, and to at most so many times the present one.
const RANGE_FADE: f64 = 0.95;
const MOST_OLD_RANGE: f64 = 16.0;
/// The spread that rounding stands for, in steps. Without it each repeated value would become a state.
const ROUNDING_SPREAD: f64 = 0.3;
/// A rounding step that is not seen again is forgotten in about so many rows.
const STEP_ROWS: f64 = 500.0;
/// Keeps a squared distance over the floor finite, for values up to 1e100.
const LEAST_SPREAD: f64 = 1e-50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    /// The earlier column whose innovation helps to predict this one.
    pub partner: Option<usize>,
    /// The recent range of the values. It is 0 while the column is asleep.
    range: f64,
    /// The rounding step, where values come in steps.
    step: f64,
    /// The last four values, newest first.
    recent: [f64; 4],
    seen: u64,
    moved: bool,
}

impl Column {
    pub fn new(index: usize) -> Self {
        Self { partner: index.checked_sub(1), ..Self::default() }
    }

    /// A column that has never moved has no unit to measure a move by, and gives every state the same score.
    #[inline]
    pub fn is_awake(&self) -> bool {
        self.range > 0.0
    }

    /// The least difference that a chart of the recent rows would show.
    #[inline]
    pub fn visible(&self) -> f64 {
        VISIBLE * self.range
    }

    /// The variance below which differences mean nothing.
    #[inline]
    pub fn floor(&self) -> f64 {
        (ROUNDING_SPREAD * self.step).max(self.visible()).max(LEAST_SPREAD).powi(2)
    }

    /// The last value that was present, if any.
    pub fn last(&self) -> Option<f64> {
        (self.seen > 0).then_some(self.recent[0])
    }

    /// Notes a value that is present, and returns whether the column is ready to wake.
    #[inline]
    pub fn note(&mut self, value: f64) -> bool {
        if self.seen == 0 {
            self.recent = [value; 4];
        }
        // Only a brief trip away and exactly back shows a rounding step: a series that sits at 20, then at 80, has
        // none. The estimate falls faster than it rises, so it settles among the smaller trips.
        let trip = (value - self.recent[0]).abs();
        self.step = if trip == 0.0 || !self.recent[1..].contains(&value) {
            self.step * (1.0 - STEP_ROWS.recip())
        } else if self.step == 0.0 {
            trip
        } else {
            trip.clamp(0.7 * self.step, 1.2 * self.step + 0.02 * trip)
        };
        self.recent = [value, self.recent[0], self.recent[1], self.recent[2]];
        self.moved |= trip > 0.0;
        self.seen += 1;
        !self.is_awake() && self.moved && self.seen > WARM_UP_ROWS
    }

    /// Takes a first range from the `earlier` values or, if they are all equal, from the move to the value noted last.
    /// Returns their level and variance, unless all that has moved is a stray early value.
    pub fn wake(&mut self, earlier: &mut Vec<f64>) -> Option<(f64, f64)> {
        if earlier.is_empty() {
            earlier.push(self.recent[1]);
        }
        let level = median(earlier);
        let spread = trimmed_range(earlier) / 2.0;
        self.range = if spread > 0.0 { 4.0 * spread } else { (self.recent[0] - level).abs() };
        self.moved = self.is_awake();
        self.moved.then(|| (level, (spread * spread).max(self.floor())))
    }

    pub fn measure_range(&mut self, values: &mut [f64]) {
        let range = trimmed_range(values);
        if range > 0.0 {
            self.range = (RANGE_FADE * self.range).clamp(range, MOST_OLD_RANGE * range);
        }
    }
}

/// Reorders `values`, of which there must be some.
pub fn median(values: &mut [f64]) -> f64 {
    let is_even = values.len().is_multiple_of(2);
    let (lower, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if is_even { middle.midpoint(lower.iter().copied().fold(f64::MIN, f64::max)) } else { middle }
}

fn trimmed_range(values: &mut [f64]) -> f64 {
    let cut = (values.len() as f64 * RANGE_TRIM).ceil() as usize;
    if values.len() <= 2 * cut + 1 {
        return 0.0;
    }
    let (_, &mut low, rest) = values.select_nth_unstable_by(cut, f64::total_cmp);
    *rest.select_nth_unstable_by(rest.len() - 1 - cut, f64::total_cmp).1 - low
}
