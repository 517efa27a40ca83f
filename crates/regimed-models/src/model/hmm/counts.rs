//! What an HMM learns from: counts of starts and transitions, and its emission's statistics.

use super::Hmm;
use crate::chain::Grid;
use crate::model::{Prior, SufficientStats};

/// An emission takes at least this many rows at a time, to spread what each call costs.
pub const ROWS_AT_ONCE: usize = 256;

pub struct Counts {
    pub start: Vec<f64>,
    pub transitions: Vec<f64>,
    pub emission: SufficientStats,
}

impl Counts {
    pub fn empty(hmm: &Hmm) -> Self {
        let (start, transitions) = (vec![0.0; hmm.start.len()], vec![0.0; hmm.transitions.len()]);
        Self { start, transitions, emission: hmm.emission.empty_stats() }
    }

    /// The counts of sequences whose states are known. `labels` has one for each row of one sequence after another.
    /// The emission of every other state also takes each row, with the weight `blur`.
    pub fn of_labelled(hmm: &Hmm, sequences: &[&[f64]], mut labels: &[usize], blur: f64) -> Self {
        let (mut counts, columns) = (Self::empty(hmm), hmm.columns.len());
        let (mut weights, mut pending) = (Grid::default(), Pending::default());
        for rows in sequences {
            let own;
            (own, labels) = labels.split_at(rows.len() / columns);
            counts.start[own[0]] += 1.0;
            let mut history = hmm.history_of(own[0]);
            for &state in &own[1..] {
                counts.transitions[history * hmm.states() + state] += 1.0;
                history = hmm.history_after(history, state);
            }
            for (rows, own) in rows.chunks(ROWS_AT_ONCE * columns).zip(own.chunks(ROWS_AT_ONCE)) {
                weights.reshape(own.len(), hmm.states());
                for (row, &state) in own.iter().enumerate() {
                    weights.row_mut(row).fill(blur);
                    weights.row_mut(row)[state] = 1.0;
                }
                pending.add(hmm, rows, &weights, &mut counts.emission);
            }
        }
        pending.flush(hmm, &mut counts.emission);
        counts
    }

    pub fn merge(&mut self, other: &Self) {
        let own = self.start.iter_mut().chain(&mut self.transitions);
        own.zip(other.start.iter().chain(&other.transitions)).for_each(|(own, other)| *own += other);
        self.emission.merge(&other.emission);
    }

    pub fn clear(&mut self) {
        self.start.fill(0.0);
        self.transitions.fill(0.0);
        self.emission.clear();
    }
}

/// The rows of short sequences with their weights, on their way to the statistics.
#[derive(Default)]
pub struct Pending {
    rows: Vec<f64>,
    weights: Grid,
}

impl Pending {
    pub fn add(&mut self, hmm: &Hmm, rows: &[f64], weights: &Grid, stats: &mut SufficientStats) {
        let length = rows.len() / hmm.columns.len();
        if length >= ROWS_AT_ONCE {
            return hmm.emission.accumulate(rows, weights, stats);
        }
        self.rows.extend_from_slice(rows);
        self.weights.append(weights, length);
        if self.weights.rows() >= ROWS_AT_ONCE {
            self.flush(hmm, stats);
        }
    }

    pub fn flush(&mut self, hmm: &Hmm, stats: &mut SufficientStats) {
        if !self.rows.is_empty() {
            hmm.emission.accumulate(&self.rows, &self.weights, stats);
            self.rows.clear();
            self.weights.truncate(0);
        }
    }
}

impl Hmm {
    pub(super) fn maximise(&mut self, counts: &Counts, prior: &Prior) {
        let states = self.states();
        prior.transitions.maximise(&mut self.start, &counts.start);
        for (row, counts) in self.transitions.chunks_exact_mut(states).zip(counts.transitions.chunks_exact(states)) {
            prior.transitions.maximise(row, counts);
        }
        self.emission.maximise(&counts.emission, prior);
        self.refresh_chain();
    }

    pub(super) fn log_prior(&self, prior: &Prior) -> f64 {
        let rows = self.transitions.chunks_exact(self.states()).chain([&self.start[..]]);
        rows.map(|row| prior.transitions.log_density(row)).sum::<f64>() + self.emission.log_prior(prior)
    }
}
