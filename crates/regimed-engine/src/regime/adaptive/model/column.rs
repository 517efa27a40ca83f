//! What is known about a column whatever its state: how finely it resolves, and which other column it moves with.

use serde::{Deserialize, Serialize};

use crate::regime::ring::RING_ROWS;
use crate::regime::tuning::{
    DRIFT_COEFFICIENT, FIRST_RANGE_FACTOR, RANGE_BLOCKS, RESOLUTION, ROUNDING_SPREAD, SPIKE_TRIM, WARM_UP_ROWS,
};

/// Keeps a squared distance over the floor finite, for values up to 1e100.
const LEAST_SPREAD: f64 = 1e-50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    /// The column whose innovation helps to predict this one. It has a lower `rank`.
    pub partner: Option<usize>,
    /// Orders the columns by their first values, so that their places in the row decide nothing.
    #[serde(default)]
    pub rank: Option<f32>,
    /// The usual height of a chart of the column. It is 0 until the column is scored.
    pub range: f64,
    /// The range in each of the last blocks of rows, newest first, or 0 where there has been none yet.
    #[serde(default)]
    block_ranges: [f64; RANGE_BLOCKS],
    /// The states' mean coefficient on the slow average, over the last blocks of rows.
    #[serde(default)]
    drift: f32,
    /// The rounding step, where values come in steps.
    step: f64,
    /// Until it is scored: the value from which it has not moved yet, and the number of values.
    #[serde(default)]
    resting: Option<f64>,
    seen: u64,
}

impl Column {
    /// A column that has never moved has no unit to measure a move by, and gives every state the same score.
    #[inline]
    pub fn is_scored(&self) -> bool {
        self.range > 0.0
    }

    /// The variance below which differences mean nothing.
    #[inline]
    pub fn floor(&self) -> f64 {
        (RESOLUTION * self.range).max(ROUNDING_SPREAD * self.step).max(LEAST_SPREAD).powi(2)
    }

    /// Whether its steps can be seen on a chart, as those of small counts can.
    pub fn is_coarse(&self) -> bool {
        ROUNDING_SPREAD * self.step > RESOLUTION * self.range
    }

    /// Notes a value of a column that is not scored yet, and returns whether to try `start_scoring`.
    #[inline]
    pub fn note(&mut self, value: f64) -> bool {
        self.seen += 1;
        self.seen > WARM_UP_ROWS && self.resting.replace(value) != Some(value)
    }

    /// Takes a first range from the `earlier` values or, if they are all equal, from the move to `value`. Returns their
    /// level and variance, unless nothing has moved but a stray early value.
    pub fn start_scoring(&mut self, earlier: &mut [f64], value: f64) -> Option<(f64, f64)> {
        let rank = rank(earlier, value);
        let kept = without_spikes(earlier);
        let (level, range) = (*kept.get(kept.len() / 2)?, kept[kept.len() - 1] - kept[0]);
        self.range = if range > 0.0 { FIRST_RANGE_FACTOR * range } else { (value - level).abs() };
        self.rank = self.is_scored().then_some(rank);
        self.is_scored().then(|| (level, (range / 2.0).powi(2).max(self.floor())))
    }

    /// Notes three values in a row. Only a move away and exactly back shows a rounding step: a series that sits at 20,
    /// then at 80, has none.
    #[inline]
    pub fn note_step(&mut self, [first, second, third]: [f64; 3]) {
        let step = (second - first).abs();
        if first == third && step > 0.0 && (self.step == 0.0 || step < self.step) {
            self.step = step;
        }
    }

    /// Measures the rounding step and the range in the `values` of another block of rows.
    pub fn measure(&mut self, values: &mut [f64]) {
        if values.iter().any(|&value| value != values[0]) {
            self.step = 0.0;
        }
        values.array_windows().for_each(|&three| self.note_step(three));
        // A block in which the column stood still says nothing of its range.
        if let [low, .., high] = *without_spikes(values)
            && high > low
        {
            self.block_ranges.rotate_right(1);
            self.block_ranges[0] = high - low;
            let ranges = self.block_ranges.map(|range| if range > 0.0 { range } else { self.range });
            // The widest that two blocks reach which are no neighbours, so that one incident does not stretch it.
            let pairs = (0..RANGE_BLOCKS).flat_map(|a| (a + 2..RANGE_BLOCKS).map(move |b| ranges[a].min(ranges[b])));
            self.range = pairs.fold(0.0, f64::max);
        }
    }

    /// Notes the coefficient on the slow average after a block of so many `rows`. It counts only if it lasts, since a
    /// state that has just missed a step leans on that average too.
    pub fn note_drift(&mut self, coefficient: f64, rows: usize) {
        self.drift +=
            (coefficient.clamp(-1.0, 1.0) as f32 - self.drift) * rows as f32 / (RANGE_BLOCKS * RING_ROWS) as f32;
    }

    /// Whether its level moves slowly. It then passes from state to state with nothing to see.
    pub fn drifts(&self) -> bool {
        f64::from(self.drift) > DRIFT_COEFFICIENT
    }
}

/// Where in time the `earlier` values lie furthest from `value`. Any number would do that differs from column to
/// column and has no unit.
fn rank(earlier: &[f64], value: f64) -> f32 {
    let distances = || earlier.iter().map(|earlier| (earlier - value).abs());
    let moment: f64 = (1..).zip(distances()).map(|(time, distance)| f64::from(time) * distance).sum();
    (moment / distances().sum::<f64>()) as f32
}

/// Sorts `values`, and leaves out the few at each end that may be spikes.
pub fn without_spikes(values: &mut [f64]) -> &[f64] {
    values.sort_unstable_by(f64::total_cmp);
    let cut = ((values.len() as f64 * SPIKE_TRIM).ceil() as usize).min(values.len().saturating_sub(2) / 2);
    &values[cut..values.len() - cut]
}
