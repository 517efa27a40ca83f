//! Finds a step that the filter missed. Its state has learned to follow the slow average, and would stay deaf for good.

use super::evidence::Evidence;
use super::hmm::{LEAVE, State, awake};
use super::predictor::SLOW;
use super::refit::{Refit, Scratch, replay};
use super::student::GAUSSIAN_SCALE;
use crate::chain::Chain;

/// A state is suspect once its coefficient on the slow average passes this.
const SUSPECT: f64 = 0.15;
/// The nats by which two plain levels must beat the state, after paying for each switch between them.
const SPLIT_GAIN: f64 = 1.0;
const SWITCH_NATS: f64 = 4.0;
/// The least squared distance between the levels, in variances. Less than that nobody would see.
const LEAST_GAP: f64 = 1.0;
/// The rows that each level needs.
const LEAST_ROWS: usize = 16;

/// One of a state's values in the column that is tried.
struct Sample {
    time: usize,
    value: f64,
    /// Under the state as it is.
    error: f64,
    high: bool,
}

impl Refit<'_> {
    /// After an expectation, splits `state` if two levels explain its rows better. The path then tells them apart.
    pub fn split(&mut self, state: usize) -> bool {
        let predictors = &self.hmm.states[state].predictors;
        let slowness = |index: usize| predictors[index].coefficients[SLOW];
        let suspects = awake(&self.hmm.columns).map(|(index, _)| index).filter(|&index| slowness(index) > SUSPECT);
        let Some(index) = suspects.max_by(|&a, &b| slowness(a).total_cmp(&slowness(b))) else { return false };
        let (predictor, floor) = (predictors[index], self.hmm.columns[index].floor());

        let mut samples = Vec::new();
        let Scratch { path, lags, .. } = &mut *self.scratch;
        replay(predictors, &self.hmm.columns, self.rows, lags, |time, column, forecast, value| {
            if column == index && path[time] == state {
                samples.push(Sample { time, value: value - predictor.mean, error: value - forecast.mean, high: false });
            }
        });
        let noise = predictor.noise / GAUSSIAN_SCALE + floor;
        let Some(levels) = fit_two_levels(&mut samples, predictor.variance.sqrt(), noise, self.scratch) else {
            return false;
        };
        let capped = |error: f64| (error * error).min(9.0 * noise) + floor;
        let one: f64 = samples.iter().map(|sample| capped(sample.error)).sum();
        let two: f64 = samples.iter().map(|sample| capped(sample.value - levels[usize::from(sample.high)])).sum();
        let (rows, switches) = (samples.len() as f64, samples.chunk_by(|a, b| a.high == b.high).count() - 1);
        let gain = 0.5 * rows * (one / two).ln() - SWITCH_NATS * switches as f64;
        let is_real = gain > SPLIT_GAIN && (levels[1] - levels[0]).powi(2) > LEAST_GAP * two / rows;
        if is_real {
            self.divide(state, index, &samples);
        }
        is_real
    }

    fn divide(&mut self, state: usize, index: usize, samples: &[Sample]) {
        // The level at which the present visit began keeps the state, and with it the regime.
        let parent = &mut self.hmm.states[state];
        let first = samples.iter().find(|sample| self.rows.start + sample.time as u64 >= parent.entered);
        let kept = first.unwrap_or(&samples[0]).high;
        parent.archive[index] = Evidence::guess(parent.predictors[index].noise);
        let mut sibling = State::new(parent.predictors.clone(), parent.last_seen);
        sibling.standing.proven = true;
        let child = self.hmm.add(sibling);

        let mut later = samples.iter().peekable();
        let mut high = samples[0].high;
        for (time, at) in self.scratch.path.iter_mut().enumerate().filter(|(_, at)| **at == state) {
            high = later.next_if(|sample| sample.time == time).map_or(high, |sample| sample.high);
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

/// Viterbi training of two sticky levels. Labels the samples, and returns the low level and the high.
fn fit_two_levels(samples: &mut [Sample], spread: f64, noise: f64, scratch: &mut Scratch) -> Option<[f64; 2]> {
    if samples.len() < 2 * LEAST_ROWS {
        return None;
    }
    let Scratch { stay: scores, transitions, trellis, .. } = scratch;
    transitions.set_probabilities(&[0.5; 2], &[1.0 - LEAVE, LEAVE, LEAVE, 1.0 - LEAVE]);
    scores.reshape(samples.len(), 2);
    let tamed = |sample: &Sample| sample.value.min(3.0 * spread).max(-3.0 * spread);
    let mut levels = [-0.7 * spread, 0.7 * spread];
    for _ in 0..3 {
        for (row, sample) in samples.iter().enumerate() {
            scores.row_mut(row).copy_from_slice(&levels.map(|level| -0.5 * (tamed(sample) - level).powi(2) / noise));
        }
        trellis.viterbi(Chain::new(transitions, scores));
        let (mut sums, mut counts) = ([0.0; 2], [0; 2]);
        for (sample, &side) in samples.iter_mut().zip(trellis.path()) {
            sample.high = side == 1;
            sums[side] += tamed(sample);
            counts[side] += 1;
        }
        if counts.iter().any(|&count| count < LEAST_ROWS) {
            return None;
        }
        levels = [0, 1].map(|side| sums[side] / counts[side] as f64);
    }
    Some(levels)
}
