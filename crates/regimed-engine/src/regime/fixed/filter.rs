//! One row's step of the forward filter.

use serde::{Deserialize, Serialize};

use super::scratch::FixedScratch;
use crate::regime::ring::RowSlice;
use crate::regime::step::Step;
use regimed_models::model::{Hmm, Tagger};

/// The log-likelihood of a row that the model cannot produce: that of the least probability that a float can hold.
const IMPOSSIBLE: f64 = -708.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ForwardFilter {
    /// The log probability of each history, or none before the first row.
    belief: Vec<f64>,
    /// For each state of an HMM, the last row at which it was likelier to begin than to go on.
    entered: Vec<u64>,
}

impl ForwardFilter {
    pub fn entered(&self, state: usize) -> Option<u64> {
        self.entered.get(state).copied()
    }

    pub fn step(&mut self, hmm: &Hmm, index: u64, row: &[f64], scratch: &mut FixedScratch) -> Step {
        let log_likelihood = self.advance(hmm, index, row, scratch);
        self.probabilities(&mut scratch.histories);
        hmm.sum_by_state(&scratch.histories, &mut scratch.beliefs);
        let surprise = hmm.surprise(row, &scratch.predicted, log_likelihood, &mut scratch.model);
        Step { log_likelihood, surprise, switch: None }
    }

    /// Keeps the belief through a refit, unless that added a state: the recent `rows` are then filtered again.
    pub fn catch_up(&mut self, hmm: &Hmm, rows: RowSlice, scratch: &mut FixedScratch) {
        if self.belief.len() != hmm.histories() {
            self.belief.clear();
            for (index, row) in (rows.start..).zip(rows.iter()) {
                self.advance(hmm, index, row, scratch);
            }
        }
    }

    /// Labels the last of the `recent` rows. A tagger gives no likelihood.
    pub fn tag(&mut self, tagger: &Tagger, recent: RowSlice, later: &[f64], scratch: &mut FixedScratch) -> Step {
        let needed = recent.from(recent.end().saturating_sub(1 + tagger.looks_back() as u64));
        scratch.rows.clear();
        scratch.rows.extend(needed.values.iter().chain(later));
        let beliefs = tagger.follow(&scratch.rows, needed.len() - 1, &mut self.belief, &mut scratch.model);
        beliefs.clone_into(&mut scratch.beliefs);
        Step::default()
    }

    fn advance(&mut self, hmm: &Hmm, index: u64, row: &[f64], scratch: &mut FixedScratch) -> f64 {
        self.predict(hmm, index, scratch);
        let log_likelihood = hmm.update(row, &scratch.next_histories, &mut self.belief, &mut scratch.model);
        if log_likelihood > f64::NEG_INFINITY {
            return log_likelihood;
        }
        // Start again from a uniform belief, which the row can then update if any state can emit it.
        self.belief = vec![-(hmm.histories() as f64).ln(); hmm.histories()];
        hmm.filter(row, &mut self.belief, &mut scratch.model);
        IMPOSSIBLE
    }

    fn probabilities(&self, histories: &mut Vec<f64>) {
        histories.clear();
        histories.extend(self.belief.iter().map(|belief| belief.exp()));
    }

    /// Sets the probability of each history and state before the row is seen.
    fn predict(
        &mut self,
        hmm: &Hmm,
        index: u64,
        FixedScratch { histories, next_histories, predicted, .. }: &mut FixedScratch,
    ) {
        self.probabilities(histories);
        hmm.predict(histories, next_histories);
        hmm.sum_by_state(next_histories, predicted);
        self.entered.resize(hmm.states(), index);
        for (state, (entered, &predicted)) in self.entered.iter_mut().zip(&*predicted).enumerate() {
            let own = (state..histories.len()).step_by(hmm.states());
            let stayed: f64 = own.map(|history| histories[history] * hmm.transitions(history)[state]).sum();
            if predicted >= 2.0 * stayed {
                *entered = index;
            }
        }
    }
}
