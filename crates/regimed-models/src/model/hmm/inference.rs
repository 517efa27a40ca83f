//! What an HMM makes of rows: their likelihood, and the states behind them.

use std::ops::Range;

use super::Hmm;
use crate::chain::simd::LANES;
use crate::chain::{Chain, Transitions};
use crate::model::blocks::{Blocks, Chained, sum_by_state};
use crate::model::{Posteriors, Workspace};

/// Rows filtered at a time, so that their scores stay in the cache.
const ROWS_AT_ONCE: usize = 256;
/// A predicted probability below this may owe a visible part of itself to something that underflowed.
const LEAST_TRUSTED: f64 = 1e-200;

impl Hmm {
    /// ln p(`rows`).
    pub fn log_likelihood(&self, rows: &[f64], workspace: &mut Workspace) -> f64 {
        self.filter_from_start(rows, workspace).0
    }

    /// ln p(`rows`), and the log probability of each history after them.
    pub(in crate::model) fn filter_from_start<'w>(
        &self,
        rows: &[f64],
        workspace: &'w mut Workspace,
    ) -> (f64, &'w [f64]) {
        let mut belief = std::mem::take(&mut workspace.belief);
        belief.clear();
        let log_likelihood = self.filter(rows, &mut belief, workspace);
        workspace.belief = belief;
        (log_likelihood, &workspace.belief)
    }

    /// Moves `belief`, the log probability of each history, past `rows`, and returns ln p(`rows` | those before).
    /// An empty belief starts a sequence. Rows that the model cannot produce give minus infinity.
    pub fn filter(&self, rows: &[f64], belief: &mut Vec<f64>, workspace: &mut Workspace) -> f64 {
        let mut sum = 0.0;
        for rows in rows.chunks(ROWS_AT_ONCE * self.columns.len()) {
            self.score(rows, workspace);
            sum += workspace.trellis.filter(Chain::new(&self.chain, &workspace.scores).after(belief));
            if sum == f64::NEG_INFINITY {
                break;
            }
            workspace.trellis.belief().clone_into(belief);
        }
        sum
    }

    /// Sets `next` to the probability of each history one row after they had `probabilities`. Without any, that row is
    /// the first.
    pub fn predict(&self, probabilities: &[f64], next: &mut Vec<f64>) {
        next.clear();
        next.resize(self.histories(), 0.0);
        if probabilities.is_empty() {
            self.start.iter().enumerate().for_each(|(state, &p)| next[self.history_of(state)] = p);
        }
        for (history, &probability) in probabilities.iter().enumerate().filter(|&(_, &p)| p > 0.0) {
            let onward = next[self.history_after(history, 0)..].iter_mut();
            onward.zip(self.transitions(history)).for_each(|(sum, p)| *sum += probability * p);
        }
    }

    /// [`Hmm::filter`] for one row, where what `belief` leads to has been [`predicted`](Hmm::predict) already.
    pub fn update(&self, row: &[f64], predicted: &[f64], belief: &mut Vec<f64>, workspace: &mut Workspace) -> f64 {
        if predicted.iter().any(|&p| p < LEAST_TRUSTED) {
            return self.filter(row, belief, workspace);
        }
        self.score(row, workspace);
        let scores = workspace.scores.row(0);
        let peak = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if peak == f64::NEG_INFINITY {
            return peak;
        }
        let log_total = predicted.iter().zip(scores).map(|(p, score)| p * (score - peak).exp()).sum::<f64>().ln();
        belief.clear();
        belief.extend(predicted.iter().zip(scores).map(|(p, score)| p.ln() + (score - peak) - log_total));
        peak + log_total
    }

    /// Sets `states` to the probability of each, given that of each of the `histories`.
    pub fn sum_by_state(&self, histories: &[f64], states: &mut Vec<f64>) {
        states.resize(self.states(), 0.0);
        sum_by_state(histories, states);
    }

    /// P(state at each row | all `rows`), unless the model cannot produce them. There must be a row.
    pub fn posteriors<'a>(&'a self, rows: &'a [f64], workspace: &'a mut Workspace) -> Option<Posteriors<'a>> {
        Blocks::new(self, rows).posteriors(workspace)
    }

    /// The likeliest path of states, unless the model cannot produce `rows`. There must be a row.
    pub fn viterbi<'w>(&self, rows: &[f64], workspace: &'w mut Workspace) -> Option<&'w [usize]> {
        Blocks::new(self, rows).viterbi(workspace)
    }

    /// Scores each row in each history.
    fn score(&self, rows: &[f64], Workspace { scores, per_state, .. }: &mut Workspace) {
        if self.histories() == self.states() {
            return self.emission.score(rows, scores);
        }
        self.emission.score(rows, per_state);
        scores.reshape(per_state.rows(), self.histories());
        for row in 0..per_state.rows() {
            for histories in scores.row_mut(row).chunks_exact_mut(self.states()) {
                histories.copy_from_slice(per_state.row(row));
            }
        }
    }
}

impl Chained for Hmm {
    fn row_length(&self) -> usize {
        self.columns.len()
    }

    fn states(&self) -> usize {
        self.start.len()
    }

    fn vectors_per_row(&self) -> usize {
        3 * self.histories().div_ceil(LANES)
    }

    fn prepare(&self, rows: &[f64], wanted: Range<usize>, workspace: &mut Workspace) {
        self.score(&rows[wanted.start * self.columns.len()..wanted.end * self.columns.len()], workspace);
    }

    fn chain_transitions<'a>(&'a self, _prepared: &'a Transitions) -> &'a Transitions {
        &self.chain
    }
}
