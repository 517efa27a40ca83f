//! The models that a file can hold, behind one type.

use serde::{Deserialize, Serialize};

use super::classifier::Classifier;
use super::{Hmm, Posteriors, Tagger, Workspace};

/// Any model that a file can hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[allow(clippy::large_enum_variant, reason = "a process holds a few models")]
pub enum Model {
    /// A hidden Markov model or a plain Markov chain.
    Hmm(Hmm),
    /// A CRF, MEMM, maximum-entropy or naive Bayes model.
    Tagger(Tagger),
    /// One HMM for each class of sequences.
    Classifier(Classifier),
}

impl Model {
    /// The columns that the model observes, in its order.
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Hmm(hmm) => hmm.columns(),
            Self::Tagger(tagger) => tagger.columns(),
            Self::Classifier(classifier) => classifier.columns(),
        }
    }

    /// The states' names, or none.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Hmm(hmm) => hmm.names(),
            Self::Tagger(tagger) => tagger.labels(),
            Self::Classifier(_) => &[],
        }
    }

    /// The column from which the model learned its states, if it did.
    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Hmm(hmm) => hmm.label.as_deref(),
            Self::Tagger(tagger) => tagger.label.as_deref(),
            Self::Classifier(_) => None,
        }
    }

    /// Whether the columns hold [symbols](regimed_data::symbol), not quantities.
    pub fn reads_symbols(&self) -> bool {
        match self {
            Self::Hmm(hmm) => hmm.reads_symbols(),
            Self::Tagger(tagger) => tagger.templates().is_some(),
            Self::Classifier(_) => false,
        }
    }

    /// The likeliest state of each of one or more `rows`, unless the model cannot produce them or is a classifier.
    pub fn viterbi<'w>(&self, rows: &[f64], workspace: &'w mut Workspace) -> Option<&'w [usize]> {
        match self {
            Self::Hmm(hmm) => hmm.viterbi(rows, workspace),
            Self::Tagger(tagger) => Some(tagger.viterbi(rows, workspace)),
            Self::Classifier(_) => None,
        }
    }

    /// P(state at each row | all `rows`), wherever [`Model::viterbi`] gives a path.
    pub fn posteriors<'a>(&'a self, rows: &'a [f64], workspace: &'a mut Workspace) -> Option<Posteriors<'a>> {
        match self {
            Self::Hmm(hmm) => hmm.posteriors(rows, workspace),
            Self::Tagger(tagger) => Some(tagger.posteriors(rows, workspace)),
            Self::Classifier(_) => None,
        }
    }
}
