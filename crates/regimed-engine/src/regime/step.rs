//! What every method of detection finds in a row, before it is put into the user's terms.

use serde::{Deserialize, Serialize};

use super::explain::Profile;

/// The outcome of one row.
#[derive(Debug, Default)]
pub struct Step {
    pub log_likelihood: f64,
    pub surprise: f64,
    pub switch: Option<Switch>,
}

/// A change of regime.
#[derive(Debug)]
pub struct Switch {
    pub to: u32,
    pub novel: bool,
    /// The index of the regime's first row, among the rows that the method has seen.
    pub since: u64,
    /// For each column that the method sees, the old regime and the new.
    pub before: Vec<Profile>,
    pub after: Vec<Profile>,
}

/// The outcome of one row in hindsight.
pub struct Label<'a> {
    pub switch: Option<Switch>,
    /// Smoothed beliefs. A regime may come more than once.
    pub beliefs: &'a [(u32, f64)],
}

/// The start of an announced stay, among the rows that the method has seen.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stay {
    pub since: u64,
    pub regime: u32,
}

/// What a method remembers that a person might want to see.
pub struct RecentRegimes<'a> {
    /// The index of the first recent row, and the rows end to end.
    pub start: u64,
    pub values: &'a [f64],
    /// The stays that cover them, oldest first.
    pub stays: &'a [Stay],
    /// Each regime's number, the rows that a stay in it is expected to last, and a profile of each column.
    pub regimes: Vec<(u32, f64, Vec<Profile>)>,
}
