//! A candidate that has won the belief becomes a state, and so does the far side of a step that no state fits.

use super::refit::Refit;
use crate::regime::adaptive::model::{AdaptiveHmm, Candidate, CandidateColumn, HiddenState, SufficientStatistics};
use crate::regime::tuning::{BIRTH_NOISE_FACTOR, EVEN_ODDS, INHERITED_ROWS, NEGLIGIBLE_BELIEF};
use regimed_models::model::Em;

/// The candidate that has proved itself by the row `now`, if any.
#[inline]
pub fn proven_candidate(hmm: &AdaptiveHmm, now: u64, birth_rows: u64) -> Option<Candidate> {
    if hmm.candidates.belief() <= 1.0 - NEGLIGIBLE_BELIEF {
        return None;
    }
    hmm.candidates.best().filter(|best| now + 1 - best.entered >= birth_rows).cloned()
}

/// A candidate that is `parent` with one column moved to `level` from the row `entered` on.
pub fn shifted_candidate(hmm: &AdaptiveHmm, parent: usize, column: usize, level: f64, entered: u64) -> Candidate {
    let unchanged = |&predictor| CandidateColumn { predictor, changed: 0.0 };
    let mut columns: Vec<_> = hmm.states[parent].predictors.iter().map(unchanged).collect();
    let predictor = columns[column].predictor.shifted_to(level, hmm.columns[column].floor());
    columns[column] = CandidateColumn { predictor, changed: 1.0 };
    Candidate { columns, parent, belief: 0.0, entered }
}

impl Refit<'_> {
    /// Turns a candidate into a state with all the candidates' belief, and lets it claim any earlier rows that suit it.
    /// Returns its index.
    pub fn add_state(&mut self, candidate: &Candidate) -> usize {
        let parent = &self.hmm.states[candidate.parent];
        // A column is fitted afresh if it has more likely changed than not.
        let has_changed = |index: usize| candidate.columns[index].changed > EVEN_ODDS;
        let mut new_state = HiddenState::new(parent.predictors.clone(), self.rows.end() - 1);
        for index in (0..self.rows.width).filter(|&index| has_changed(index)) {
            let predictor = candidate.columns[index].predictor;
            new_state.predictors[index] = predictor;
            new_state.archive[index] = SufficientStatistics::guess(BIRTH_NOISE_FACTOR * predictor.noise);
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
        // A candidate may have begun with rows that the refit has given back to another state.
        let start = self.start_of_last_stay(child).unwrap_or(0);
        self.hmm.states[child].entered = start.max(candidate.entered);
        child
    }
}
