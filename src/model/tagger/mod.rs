//! Models that label each row from features of the rows around it: CRF, MEMM, maximum entropy and naive Bayes.
//!
//! All four are weights on the same features. They differ in how the weights are found, and in what is normalised.

mod features;
mod layout;
mod likelihood;
mod naive_bayes;
mod template;
mod training;
mod tuning;
mod written;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::features::Features;
pub(super) use self::layout::Activations;
use self::layout::Layout;
pub use self::template::Template;
pub use self::training::{Recipe, TaggerTraining};
use self::written::Written;
use super::Workspace;
use crate::chain::simd::{Lanes, flat};
use crate::chain::{Chain, Grid, Transitions, exp_all};

/// The rows that a CRF on a stream waits for once a row's features are known, since they may still change its mind.
const CRF_HINDSIGHT: usize = 2;

/// The kind of a tagger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A linear-chain conditional random field: one distribution over whole paths.
    Crf,
    /// A maximum-entropy Markov model: a distribution over each label, given the last.
    Memm,
    /// Logistic regression on each row.
    Maxent,
    /// Each row on its own, with its features taken as independent.
    NaiveBayes,
}

/// A trained tagger. [`TaggerTraining`] makes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Tagger {
    method: Method,
    columns: Vec<String>,
    labels: Vec<String>,
    pub(super) label: Option<String>,
    features: Features,
    layout: Layout,
    weights: Vec<Lanes>,
    /// The start weights and the plain transitions.
    shared: Transitions,
}

impl Tagger {
    /// The same model, with the name of the column from which it learned its states.
    pub fn trained_on(self, label: Option<String>) -> Self {
        Self { label, ..self }
    }

    /// The kind of tagger.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The columns that it observes, in its order.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The name of each state.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// Its templates, unless it reads numbers.
    pub fn templates(&self) -> Option<&[Template]> {
        if let Features::Templates { templates, .. } = &self.features { Some(templates) } else { None }
    }

    /// The number of weights that are not zero.
    pub fn parameters(&self) -> usize {
        flat(&self.weights).iter().filter(|&&weight| weight != 0.0).count()
    }

    /// How many rows before a row its features depend on.
    pub fn looks_back(&self) -> usize {
        self.features.reach().0
    }

    /// How many later rows it waits for on a stream before it labels a row.
    pub fn wait(&self) -> usize {
        self.features.reach().1 + if self.method == Method::Crf { CRF_HINDSIGHT } else { 0 }
    }

    /// The likeliest labels of a sequence. There must be a row.
    pub fn viterbi<'w>(&self, rows: &[f64], workspace: &'w mut Workspace) -> &'w [usize] {
        self.prepare(rows, 0..rows.len() / self.columns.len(), workspace);
        workspace.trellis.viterbi(self.chain(&workspace.transitions, &workspace.scores));
        workspace.trellis.path()
    }

    /// P(label at each row | `rows`). There must be a row.
    pub fn posteriors<'w>(&self, rows: &[f64], workspace: &'w mut Workspace) -> &'w Grid {
        self.prepare(rows, 0..rows.len() / self.columns.len(), workspace);
        workspace.trellis.smooth(self.chain(&workspace.transitions, &workspace.scores), None);
        workspace.trellis.posteriors()
    }

    /// ln P(`labels` | `rows`). There must be a row.
    pub fn log_likelihood(&self, rows: &[f64], labels: &[usize], workspace: &mut Workspace) -> f64 {
        if labels.iter().any(|&label| label >= self.labels.len()) {
            return f64::NEG_INFINITY;
        }
        self.prepare(rows, 0..labels.len(), workspace);
        self.path_weight(labels, workspace)
            - workspace.trellis.filter(self.chain(&workspace.transitions, &workspace.scores))
    }

    /// On a stream, the belief in each label at `row` of `recent`. That holds [`Tagger::looks_back`] rows before it and
    /// [`Tagger::wait`] after it, or fewer at the stream's ends. `carried` is empty at first, and kept between rows.
    pub fn follow<'w>(
        &self,
        recent: &[f64],
        row: usize,
        carried: &mut Vec<f64>,
        workspace: &'w mut Workspace,
    ) -> &'w [f64] {
        let end = row + 1 + self.wait() - self.features.reach().1;
        self.prepare(recent, row..end.min(recent.len() / self.columns.len()), workspace);
        let Workspace { trellis, transitions, scores, belief, .. } = workspace;
        trellis.smooth(self.chain(transitions, scores).after(carried), None);
        trellis.posteriors().row(0).clone_into(belief);
        scores.reshape(1, self.labels.len());
        trellis.filter(self.chain(transitions, scores).after(carried));
        trellis.belief().clone_into(carried);
        belief
    }

    fn has_transitions(&self) -> bool {
        matches!(self.method, Method::Crf | Method::Memm) && self.features.has_transitions()
    }

    fn has_matrix_per_row(&self) -> bool {
        self.method == Method::Memm || self.layout.edges > 1
    }

    fn refresh_shared(&mut self) {
        let weights = flat(&self.weights);
        self.shared.set_log_weights(&weights[self.layout.start()], &weights[self.layout.matrix(0)]);
    }

    fn chain<'a>(&'a self, per_row: &'a Transitions, scores: &'a Grid) -> Chain<'a> {
        Chain::new(if self.has_matrix_per_row() { per_row } else { &self.shared }, scores)
    }

    fn prepare(&self, rows: &[f64], wanted: Range<usize>, workspace: &mut Workspace) {
        let mut active = std::mem::take(&mut workspace.active);
        self.features.activate(&self.layout, rows, self.columns.len(), wanted, &mut active);
        self.weigh(&active, workspace);
        workspace.active = active;
    }

    /// Fills the workspace's scores and, where each row has its own, its matrices and transitions.
    fn weigh(&self, active: &Activations, Workspace { scores, matrices, transitions, belief, .. }: &mut Workspace) {
        active.score(&self.layout, &self.weights, scores);
        if !self.has_matrix_per_row() {
            return;
        }
        let states = self.labels.len();
        matrices.clear();
        matrices.resize(active.rows() * states * states, 0.0);
        for (row, matrix) in matrices.chunks_exact_mut(states * states).enumerate() {
            for (from, exits) in matrix.chunks_exact_mut(states).enumerate() {
                self.add_exits(active, row, from, exits);
                if self.method == Method::Memm {
                    belief.clear();
                    belief.extend(exits.iter().zip(scores.row(row)).map(|(exit, score)| exit + score));
                    let log_total = soften(belief);
                    exits.iter_mut().for_each(|exit| *exit -= log_total);
                }
            }
        }
        transitions.set_log_weights(&flat(&self.weights)[self.layout.start()], matrices);
    }

    /// Where the weights lie that apply to the step from label `from` into `row`.
    fn exits(&self, active: &Activations, row: usize, from: usize) -> impl Iterator<Item = Range<usize>> {
        let (states, plain) = (self.labels.len(), self.has_transitions().then_some(&0));
        plain.into_iter().chain(active.edges(row)).map(move |&feature| {
            let first = self.layout.matrix(feature as usize).start + from * states;
            first..first + states
        })
    }

    fn add_exits(&self, active: &Activations, row: usize, from: usize, sums: &mut [f64]) {
        self.exits(active, row, from).for_each(|exits| add(sums, &flat(&self.weights)[exits]));
    }

    /// The log weight of one path through what [`Tagger::weigh`] left.
    fn path_weight(&self, labels: &[usize], Workspace { scores, matrices, .. }: &Workspace) -> f64 {
        let (weights, states) = (flat(&self.weights), self.labels.len());
        let (matrices, stride) = if self.has_matrix_per_row() {
            (&matrices[..], states * states)
        } else {
            (&weights[self.layout.matrix(0)], 0)
        };
        let steps = (1..labels.len()).map(|row| matrices[row * stride + labels[row - 1] * states + labels[row]]);
        let rows = labels.iter().enumerate().map(|(row, &label)| scores.row(row)[label]);
        weights[self.layout.start()][labels[0]] + steps.sum::<f64>() + rows.sum::<f64>()
    }
}

fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// Turns log weights into probabilities, and returns the logarithm of their total.
fn soften(logs: &mut [f64]) -> f64 {
    let peak = logs.iter().copied().fold(f64::MIN, f64::max);
    logs.iter_mut().for_each(|log| *log -= peak);
    exp_all(logs);
    let total: f64 = logs.iter().sum();
    logs.iter_mut().for_each(|weight| *weight /= total);
    peak + total.ln()
}
