//! One feed's way from rest to movement and back.

use serde::{Deserialize, Serialize};

use super::{MOVING, Stillness, column, mean};

/// Rows are still when they stray from a pose by under this many times its noise, in the mean.
const STILL: f64 = 2.0;
/// A movement needs this many rows that lie [`CLEARLY`] times the noise from rest. Less is a knock or a false start.
const KNOCK: usize = 3;
const CLEARLY: f64 = 5.0;
/// Long waits are checked this many times over their length, so that the cost of a row does not grow with them.
const CHECKS: usize = 16;

/// Where one column rests, or NaN until it has had a value, and its variance there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Rest {
    level: f64,
    variance: f64,
}

impl Rest {
    /// A feed at rest may be calmer than the examples were, but not without limit.
    fn noise(self, jitter: f64) -> f64 {
        self.variance.max(jitter * jitter / 4.0)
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

/// A stretch of a feed.
#[derive(Clone, Debug, PartialEq)]
pub struct Movement {
    /// The rows end to end.
    pub rows: Vec<f64>,
    /// How many rows have come since its last.
    pub after: usize,
}

impl MotionGate {
    /// Takes the next row, and returns the movement that it shows to be over.
    pub fn push(&mut self, row: &[f64], stillness: &Stillness) -> Option<Movement> {
        let &Stillness { ref jitter, pause, settle, longest } = stillness;
        if self.rows.is_empty() && !self.is_away(row, jitter, MOVING) {
            // The pose drifts too slowly to follow a gesture.
            for ((rest, value), &jitter) in
                self.pose.iter_mut().zip(row).zip(jitter).filter(|((_, value), _)| !value.is_nan())
            {
                rest.level = if rest.level.is_nan() { *value } else { rest.level };
                let gap = value - rest.level;
                rest.level += gap / longest as f64;
                rest.variance += ((gap * gap).min(STILL * STILL * rest.noise(jitter)) - rest.variance) / longest as f64;
            }
            return None;
        }
        self.rows.extend_from_slice(row);
        let held = self.rows.len() / row.len();
        let latest = |rows: usize| {
            let is_due = held >= rows && (held - rows).is_multiple_of(rows.div_ceil(CHECKS));
            is_due.then(|| &self.rows[(held - rows) * row.len()..])
        };
        if !latest(pause).is_some_and(|rows| self.is_back(rows, jitter)) {
            // Without a pose yet, the first stillness is the best guess at one.
            let wait = if self.pose.is_empty() { settle.min(2 * pause) } else { settle };
            match latest(wait).and_then(|rows| self.still_pose(rows, jitter)) {
                Some(pose) => self.pose = pose,
                None if held < longest => return None,
                None => {}
            }
        }
        self.finish(stillness)
    }

    /// Returns the open movement, without the rest after it, unless it is a mere knock.
    pub fn finish(&mut self, Stillness { jitter, .. }: &Stillness) -> Option<Movement> {
        let mut rows = std::mem::take(&mut self.rows);
        let after = rows.rchunks(jitter.len()).take_while(|row| !self.is_away(row, jitter, MOVING)).count();
        rows.truncate(rows.len() - after * jitter.len());
        let moving = rows.chunks(jitter.len()).filter(|row| self.is_away(row, jitter, CLEARLY)).count();
        (moving >= KNOCK).then_some(Movement { rows, after })
    }

    fn is_away(&self, row: &[f64], jitter: &[f64], factor: f64) -> bool {
        let has_moved = |((value, rest), &jitter): ((&f64, &Rest), &f64)| {
            (value - rest.level).powi(2) > factor * factor * rest.noise(jitter)
        };
        self.pose.is_empty() || row.iter().zip(&self.pose).zip(jitter).any(has_moved)
    }

    fn is_back(&self, rows: &[f64], jitter: &[f64]) -> bool {
        let strays = |(index, rest): (usize, &Rest)| {
            let squares = column(rows, jitter.len(), index).map(|value| (value - rest.level).powi(2));
            mean(squares) > STILL * STILL * rest.noise(jitter[index])
        };
        !self.is_away(&rows[rows.len() - jitter.len()..], jitter, MOVING) && !self.pose.iter().enumerate().any(strays)
    }

    /// The pose of `rows`, if they are still. So few rows may understate the noise, so it starts at the jitter.
    fn still_pose(&self, rows: &[f64], jitter: &[f64]) -> Option<Vec<Rest>> {
        let rest = |index: usize| {
            let values = column(rows, jitter.len(), index);
            let (level, usual) = (mean(values.clone()), jitter[index].powi(2));
            let variance = mean(values.map(|value| (value - level).powi(2))).max(usual);
            let known = self.pose.get(index).map_or(usual, |rest| rest.variance.max(usual));
            (variance < STILL * STILL * known).then_some(Rest { level, variance })
        };
        (0..jitter.len()).map(rest).collect()
    }
}
