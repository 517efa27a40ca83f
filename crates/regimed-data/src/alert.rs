use serde::{Deserialize, Serialize};

use crate::time::Time;

/// An alert has begun, grown into a page or ended. A series has at most one that is open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// How many alert records of this series came before.
    pub serial: u64,
    /// The highest that the alert has had.
    pub severity: Severity,
    /// Why it has ended, or none while it is firing.
    pub resolution: Option<Resolution>,
    /// The time of the row at `since_index`.
    pub since: Option<Time>,
    /// The first row of the trouble.
    pub since_index: u64,
    /// The columns that are not as expected, the furthest out first.
    pub columns: Vec<AlertColumn>,
    /// The alert in words.
    pub summary: String,
}

/// Whether an alert is worth waking someone for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    /// It is not.
    Warning,
    /// It is.
    Page,
}

impl Severity {
    /// Its name in records and metrics.
    pub fn label(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Page => "page",
        }
    }
}

/// Why an alert has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Resolution {
    /// The rows are as expected again.
    Recovered,
    /// They have held steady for a day, and are now what is expected.
    NewNormal,
}

impl Resolution {
    /// The `reason` in a record.
    pub fn label(self) -> &'static str {
        match self {
            Self::Recovered => "recovered",
            Self::NewNormal => "new_normal",
        }
    }
}

/// One column of an alert, in the user's units. That of a counter is a rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertColumn {
    /// The column's name.
    pub name: String,
    /// What it is.
    pub value: f64,
    /// What it should be.
    pub expected: f64,
}

/// What was expected of one column at one row. Each number is NaN until it is known.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    /// The likeliest value.
    pub expected: f64,
    /// No single row above this is a sudden fall.
    pub low: f64,
    /// No single row below this is a sudden rise.
    pub high: f64,
}

/// What is unknown equals what is unknown, so that a reading equals its copy.
impl PartialEq for Band {
    fn eq(&self, other: &Self) -> bool {
        let known = |band: &Self| [band.expected, band.low, band.high].map(|at| (!at.is_nan()).then_some(at));
        known(self) == known(other)
    }
}
