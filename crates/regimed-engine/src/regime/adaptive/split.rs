//! Finds steps that the filter missed. Their state has learned to follow the series, and would stay deaf for good.

use super::Rules;
use super::column::median;
use super::evidence::Evidence;
use super::hmm::{LEAVE, State};
use super::predictor::{LAST, Predictor, SLOW};
use super::refit::{Refit, Scratch};
use super::student::GAUSSIAN_SCALE;
use regimed_models::chain::Chain;

/// A state is suspect once its coefficients on the last value and the slow average add up to this.
const SUSPECT: f64 = 0.2;
/// What two levels pay for each switch between them.
const SWITCH_NATS: f64 = 5.0;
/// The least distance between the levels, in spreads, that anyone would see; and a distance that nobody could miss.
const FAINT_GAP: f64 = 1.0;
const PLAIN_GAP: f64 = 4.0;
/// A switch is abrupt if the state misses it by this part of the distance.
const ABRUPT: f64 = 0.33;
/// A state that has swallowed a step overstates how closely its rows follow one another. No more than this is believed.
const MOST_PERSISTENCE: f64 = 0.7;
/// The rows that each level needs.
const LEAST_ROWS: usize = 24;
/// A Gaussian's standard deviation, in median absolute deviations.
const MEDIAN_DEVIATIONS: f64 = 1.48;

/// One of a state's values in the column that is tried.
struct Point {
    time: usize,
    /// From the state's mean, and from its forecast.
    value: f64,
    error: f64,
    high: bool,
}

impl Refit<'_> {
    /// After an expectation, splits `state` if its rows lie on two levels. The path then tells them apart.
    pub fn split(&mut self, state: usize, rules: &Rules) -> bool {
        let is_suspect = |predictor: &Predictor| predictor.coefficients[LAST] + predictor.coefficients[SLOW] > SUSPECT;
        let Some(last) = self.hmm.states[state].predictors.iter().rposition(is_suspect) else { return false };
        let mut points = Vec::with_capacity(self.rows.len());
        for index in 0..=last {
            let (predictor, column) = (&self.hmm.states[state].predictors[index], &self.hmm.columns[index]);
            let Scratch { replay, path, .. } = &mut *self.scratch;
            points.clear();
            replay.run(predictor, (index, column), self.rows, |time, forecast, value| {
                if path[time] == state {
                    points.push(Point {
                        time,
                        value: value - predictor.mean,
                        error: value - forecast.mean,
                        high: false,
                    });
                }
            });
            if is_suspect(predictor) && has_two_levels(&mut points, predictor, column.floor(), rules, self.scratch) {
                self.divide(state, index, &points);
                return true;
            }
        }
        false
    }

    fn divide(&mut self, state: usize, index: usize, points: &[Point]) {
        // The level at which the present visit began keeps the state, and with it the regime.
        let parent = &mut self.hmm.states[state];
        let first = points.iter().find(|point| self.rows.start + point.time as u64 >= parent.entered);
        let kept = first.unwrap_or(&points[0]).high;
        parent.archive[index] = Evidence::guess(parent.predictors[index].noise);
        let mut sibling = State::new(parent.predictors.clone(), parent.last_seen);
        sibling.standing.proven = true;
        let child = self.hmm.add(sibling);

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
    }
}

/// Whether the points jump between levels that lie far apart, or two levels explain them better than `predictor`.
fn has_two_levels(
    points: &mut [Point],
    predictor: &Predictor,
    floor: f64,
    rules: &Rules,
    scratch: &mut Scratch,
) -> bool {
    let noise = predictor.noise / GAUSSIAN_SCALE + floor;
    let is_jump = |point: &Point| point.error.powi(2) > PLAIN_GAP.powi(2) * noise;
    let is_worth_trying = predictor.coefficients[SLOW] > SUSPECT / 2.0 || points.iter().any(is_jump);
    if points.len() < 2 * LEAST_ROWS || !is_worth_trying {
        return false;
    }
    // Rows that follow one another say less each about the level.
    let doubt = noise / (1.0 - predictor.coefficients[LAST].clamp(0.0, MOST_PERSISTENCE)).powi(2);
    let Some(levels) = fit_levels(points, predictor.variance.sqrt(), doubt, scratch) else { return false };
    let gap = levels[1] - levels[0];
    let residual = |point: &Point| point.value - levels[usize::from(point.high)];
    let mut switches = points.chunk_by(|a, b| a.high == b.high).skip(1).map(|stay| &stay[0]);
    let (count, length) = (switches.clone().count() as f64, points.len() as f64);
    if length <= (count + 1.0) * rules.min_stay as f64 {
        return false;
    }

    let capped = |error: f64| (error * error).min(9.0 * noise) + floor;
    let one: f64 = points.iter().map(|point| capped(point.error)).sum();
    let steps = || points.iter().zip(&points[1..]).map(|(before, point)| (residual(before), residual(point)));
    let within: f64 = points.iter().map(|point| residual(point).powi(2) + floor).sum();
    let persistence = (steps().map(|(before, now)| before * now).sum::<f64>() / within).max(0.0);
    let two = steps().map(|(before, now)| capped(now - persistence * before)).sum::<f64>() + capped(points[0].error);
    let gain = 0.5 * length * (one / two).ln() - SWITCH_NATS * count;
    let plain: f64 = points.iter().map(|point| capped(residual(point))).sum();
    // Wander alone makes levels of a kind, so the more there is of it, the plainer they must be.
    if gain > rules.strictness.split_gain + SWITCH_NATS * persistence
        && gap > FAINT_GAP * (1.0 + 2.0 * persistence) * (plain / length).sqrt()
    {
        return true;
    }
    switches.all(|first| is_jump(first) && first.error.abs() > ABRUPT * gap) && {
        scratch.numbers.clear();
        scratch.numbers.extend(points.iter().map(|point| residual(point).abs()));
        gap > PLAIN_GAP * MEDIAN_DEVIATIONS * median(&mut scratch.numbers)
    }
}

/// Viterbi training of two sticky levels. Labels the points, and returns the low level and the high.
fn fit_levels(points: &mut [Point], spread: f64, noise: f64, scratch: &mut Scratch) -> Option<[f64; 2]> {
    let Scratch { stay: scores, transitions, trellis, .. } = scratch;
    transitions.set_probabilities(&[0.5; 2], &[1.0 - LEAVE, LEAVE, LEAVE, 1.0 - LEAVE]);
    scores.reshape(points.len(), 2);
    let mut levels = [-0.7 * spread, 0.7 * spread];
    for _ in 0..2 {
        let (middle, slope) = (0.5 * (levels[0] + levels[1]), (levels[1] - levels[0]) / noise);
        for (row, point) in points.iter().enumerate() {
            // Capped, so that a spike is never worth two switches.
            scores.row_mut(row).copy_from_slice(&[0.0, ((point.value - middle) * slope).clamp(-3.0, 3.0)]);
        }
        trellis.viterbi(Chain::new(transitions, scores));
        let (mut sums, mut counts) = ([0.0; 2], [0; 2]);
        for (point, &side) in points.iter_mut().zip(trellis.path()) {
            point.high = side == 1;
            sums[side] += point.value.min(3.0 * spread).max(-3.0 * spread);
            counts[side] += 1;
        }
        if counts.iter().any(|&count| count < LEAST_ROWS) {
            return None;
        }
        levels = [0, 1].map(|side| sums[side] / counts[side] as f64);
    }
    Some(levels)
}
