//! A candidate that has won the belief becomes a state.

use super::evidence::Evidence;
use super::hmm::{Hmm, State};
use super::refit::Refit;
use regimed_models::model::Em;

/// The belief that the candidates need together.
const PROVEN: f64 = 0.99;
/// A newborn's first rows were picked for being alike, so its spread is guessed so many times wider than theirs.
const CAUTION: f64 = 3.0;
/// In the columns that did not change, a newborn inherits so many of its parent's rows.
const INHERITED_ROWS: f64 = 30.0;

impl Hmm {
    /// Whether a candidate has proved itself by the row `now`.
    #[inline]
    pub fn is_birth_due(&self, now: u64, birth_rows: u64) -> bool {
        self.candidates.belief() > PROVEN
            && self.candidates.best().is_some_and(|best| now + 1 - best.entered >= birth_rows)
    }
}

impl Refit<'_> {
    /// Turns the best candidate into a state, and lets it claim any earlier rows that suit it.
    pub fn give_birth(&mut self) {
        let Some(candidate) = self.hmm.candidates.best().cloned() else { return };
        let parent = &self.hmm.states[candidate.parent];
        let has_changed = |index: usize| candidate.trials[index].changed > 0.5;
        let mut newborn = State::new(parent.predictors.clone(), self.rows.end() - 1);
        for index in (0..self.rows.width).filter(|&index| has_changed(index)) {
            let predictor = candidate.trials[index].predictor;
            newborn.predictors[index] = predictor;
            // Halfway to the parent's: any wider, and a state that is only calmer would be taken for its twin.
            let spreads = [predictor.noise, predictor.noise.max(parent.predictors[index].noise)].map(f64::sqrt);
            newborn.archive[index] = Evidence::guess(CAUTION * spreads[0] * spreads[1]);
        }
        newborn.receive(self.hmm.candidates.clear(), candidate.entered);
        let child = self.hmm.add(newborn);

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
