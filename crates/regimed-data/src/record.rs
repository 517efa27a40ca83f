use super::{Change, Key, Reading, Time, Verdict};
use crate::alert::{Alert, Severity};

/// One thing said about one series, borrowed from the engine that says it.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The stream's name.
    pub stream: &'a str,
    /// The series.
    pub key: &'a Key,
    /// The time of the series' first observation.
    pub born: Option<Time>,
    /// The time of this observation.
    pub time: Option<Time>,
    /// How many observations of the series came before.
    pub index: u64,
    /// The series' columns.
    pub columns: &'a [String],
    /// This observation's value in each column, NaN where missing. Plots use it; it is not published.
    pub values: &'a [f64],
    /// What is said.
    pub body: Body<'a>,
}

/// The part of a record that depends on its type.
#[derive(Clone, Copy, Debug)]
pub enum Body<'a> {
    /// The regime of an observation. Every observation gets one.
    State {
        /// What the detector said.
        reading: &'a Reading,
        /// The regime's name, where the model has names.
        name: Option<&'a str>,
    },
    /// A move to another regime. It follows the state record with the same index.
    Change {
        /// What the detector said.
        change: &'a Change,
        /// The series is younger than `learn_for`, or the observation comes from a backfill.
        learning: bool,
        /// The name of the regime that began, where the model has names.
        name: Option<&'a str>,
    },
    /// An alert has begun, grown into a page or ended. It follows the state record, and any change, with the same index.
    Alert(&'a Alert),
    /// The label of a sequence that has ended.
    Class {
        /// What the classifier said.
        verdict: &'a Verdict<'a>,
        /// The index of the sequence's first row.
        since_index: u64,
        /// The index of its last.
        until_index: u64,
    },
}

impl Record<'_> {
    /// Whether this is the record with which an alert pages. An alert has at most one.
    pub fn pages(&self) -> bool {
        matches!(self.body, Body::Alert(Alert { severity: Severity::Page, resolution: None, .. }))
    }
}
