//! Cuts a feed of sensor rows where it comes to rest.
//!
//! Movement is distance from the resting pose, which shows a slow gesture long before its speed would. A feed that
//! stays still somewhere else has a new resting pose.

use serde::{Deserialize, Serialize};

use super::MAX_SEQUENCE_ROWS;

/// A value moves when it is this many times its noise away from rest.
const MOVING: f64 = 4.0;
/// A column is still when its standard deviation is under this many times its noise.
const STILL: f64 = 1.7;
/// The least jitter, as a part of a column's range in the examples.
const LEAST_JITTER: f64 = 0.01;
/// How quickly the pose and the noise follow a feed at rest.
const DRIFT: f64 = 0.05;

/// What rest looks like, as the examples suggest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stillness {
    /// The standard deviation of each column at rest, at least.
    pub jitter: Vec<f64>,
    /// The rows back at rest that end a movement. Twice as many still rows anywhere else also do.
    pub pause: usize,
    /// Movement is cut after this many rows.
    pub longest: usize,
}

impl Stillness {
    /// Measures `sequences`, of which there is at least one.
    pub fn of(sequences: &[&[f64]], columns: usize) -> Self {
        let jitter = |index: usize| {
            let each = || sequences.iter().map(move |values| column(values, columns, index).collect::<Vec<_>>());
            // Second differences remove a smooth movement. The median of their size is 1.65 times the noise.
            let noise =
                |values: Vec<f64>| quantile(values.array_windows().map(|[a, b, c]| (a - 2.0 * b + c).abs()), 0.5);
            let calm = quantile(each().filter_map(noise), 0.2).unwrap_or(0.0) / 1.65;
            let range = quantile(each().flatten(), 0.95).zip(quantile(each().flatten(), 0.05));
            let jitter = calm.max(range.map_or(0.0, |(high, low)| LEAST_JITTER * (high - low)));
            // A column that never moved in the examples has no say.
            if jitter > 0.0 { jitter } else { 1e100 }
        };
        let length = |part| quantile(sequences.iter().map(|values| (values.len() / columns) as f64), part);
        let (typical, longest) = (length(0.5).unwrap_or(0.0) as usize, length(1.0).unwrap_or(0.0) as usize);
        let pause = (typical / 5).clamp(4, MAX_SEQUENCE_ROWS / 8);
        let longest = (2 * (longest + pause)).min(MAX_SEQUENCE_ROWS);
        Self { jitter: (0..columns).map(jitter).collect(), pause, longest }
    }
}

/// The values that one column has.
fn column(rows: &[f64], columns: usize, index: usize) -> impl Iterator<Item = f64> + Clone {
    rows.iter().skip(index).step_by(columns).copied().filter(|value| !value.is_nan())
}

fn quantile(values: impl Iterator<Item = f64>, part: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let rank = (values.len().checked_sub(1)? as f64 * part).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// Where one column rests, and its variance there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Rest {
    level: f64,
    variance: f64,
}

impl Rest {
    fn noise(self, jitter: f64) -> f64 {
        self.variance.max(jitter * jitter)
    }
}

/// One feed's resting pose and its latest rows. It serialises exactly.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MotionGate {
    /// Empty until the feed has first been still.
    pose: Vec<Rest>,
    /// The rows since the feed left its pose.
    rows: Vec<f64>,
}

/// The rows of a movement, and where they lie among those that the gate held.
pub struct Movement {
    /// The rows end to end.
    pub rows: Vec<f64>,
    /// How many rows have come since its last.
    pub after: usize,
}

impl MotionGate {
    /// Takes the next row, and returns the movement that it shows to be over.
    pub fn push(&mut self, row: &[f64], stillness: &Stillness) -> Option<Movement> {
        let &Stillness { ref jitter, pause, longest } = stillness;
        if self.rows.is_empty() && !self.pose.is_empty() && !is_away(row, &self.pose, jitter) {
            for (rest, value) in self.pose.iter_mut().zip(row).filter(|(_, value)| !value.is_nan()) {
                let gap = value - rest.level;
                (rest.level, rest.variance) =
                    (rest.level + DRIFT * gap, rest.variance + DRIFT * (gap * gap - rest.variance));
            }
            return None;
        }
        self.rows.extend_from_slice(row);
        let latest = |rows: usize| self.rows.len().checked_sub(rows * row.len()).map(|first| &self.rows[first..]);
        let is_back = |rows: &[f64]| !rows.rchunks(row.len()).any(|row| is_away(row, &self.pose, jitter));
        if !self.pose.is_empty() && latest(pause).is_some_and(is_back) {
            return self.finish(stillness);
        }
        let settling = if self.pose.is_empty() && latest(pause + 1).is_none() { pause } else { 2 * pause };
        if let Some(pose) = latest(settling).and_then(|rows| self.still_pose(rows, jitter)) {
            self.pose = pose;
            return self.finish(stillness);
        }
        latest(longest).is_some().then(|| self.finish(stillness)).flatten()
    }

    /// Returns the open movement, without the rest after it, unless it is a mere knock.
    pub fn finish(&mut self, Stillness { jitter, pause, .. }: &Stillness) -> Option<Movement> {
        let mut rows = std::mem::take(&mut self.rows);
        let moves = |row: &&[f64]| self.pose.is_empty() || is_away(row, &self.pose, jitter);
        let after = rows.rchunks(jitter.len()).take_while(|row| !moves(row)).count();
        rows.truncate(rows.len() - after * jitter.len());
        (rows.chunks(jitter.len()).filter(moves).count() >= *pause).then_some(Movement { rows, after })
    }

    /// The pose of `rows`, if they are still.
    fn still_pose(&self, rows: &[f64], jitter: &[f64]) -> Option<Vec<Rest>> {
        let rest = |index: usize| {
            let values = column(rows, jitter.len(), index);
            let count = values.clone().count().max(1) as f64;
            let level = values.clone().sum::<f64>() / count;
            let variance = values.map(|value| (value - level).powi(2)).sum::<f64>() / count;
            let noise = self.pose.get(index).map_or(jitter[index].powi(2), |rest| rest.noise(jitter[index]));
            (variance < STILL * STILL * noise).then_some(Rest { level, variance })
        };
        (0..jitter.len()).map(rest).collect()
    }
}

fn is_away(row: &[f64], pose: &[Rest], jitter: &[f64]) -> bool {
    let mut columns = row.iter().zip(pose).zip(jitter);
    columns.any(|((value, rest), &jitter)| (value - rest.level).powi(2) > MOVING * MOVING * rest.noise(jitter))
}
