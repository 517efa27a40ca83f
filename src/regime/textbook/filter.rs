//! One row's step of the forward filter.

use serde::{Deserialize, Serialize};

use super::Scratch;
use crate::model::{Hmm, Tagger};
use crate::regime::method::Step;
use crate::regime::taught::Rows;

/// The log-likelihood of a row that the model cannot produce: that of the least probability that a float can hold.
const IMPOSSIBLE: f64 = -708.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filter {
    /// The log probability of each history, or none before the first row.
    belief: Vec<f64>,
    /// For each state of an HMM, the last row at which it was likelier to begin than to go on.
    entered: Vec<u64>,
}

impl Filter {
    pub fn entered(&self, state: usize) -> Option<u64> {
        self.entered.get(state).copied()
    }

    pub fn step(&mut self, hmm: &Hmm, index: u64, row: &[f64], scratch: &mut Scratch) -> Step {
        let log_likelihood = self.advance(hmm, index, row, scratch);
        scratch.beliefs.clear();
        scratch.beliefs.resize(hmm.states(), 0.0);
        for histories in self.belief.chunks_exact(hmm.states()) {
            scratch.beliefs.iter_mut().zip(histories).for_each(|(sum, belief)| *sum += belief.exp());
        }
        let surprise = hmm.surprise(row, &scratch.predicted, log_likelihood, &mut scratch.model);
        Step { log_likelihood, surprise, switch: None }
    }

    /// Keeps the belief through a refit, unless that added a state: the recent `rows` then say what to believe.
    pub fn catch_up(&mut self, hmm: &Hmm, rows: Rows, scratch: &mut Scratch) {
        if self.belief.len() != hmm.histories() {
            self.belief.clear();
            for (index, row) in (rows.start..).zip(rows.iter()) {
                self.advance(hmm, index, row, scratch);
            }
        }
    }

    /// Labels the last of the `recent` rows. A tagger says nothing of how likely the row is.
    pub fn tag(&mut self, tagger: &Tagger, recent: Rows, later: &[f64], scratch: &mut Scratch) -> Step {
        let needed = recent.from(recent.end().saturating_sub(1 + tagger.looks_back() as u64));
        scratch.rows.clear();
        scratch.rows.extend(needed.values.iter().chain(later));
        tagger
            .follow(&scratch.rows, needed.len() - 1, &mut self.belief, &mut scratch.model)
            .clone_into(&mut scratch.beliefs);
        Step::default()
    }

    fn advance(&mut self, hmm: &Hmm, index: u64, row: &[f64], scratch: &mut Scratch) -> f64 {
        self.predict(hmm, index, scratch);
        let log_likelihood = hmm.filter(row, &mut self.belief, &mut scratch.model);
        if log_likelihood > f64::NEG_INFINITY {
            return log_likelihood;
        }
        // Start again with no opinion, which the row can then form if any state can emit it.
        self.belief = vec![-(hmm.histories() as f64).ln(); hmm.histories()];
        hmm.filter(row, &mut self.belief, &mut scratch.model);
        IMPOSSIBLE
    }

    /// Sets the probability of each state before the row is seen.
    fn predict(&mut self, hmm: &Hmm, index: u64, Scratch { predicted, stayed, .. }: &mut Scratch) {
        let states = hmm.states();
        hmm.start().clone_into(predicted);
        stayed.clear();
        stayed.resize(states, 0.0);
        if !self.belief.is_empty() {
            predicted.fill(0.0);
        }
        for (history, belief) in self.belief.iter().enumerate() {
            let (belief, row, state) = (belief.exp(), hmm.transitions(history), history % states);
            predicted.iter_mut().zip(row).for_each(|(sum, p)| *sum += belief * p);
            stayed[state] += belief * row[state];
        }
        self.entered.resize(states, index);
        for ((entered, predicted), stayed) in self.entered.iter_mut().zip(predicted).zip(stayed) {
            if *predicted >= 2.0 * *stayed {
                *entered = index;
            }
        }
    }
}
