//! What is known about a column whatever its state: how finely it resolves, and which other column it moves with.

use serde::{Deserialize, Serialize};

use crate::regime::adaptive::tuning::{
    FIRST_RANGE_FACTOR, MOST_OLD_RANGE, RANGE_DECAY, RANGE_TRIM, ROUNDING_FALL, ROUNDING_MEMORY_ROWS,
    ROUNDING_RECOVERY, ROUNDING_RISE, ROUNDING_SPREAD, VISIBLE_FRACTION, WARM_UP_ROWS,
};

/// Keeps a squared distance over the floor finite, for values up to 1e100.
const LEAST_SPREAD: f64 = 1e-50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    /// The earlier column whose innovation helps to predict this one.
    pub partner: Option<usize>,
    /// The recent range of the values. It is 0 until the column is scored.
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
    pub fn is_scored(&self) -> bool {
        self.range > 0.0
    }

    /// The least difference that a chart of the recent rows would show.
    #[inline]
    pub fn visible(&self) -> f64 {
        VISIBLE_FRACTION * self.range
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

    /// Notes a value that is present, and returns whether the column is ready for `start_scoring`.
    #[inline]
    pub fn note(&mut self, value: f64) -> bool {
        if self.seen == 0 {
            self.recent = [value; 4];
        }
        // Only a brief move away and exactly back shows a rounding step: a series that sits at 20, then at 80, has
        // none.
        let distance = (value - self.recent[0]).abs();
        self.step = if distance == 0.0 || !self.recent[1..].contains(&value) {
            self.step * (1.0 - ROUNDING_MEMORY_ROWS.recip())
        } else if self.step == 0.0 {
            distance
        } else {
            distance.clamp(ROUNDING_FALL * self.step, ROUNDING_RISE * self.step + ROUNDING_RECOVERY * distance)
        };
        self.recent = [value, self.recent[0], self.recent[1], self.recent[2]];
        self.moved |= distance > 0.0;
        self.seen += 1;
        !self.is_scored() && self.moved && self.seen > WARM_UP_ROWS
    }

    /// Takes a first range from the `earlier` values or, if they are all equal, from the move to the value noted last.
    /// Returns their level and variance, unless all that has moved is a stray early value.
    pub fn start_scoring(&mut self, earlier: &mut Vec<f64>) -> Option<(f64, f64)> {
        if earlier.is_empty() {
            earlier.push(self.recent[1]);
        }
        let level = median(earlier);
        let spread = trimmed_range(earlier) / 2.0;
        self.range = if spread > 0.0 { 2.0 * FIRST_RANGE_FACTOR * spread } else { (self.recent[0] - level).abs() };
        self.moved = self.is_scored();
        self.moved.then(|| (level, (spread * spread).max(self.floor())))
    }

    pub fn measure_range(&mut self, values: &mut [f64]) {
        let range = trimmed_range(values);
        if range > 0.0 {
            self.range = (RANGE_DECAY * self.range).clamp(range, MOST_OLD_RANGE * range);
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
