//! One HMM for each class of sequences. The likeliest wins, unless even it fits badly.

mod candidates;
mod design;
mod selection;
mod study;
mod training;
mod validation;

use serde::{Deserialize, Serialize};

pub use self::design::{Constraints, Design, Topology};
pub use self::selection::Selection;
pub use self::study::{Examples, Study};
use super::dirichlet::check_probabilities;
use super::invalid::require;
use super::moments::column_moments;
use super::{Hmm, Invalid, Workspace};
use crate::chain::likeliest;
use crate::features::FeatureSpec;
use regimed_data::Verdict;

/// Labels whole sequences: spoken words, gestures, runs of a machine. A [`Study`] trains one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ClassifierFile", into = "ClassifierFile")]
pub struct Classifier(ClassifierFile);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassifierFile {
    features: FeatureSpec,
    /// A sequence whose [`fit`] is below this gets no label.
    least_fit: Option<f64>,
    /// Each column's variance within a state, over all classes.
    variances: Vec<f64>,
    classes: Vec<Class>,
}

/// One label with its model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    /// What a sequence of this class is called.
    pub label: String,
    /// The probability that a sequence ends in each state.
    pub end: Vec<f64>,
    /// The model of the rows.
    pub hmm: Hmm,
}

impl Classifier {
    /// How input becomes rows, and how a feed is cut into sequences.
    pub fn features(&self) -> &FeatureSpec {
        &self.0.features
    }

    /// The classes, in the order of [`Verdict::log_likelihoods`].
    pub fn classes(&self) -> &[Class] {
        &self.0.classes
    }

    /// Whether a sequence that fits no class goes without a label.
    pub fn can_reject(&self) -> bool {
        self.0.least_fit.is_some()
    }

    /// The columns of a row.
    pub fn columns(&self) -> &[String] {
        self.0.classes[0].hmm.columns()
    }

    /// Weighs `rows` under every class, all of which are equally likely beforehand.
    pub fn classify(&self, rows: &[f64], workspace: &mut Workspace) -> Verdict<'_> {
        let classes = self.classes();
        let scores: Vec<f64> = classes.iter().map(|class| class.log_likelihood(rows, workspace)).collect();
        let best = likeliest(&scores);
        let fit = fit(scores[best], rows, &self.0.variances);
        let is_known = fit.is_finite() && self.0.least_fit.is_none_or(|least| fit >= least);
        let odds: f64 = scores.iter().map(|score| (score - scores[best]).exp()).sum();
        Verdict {
            label: is_known.then_some(&classes[best].label),
            probability: if fit.is_finite() { odds.recip() } else { 0.0 },
            log_likelihoods: classes.iter().map(|class| class.label.as_str()).zip(scores).collect(),
        }
    }
}

impl Class {
    /// ln p(`rows`), with each path weighted by how usual its last state is.
    fn log_likelihood(&self, rows: &[f64], workspace: &mut Workspace) -> f64 {
        let (log_likelihood, belief) = self.hmm.filter_from_start(rows, workspace);
        let ending: f64 = belief.iter().zip(&self.end).map(|(belief, end)| belief.exp() * end).sum();
        log_likelihood + ending.ln()
    }
}

/// A sequence's log-likelihood per row, less that under a Gaussian of its own; NaN if it has no values. Steady noise is
/// likely under some state of most models, but far likelier under itself.
fn fit(log_likelihood: f64, rows: &[f64], variances: &[f64]) -> f64 {
    let (mut own, mut values) = (0.0, 0.0);
    for (moments, usual) in column_moments(variances.len(), &[rows]).iter().zip(variances) {
        // One pseudo-row keeps the variance of a short or constant sequence above zero.
        let variance = (moments.scatter()[0] + usual) / (moments.weight() + 1.0);
        own -= 0.5 * moments.weight() * (1.0 + (std::f64::consts::TAU * variance).ln());
        values += moments.weight();
    }
    if values > 0.0 { (log_likelihood - own) * variances.len() as f64 / values } else { f64::NAN }
}

impl TryFrom<ClassifierFile> for Classifier {
    type Error = Invalid;

    fn try_from(mut file: ClassifierFile) -> Result<Self, Invalid> {
        require!(!file.classes.is_empty(), "`classes` is empty");
        let columns = file.classes[0].hmm.columns().to_vec();
        for Class { label, end, hmm, .. } in &mut file.classes {
            require!(hmm.columns() == columns, "the class {label:?} has other columns than the first");
            check_probabilities(&format!("`end` of the class {label:?}"), end, hmm.histories())?;
        }
        let usable = file.variances.len() == columns.len() && file.variances.iter().all(|&each| each > 0.0);
        require!(usable, "`variances` needs {} positive numbers", columns.len());
        file.features.check(&columns).map_err(Invalid)?;
        Ok(Self(file))
    }
}

impl From<Classifier> for ClassifierFile {
    fn from(classifier: Classifier) -> Self {
        classifier.0
    }
}
