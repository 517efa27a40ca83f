//! A candidate that has won the belief becomes a state.

use super::refit::Refit;
use crate::regime::adaptive::model::{AdaptiveHmm, HiddenState, SufficientStatistics};
use crate::regime::adaptive::tuning::{BIRTH_BELIEF, BIRTH_NOISE_FACTOR, CHANGED_PROBABILITY, INHERITED_ROWS};
use regimed_models::model::Em;

/// Whether a candidate has proved itself by the row `now`.
#[inline]
pub fn is_birth_due(hmm: &AdaptiveHmm, now: u64, birth_rows: u64) -> bool {
    hmm.candidates.belief() > BIRTH_BELIEF
        && hmm.candidates.best().is_some_and(|best| now + 1 - best.entered >= birth_rows)
}

impl Refit<'_> {
    /// Turns the best candidate into a state, and lets it claim any earlier rows that suit it.
    pub fn add_state(&mut self) {
        let Some(candidate) = self.hmm.candidates.best().cloned() else { return };
        let parent = &self.hmm.states[candidate.parent];
        let has_changed = |index: usize| candidate.columns[index].changed > CHANGED_PROBABILITY;
        let mut new_state = HiddenState::new(parent.predictors.clone(), self.rows.end() - 1);
        for index in (0..self.rows.width).filter(|&index| has_changed(index)) {
            let predictor = candidate.columns[index].predictor;
            new_state.predictors[index] = predictor;
            // Halfway to the parent's: any wider, and a state that is only calmer would be merged with it.
            let spreads = [predictor.noise, predictor.noise.max(parent.predictors[index].noise)].map(f64::sqrt);
            new_state.archive[index] = SufficientStatistics::guess(BIRTH_NOISE_FACTOR * spreads[0] * spreads[1]);
        }
        new_state.receive(self.hmm.candidates.clear(), candidate.entered);
        let child = self.hmm.add(new_state);

        self.expect();
        self.scratch.path[candidate.entered.saturating_sub(self.rows.start) as usize..].fill(child);
        self.follow_path();
        self.maximise();
        for index in (0..self.rows.width).filter(|&index| !has_changed(index)) {
            let mut inherited = self.scratch.totals[candidate.parent][index].clone();
            inherited.limit(INHERITED_ROWS);
            self.hmm.states[child].archive[index] = inherited;
            self.hmm.states[child].predictors[index] = self.hmm.states[candidate.parent].predictors[index];
        }
        self.improve(1, 0.0);
        if let Some(start) = self.start_of_last_stay(child) {
            self.hmm.states[child].entered = start;
        }
    }
}
