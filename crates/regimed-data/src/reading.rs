use serde::{Deserialize, Serialize};

use super::Time;
use crate::alert::{Alert, Band};

/// What a detector says about one observation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// How many observations of this key came before.
    pub index: u64,
    /// The announced regime.
    pub state: u32,
    /// The belief in `state`.
    pub probability: f64,
    /// The belief in each regime, by ascending number.
    pub posterior: Vec<(u32, f64)>,
    /// ln p(this observation | all before it).
    pub log_likelihood: f64,
    /// The sum of `log_likelihood` so far.
    pub sequence_log_likelihood: f64,
    /// -log10 of the predictive tail probability.
    pub surprise: f64,
    /// Rises with every refit and every new hidden state.
    pub model_version: u64,
    /// The key is still within `learn_for`.
    pub learning: bool,
    /// The key is on its first visit to a regime that appeared after it had finished learning.
    pub in_novel_state: bool,
    /// Present exactly when `state` differs from the reading before.
    pub change: Option<Change>,
    /// Present if an alert begins, grows into a page or ends with this observation.
    pub alert: Option<Box<Alert>>,
    /// What was expected of each column: of a counter its rate, and with a window its mean and then its spread. It is
    /// empty where the columns hold symbols.
    pub bands: Vec<Band>,
}

/// An announced move from one regime to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// The regime that ended.
    pub from: u32,
    /// The regime that began.
    pub to: u32,
    /// The key has not been in anything like `to` before.
    pub novel: bool,
    /// The time of the row at `since_index`.
    pub since: Option<Time>,
    /// The first row of the new regime.
    pub since_index: u64,
    /// The columns that moved, by descending share.
    pub columns: Vec<ColumnChange>,
    /// The change in words.
    pub summary: String,
}

/// One column before and after a change, in the user's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnChange {
    /// The column's name.
    pub name: String,
    /// Its mean in the old regime and in the new.
    pub mean: [f64; 2],
    /// Its standard deviation in the old regime and in the new.
    pub spread: [f64; 2],
    /// Its part of the difference between the regimes, from 0 to 1.
    pub share: f64,
}
