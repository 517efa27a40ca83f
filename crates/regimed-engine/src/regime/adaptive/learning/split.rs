//! Finds steps that the filter missed. Their state has learned to follow the series, and so hides later ones too.

use super::refit::{Refit, RefitScratch};
use crate::regime::adaptive::model::student::GAUSSIAN_SCALE;
use crate::regime::adaptive::model::{HiddenState, LAST, Predictor, SLOW, SufficientStatistics, median};
use crate::regime::adaptive::tuning::{
    ABRUPT_SWITCH, FAINT_GAP, FIRST_LEVEL_SPREADS, LEAST_LEVEL_ROWS, LEVEL_CLIP_NATS, LEVEL_ITERATIONS,
    MOST_PERSISTENCE, PLAIN_GAP, PRIOR_LEAVE, SPLIT_CLIP_SPREADS, SPLIT_COEFFICIENTS, SPLIT_SLOW_COEFFICIENT,
    SWITCH_NATS, Tuning, WANDER_GAP,
};
use regimed_models::chain::Chain;

/// A Gaussian's standard deviation, in median absolute deviations.
const MEDIAN_DEVIATIONS: f64 = 1.48;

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
    pub fn split(&mut self, state: usize, tuning: &Tuning) -> Option<usize> {
        let is_suspect =
            |predictor: &Predictor| predictor.coefficients[LAST] + predictor.coefficients[SLOW] > SPLIT_COEFFICIENTS;
        let last = self.hmm.states[state].predictors.iter().rposition(is_suspect)?;
        let mut points = Vec::with_capacity(self.rows.len());
        for index in 0..=last {
            let (predictor, column) = (&self.hmm.states[state].predictors[index], &self.hmm.columns[index]);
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
            if is_suspect(predictor) && has_two_levels(&mut points, predictor, column.floor(), tuning, self.scratch) {
                return Some(self.divide(state, index, &points));
            }
        }
        None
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
            let parent = &mut self.hmm.states[state];
            parent.entered_belief = 0.0;
            let belief = std::mem::take(&mut parent.belief);
            self.hmm.states[child].receive(belief, start);
        }
        child
    }
}

/// Whether the points jump between levels that lie far apart, or two levels explain them better than `predictor`.
fn has_two_levels(
    points: &mut [SplitPoint],
    predictor: &Predictor,
    floor: f64,
    tuning: &Tuning,
    scratch: &mut RefitScratch,
) -> bool {
    let noise = predictor.noise / GAUSSIAN_SCALE + floor;
    let is_jump = |point: &SplitPoint| point.error.powi(2) > PLAIN_GAP.powi(2) * noise;
    let is_worth_trying = predictor.coefficients[SLOW] > SPLIT_SLOW_COEFFICIENT || points.iter().any(is_jump);
    if points.len() < 2 * LEAST_LEVEL_ROWS || !is_worth_trying {
        return false;
    }
    // Rows that follow one another say less each about the level.
    let long_run_variance = noise / (1.0 - predictor.coefficients[LAST].clamp(0.0, MOST_PERSISTENCE)).powi(2);
    let Some(levels) = fit_levels(points, predictor.variance.sqrt(), long_run_variance, scratch) else { return false };
    let gap = levels[1] - levels[0];
    let residual = |point: &SplitPoint| point.value - levels[usize::from(point.high)];
    let mut switches = points.chunk_by(|a, b| a.high == b.high).skip(1).map(|stay| &stay[0]);
    let (count, length) = (switches.clone().count() as f64, points.len() as f64);
    if length <= (count + 1.0) * tuning.min_stay as f64 {
        return false;
    }

    let capped = |error: f64| (error * error).min(SPLIT_CLIP_SPREADS * SPLIT_CLIP_SPREADS * noise) + floor;
    let one: f64 = points.iter().map(|point| capped(point.error)).sum();
    let steps = || points.iter().zip(&points[1..]).map(|(before, point)| (residual(before), residual(point)));
    let within: f64 = points.iter().map(|point| residual(point).powi(2) + floor).sum();
    let persistence = (steps().map(|(before, now)| before * now).sum::<f64>() / within).max(0.0);
    let two = steps().map(|(before, now)| capped(now - persistence * before)).sum::<f64>() + capped(points[0].error);
    let gain = 0.5 * length * (one / two).ln() - SWITCH_NATS * count;
    let plain: f64 = points.iter().map(|point| capped(residual(point))).sum();
    // Wander alone makes levels of a kind, so the more there is of it, the plainer they must be.
    if gain > tuning.thresholds.split_gain + SWITCH_NATS * persistence
        && gap > FAINT_GAP * (1.0 + WANDER_GAP * persistence) * (plain / length).sqrt()
    {
        return true;
    }
    switches.all(|first| is_jump(first) && first.error.abs() > ABRUPT_SWITCH * gap) && {
        scratch.numbers.clear();
        scratch.numbers.extend(points.iter().map(|point| residual(point).abs()));
        gap > PLAIN_GAP * MEDIAN_DEVIATIONS * median(&mut scratch.numbers)
    }
}

/// Viterbi training of two sticky levels. Labels the points, and returns the low level and the high.
fn fit_levels(points: &mut [SplitPoint], spread: f64, noise: f64, scratch: &mut RefitScratch) -> Option<[f64; 2]> {
    let RefitScratch { stay: scores, transitions, trellis, .. } = scratch;
    transitions.set_probabilities(&[0.5; 2], &[1.0 - PRIOR_LEAVE, PRIOR_LEAVE, PRIOR_LEAVE, 1.0 - PRIOR_LEAVE]);
    scores.reshape(points.len(), 2);
    let mut levels = [-FIRST_LEVEL_SPREADS * spread, FIRST_LEVEL_SPREADS * spread];
    for _ in 0..LEVEL_ITERATIONS {
        let (middle, slope) = (0.5 * (levels[0] + levels[1]), (levels[1] - levels[0]) / noise);
        for (row, point) in points.iter().enumerate() {
            scores
                .row_mut(row)
                .copy_from_slice(&[0.0, ((point.value - middle) * slope).clamp(-LEVEL_CLIP_NATS, LEVEL_CLIP_NATS)]);
        }
        trellis.viterbi(Chain::new(transitions, scores));
        let (mut sums, mut counts) = ([0.0; 2], [0; 2]);
        for (point, &side) in points.iter_mut().zip(trellis.path()) {
            point.high = side == 1;
            sums[side] += point.value.min(SPLIT_CLIP_SPREADS * spread).max(-SPLIT_CLIP_SPREADS * spread);
            counts[side] += 1;
        }
        if counts.iter().any(|&count| count < LEAST_LEVEL_ROWS) {
            return None;
        }
        levels = [0, 1].map(|side| sums[side] / counts[side] as f64);
    }
    Some(levels)
}
