//! Models that label each row from features of the rows around it: CRF, MEMM, maximum entropy and naive Bayes.
//!
//! All four are weights on the same features. They differ in how the weights are found, and in what is normalised.

mod compaction;
mod dictionary;
mod features;
mod file;
mod likelihood;
mod naive_bayes;
mod template;
#[cfg(test)]
mod tests;
mod training;
mod tuning;
mod weighing;

use serde::{Deserialize, Serialize};

use self::features::Features;
pub use self::template::Template;
pub use self::training::{Recipe, TaggerTraining};
use super::blocks::{Blocks, Chained};
use super::linear::WeightLayout;
use super::{Posteriors, Workspace};
use crate::chain::simd::{Lanes, flat};
use crate::chain::{Chain, Transitions};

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
#[derive(Clone, Debug, PartialEq)]
pub struct Tagger {
    method: Method,
    columns: Vec<String>,
    labels: Vec<String>,
    pub(super) label: Option<String>,
    features: Features,
    layout: WeightLayout,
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
        Blocks::new(self, rows).viterbi(workspace).expect("no weight is infinite")
    }

    /// P(label at each row | `rows`). There must be a row.
    pub fn posteriors<'a>(&'a self, rows: &'a [f64], workspace: &'a mut Workspace) -> Posteriors<'a> {
        Blocks::new(self, rows).posteriors(workspace).expect("no weight is infinite")
    }

    /// ln P(`labels` | `rows`). There must be a row.
    pub fn log_likelihood(&self, rows: &[f64], labels: &[usize], workspace: &mut Workspace) -> f64 {
        let are_known = labels.iter().all(|&label| label < self.labels.len());
        if are_known { self.log_likelihood_by(Blocks::new(self, rows), labels, workspace) } else { f64::NEG_INFINITY }
    }

    fn log_likelihood_by(&self, blocks: Blocks, labels: &[usize], workspace: &mut Workspace) -> f64 {
        let mut own = self.start()[labels[0]];
        let all = blocks.filter(workspace, |rows, workspace| own += self.path_weight(&labels[rows], workspace));
        own - all.expect("no weight is infinite")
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
        let transitions = self.chain_transitions(transitions);
        if self.method == Method::Memm {
            // The step into this row is normalised at the row before, which could not yet see it.
            let totals = trellis.exits(transitions, 0, scores.row(0));
            carried.iter_mut().zip(totals).for_each(|(belief, total)| *belief -= total);
        }
        trellis.smooth(Chain::new(transitions, scores).after(carried), None);
        trellis.posteriors().row(0).clone_into(belief);
        if scores.rows() > 1 {
            scores.truncate(1);
            trellis.filter(Chain::new(transitions, scores).after(carried));
        }
        trellis.belief().clone_into(carried);
        belief
    }
}
