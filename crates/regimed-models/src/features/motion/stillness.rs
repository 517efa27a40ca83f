//! What examples of gestures say about the rest between them.

use serde::{Deserialize, Serialize};

use super::{MOVING, column};
use crate::features::MAX_SEQUENCE_ROWS;

/// The least jitter, as a part of a column's range in the examples.
const LEAST_JITTER: f64 = 0.02;
/// The jitter of a column that never moved in the examples, which then has no say.
const IGNORED_JITTER: f64 = 1e100;

/// When a feed counts as resting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stillness {
    /// The standard deviation of each column's noise.
    pub jitter: Vec<f64>,
    /// The rows back at rest that end a movement.
    pub pause: usize,
    /// The still rows in another pose that do.
    pub settle: usize,
    /// Movement is cut after this many rows.
    pub longest: usize,
}

impl Stillness {
    /// Measures `sequences`, of which there is at least one. Each wait outlasts what happens within an example.
    pub fn of(sequences: &[&[f64]], columns: usize) -> Self {
        let jitter: Vec<f64> = (0..columns).map(|index| jitter(sequences, columns, index)).collect();
        let among_examples = |part, measure: &dyn Fn(&[&[f64]]) -> usize| {
            let measure = |values: &&[f64]| measure(&values.chunks_exact(columns).collect::<Vec<_>>()) as f64;
            quantile(sequences.iter().map(measure), part).unwrap_or(0.0) as usize
        };
        // Both rows are noisy, so they may lie further apart than one does from its pose.
        let is_near =
            |a: &[f64], b: &[f64]| !a.iter().zip(b).zip(&jitter).any(|((a, b), j)| (a - b).abs() > 1.5 * MOVING * j);
        // A visit to the first pose between two movements, as in a double tap.
        let longest_return = |rows: &[&[f64]]| {
            let runs: Vec<_> = rows.split(|row| !is_near(row, rows[0])).map(<[_]>::len).collect();
            runs.iter().skip(1).rev().skip(1).copied().max().unwrap_or(0)
        };
        // Any pose that is held. Windows of doubling length find it to within a factor of two.
        let longest_hold = |rows: &[&[f64]]| {
            let is_still = |window: &[&[f64]]| window.iter().all(|row| is_near(row, window[window.len() / 2]));
            let has_still = |&length: &usize| rows.windows(length).step_by(length.div_ceil(4)).any(is_still);
            (1..).map(|power| 1 << power).take_while(has_still).last().map_or(0, |length| (2 * length).min(rows.len()))
        };

        let (typical, most) = (among_examples(0.5, &|rows| rows.len()), among_examples(1.0, &|rows| rows.len()));
        let pause = (typical / 5).max(among_examples(0.95, &longest_return) * 5 / 4).clamp(4, MAX_SEQUENCE_ROWS / 4);
        let longest = (2 * (most + pause)).min(MAX_SEQUENCE_ROWS);
        let settle = (pause + among_examples(0.95, &longest_hold).max(pause)).min(longest);
        Self { jitter, pause, settle, longest }
    }
}

/// The noise of one column in the calmer examples.
fn jitter(sequences: &[&[f64]], columns: usize, index: usize) -> f64 {
    let each = || sequences.iter().map(move |values| column(values, columns, index).collect::<Vec<_>>());
    // Second differences remove a smooth movement. The median of their size is 1.65 times the noise.
    let noise = |values: Vec<f64>| quantile(values.array_windows().map(|[a, b, c]| (a - 2.0 * b + c).abs()), 0.5);
    let calm = quantile(each().filter_map(noise), 0.2).unwrap_or(0.0) / 1.65;
    let range = quantile(each().flatten(), 0.99).zip(quantile(each().flatten(), 0.01));
    let jitter = calm.max(range.map_or(0.0, |(high, low)| LEAST_JITTER * (high - low)));
    if jitter > 0.0 { jitter } else { IGNORED_JITTER }
}

fn quantile(values: impl Iterator<Item = f64>, part: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let rank = (values.len().checked_sub(1)? as f64 * part).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}
