//! Finds steps that the filter missed. Their state has learned to follow the series, and so hides later ones too.

use super::refit::{Refit, RefitScratch};
use crate::regime::adaptive::model::student::GAUSSIAN_SCALE;
use crate::regime::adaptive::model::{HiddenState, LAST, Predictor, SufficientStatistics, scored_columns};
use crate::regime::tuning::{LEAST_LEVEL_ROWS, MOST_PERSISTENCE, OUTLIER_Z2, PRIOR_LEAVE, TRAINING_ROUNDS, Tuning};
use regimed_models::chain::Chain;

/// One of a state's values in the column that is tried.
struct SplitPoint {
    time: usize,
    /// From the state's mean, and from its forecast.
    value: f64,
    error: f64,
    high: bool,
}

impl Refit<'_> {
    /// After an expectation, splits `state` if its rows lie on two levels. Returns the new state, to which
    /// the path then gives one level.
    pub fn split(&mut self, state: usize) -> Option<usize> {
        if !self.hmm.states[state].predictors.iter().any(Predictor::drifts) {
            return None;
        }
        let mut points = Vec::with_capacity(self.rows.len());
        let mut found = None;
        for (index, column) in scored_columns(&self.hmm.columns, &self.hmm.order) {
            let predictor = &self.hmm.states[state].predictors[index];
            let RefitScratch { replay, path, .. } = &mut *self.scratch;
            points.clear();
            replay.run(predictor, (index, column), self.rows, |time, forecast, value| {
                if path[time] == state {
                    points.push(SplitPoint {
                        time,
                        value: value - predictor.mean,
                        error: value - forecast.mean,
                        high: false,
                    });
                }
            });
            if predictor.drifts()
                && !points.is_empty()
                && has_two_levels(&mut points, predictor, column.floor(), self.tuning, self.scratch)
            {
                found = Some(index);
                break;
            }
        }
        found.map(|index| self.divide(state, index, &points))
    }

    fn divide(&mut self, state: usize, index: usize, points: &[SplitPoint]) -> usize {
        // The level at which the present visit began keeps the state, and with it the regime.
        let parent = &mut self.hmm.states[state];
        let first = points.iter().find(|point| self.rows.start + point.time as u64 >= parent.entered);
        let kept = first.unwrap_or(&points[0]).high;
        parent.archive[index] = SufficientStatistics::guess(parent.predictors[index].noise);
        let new_state = HiddenState::new(parent.predictors.clone(), parent.last_seen);
        let child = self.hmm.add(new_state);

        let mut later = points.iter().peekable();
        let mut high = points[0].high;
        for (time, at) in self.scratch.path.iter_mut().enumerate().filter(|(_, at)| **at == state) {
            high = later.next_if(|point| point.time == time).map_or(high, |point| point.high);
            *at = if high == kept { state } else { child };
        }
        self.scratch.active.push(child);
        self.follow_path();
        if let Some(start) = self.start_of_last_stay(child) {
            self.hmm.hand_over(state, child, start);
        }
        child
    }
}

/// Whether two levels explain the points better than `predictor`, after paying for their switches.
fn has_two_levels(
    points: &mut [SplitPoint],
    predictor: &Predictor,
    floor: f64,
    tuning: &Tuning,
    scratch: &mut RefitScratch,
) -> bool {
    let noise = predictor.noise / GAUSSIAN_SCALE + floor;
    // Rows that follow one another say less each about the level.
    let long_run_variance = noise / (1.0 - predictor.coefficients[LAST].clamp(0.0, MOST_PERSISTENCE)).powi(2);
    let Some(levels) = fit_levels(points, predictor.variance.sqrt(), long_run_variance, tuning, scratch) else {
        return false;
    };
    let residual = |point: &SplitPoint| point.value - levels[usize::from(point.high)];
    let (stays, length) = (points.chunk_by(|a, b| a.high == b.high).count() as f64, points.len() as f64);

    let capped = |error: f64| (error * error).min(OUTLIER_Z2 * noise) + floor;
    let one: f64 = points.iter().map(|point| capped(point.error)).sum();
    let steps = || points.iter().zip(&points[1..]).map(|(before, point)| (residual(before), residual(point)));
    let within: f64 = points.iter().map(|point| residual(point).powi(2) + floor).sum();
    let persistence = (steps().map(|(before, now)| before * now).sum::<f64>() / within).max(0.0);
    let two = steps().map(|(before, now)| capped(now - persistence * before)).sum::<f64>() + capped(points[0].error);
    let gain = 0.5 * length * (one / two).ln() + PRIOR_LEAVE.ln() * (stays - 1.0);
    gain > tuning.thresholds.split_gain && length > stays * tuning.min_stay as f64
}

/// Viterbi training of two sticky levels. Labels the points, and returns the low level and the high, unless one has too
/// few rows.
fn fit_levels(
    points: &mut [SplitPoint],
    spread: f64,
    noise: f64,
    tuning: &Tuning,
    scratch: &mut RefitScratch,
) -> Option<[f64; 2]> {
    let RefitScratch { stay: scores, transitions, trellis, .. } = scratch;
    transitions.set_probabilities(&[0.5; 2], &[1.0 - PRIOR_LEAVE, PRIOR_LEAVE, PRIOR_LEAVE, 1.0 - PRIOR_LEAVE]);
    scores.reshape(points.len(), 2);
    let (most_nats, furthest) = (-tuning.thresholds.clip.ln(), OUTLIER_Z2.sqrt() * spread);
    let mut levels = [-spread, spread];
    for _ in 0..TRAINING_ROUNDS {
        let (middle, slope) = (0.5 * (levels[0] + levels[1]), (levels[1] - levels[0]) / noise);
        for (row, point) in points.iter().enumerate() {
            scores.row_mut(row).copy_from_slice(&[0.0, ((point.value - middle) * slope).clamp(-most_nats, most_nats)]);
        }
        trellis.viterbi(Chain::new(transitions, scores));
        let (mut sums, mut counts) = ([0.0; 2], [0; 2]);
        for (point, &side) in points.iter_mut().zip(trellis.path()) {
            point.high = side == 1;
            sums[side] += point.value.min(furthest).max(-furthest);
            counts[side] += 1;
        }
        if counts.iter().any(|&count| count < LEAST_LEVEL_ROWS) {
            return None;
        }
        levels = [0, 1].map(|side| sums[side] / counts[side] as f64);
    }
    Some(levels)
}
