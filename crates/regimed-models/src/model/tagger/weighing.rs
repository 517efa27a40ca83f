//! From a tagger's weights and a sequence's features to a chain.

use std::ops::Range;

use super::{Method, Tagger};
use crate::chain::Transitions;
use crate::chain::simd::flat;
use crate::model::Workspace;
use crate::model::blocks::Chained;
use crate::model::linear::Activations;

impl Tagger {
    pub(super) fn has_transitions(&self) -> bool {
        matches!(self.method, Method::Crf | Method::Memm) && self.features.has_transitions()
    }

    pub(super) fn has_matrix_per_row(&self) -> bool {
        self.layout.edges > 1
    }

    pub(super) fn start(&self) -> &[f64] {
        &flat(&self.weights)[self.layout.start()]
    }

    pub(super) fn refresh_shared(&mut self) {
        let weights = flat(&self.weights);
        self.shared.set_log_weights(&weights[self.layout.start()], &weights[self.layout.matrix(0)]);
    }

    /// Fills the workspace's scores and, where each row has its own, its matrices and transitions.
    pub(super) fn weigh(&self, active: &Activations, workspace: &mut Workspace) {
        let Workspace { trellis, scores, matrices, transitions, .. } = workspace;
        active.score(&self.layout, &self.weights, scores);
        if self.has_matrix_per_row() {
            let states = self.labels.len();
            matrices.clear();
            matrices.resize(active.rows() * states * states, 0.0);
            for (at, exits) in matrices.chunks_exact_mut(states).enumerate() {
                self.add_exits(active, at / states, at % states, exits);
            }
            transitions.set_log_weights(self.start(), matrices);
        }
        if self.method == Method::Memm {
            // Each step is divided by the total of the exits from its label, which is thus a score of that label.
            for row in 1..active.rows() {
                let totals = trellis.exits(self.chain_transitions(transitions), row, scores.row(row));
                scores.row_mut(row - 1).iter_mut().zip(totals).for_each(|(score, total)| *score -= total);
            }
        }
    }

    /// Where the weights lie that apply to the step from label `from` into `row`.
    pub(super) fn exits(&self, active: &Activations, row: usize, from: usize) -> impl Iterator<Item = Range<usize>> {
        let (states, plain) = (self.labels.len(), self.has_transitions().then_some(&0));
        plain.into_iter().chain(active.edges(row)).map(move |&feature| {
            let first = self.layout.matrix(feature as usize).start + from * states;
            first..first + states
        })
    }

    pub(super) fn add_exits(&self, active: &Activations, row: usize, from: usize, sums: &mut [f64]) {
        self.exits(active, row, from).for_each(|exits| add(sums, &flat(&self.weights)[exits]));
    }

    /// The log weight of one path through what [`Tagger::weigh`] left, but for its start.
    pub(super) fn path_weight(&self, labels: &[usize], Workspace { scores, matrices, .. }: &Workspace) -> f64 {
        let states = self.labels.len();
        let (matrices, stride) = if self.has_matrix_per_row() {
            (&matrices[..], states * states)
        } else {
            (&flat(&self.weights)[self.layout.matrix(0)], 0)
        };
        let steps = (1..labels.len()).map(|row| matrices[row * stride + labels[row - 1] * states + labels[row]]);
        steps.sum::<f64>() + (0..scores.rows()).map(|row| scores.row(row)[labels[row]]).sum::<f64>()
    }
}

impl Chained for Tagger {
    fn row_length(&self) -> usize {
        self.columns.len()
    }

    fn states(&self) -> usize {
        self.labels.len()
    }

    fn vectors_per_row(&self) -> usize {
        // A matrix is kept as it is written, and for each direction in both arithmetics.
        let matrix_rows = if self.has_matrix_per_row() { 5 * self.labels.len() } else { 0 };
        (3 + matrix_rows) * self.layout.width() + self.features.most_active(&self.layout).div_ceil(8)
    }

    fn prepare(&self, rows: &[f64], wanted: Range<usize>, workspace: &mut Workspace) {
        let mut active = std::mem::take(&mut workspace.active);
        self.features.activate(&self.layout, rows, self.columns.len(), wanted, &mut active);
        self.weigh(&active, workspace);
        workspace.active = active;
    }

    fn chain_transitions<'a>(&'a self, prepared: &'a Transitions) -> &'a Transitions {
        if self.has_matrix_per_row() { prepared } else { &self.shared }
    }
}

pub fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
