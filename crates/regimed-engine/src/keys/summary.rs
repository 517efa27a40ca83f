//! What metrics and the web page show of an engine.

use serde::{Deserialize, Serialize};

use regimed_data::{Alert, DropCounts, Reading, Time};

/// About how many rows the recent mean of the log-likelihood covers.
const RECENT_ROWS: u64 = 32;

/// The latest figures of one key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The time of the first observation.
    pub born: Option<Time>,
    /// The time of the last observation.
    pub time: Option<Time>,
    /// How many there have been. While it is 0, the other fields mean nothing.
    pub observations: u64,
    /// The announced regime.
    pub state: u32,
    /// The belief in `state`.
    pub probability: f64,
    /// The key is too young to raise an alert.
    pub learning: bool,
    /// The key is on its first visit to a regime that appeared after it had finished learning.
    pub in_novel_state: bool,
    /// The mean log-likelihood of recent rows.
    pub log_likelihood: f64,
    /// The log-likelihood of all rows.
    pub sequence_log_likelihood: f64,
    /// The surprise of the last row.
    pub surprise: f64,
    /// Rises with every refit and every new hidden state.
    pub model_version: u64,
    /// How many changes have been announced.
    pub changes: u64,
    /// The `since` of the last change.
    pub last_change: Option<Time>,
    /// The last change was announced while learning.
    changed_while_learning: bool,
    /// The latest record of the alert that is open.
    #[serde(default)]
    pub alert: Option<Box<Alert>>,
}

impl Summary {
    pub(super) fn update(&mut self, time: Option<Time>, reading: &Reading, learning: bool) {
        if let Some(change) = &reading.change {
            self.changes += 1;
            self.last_change = change.since;
            self.changed_while_learning = learning;
        }
        if let Some(alert) = &reading.alert {
            self.alert = alert.resolution.is_none().then(|| alert.clone());
        }
        self.time = time;
        self.observations += 1;
        self.state = reading.state;
        self.probability = reading.probability;
        self.learning = learning;
        self.in_novel_state = reading.in_novel_state && !self.changed_while_learning;
        self.log_likelihood +=
            (reading.log_likelihood - self.log_likelihood) / self.observations.min(RECENT_ROWS) as f64;
        self.sequence_log_likelihood = reading.sequence_log_likelihood;
        self.surprise = reading.surprise;
        self.model_version = reading.model_version;
    }
}

/// Counts over all keys. Snapshots leave them out, as Prometheus expects of counters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Whole rows that were observed.
    pub observations: u64,
    /// Change records.
    pub changes: u64,
    /// Alerts that have begun.
    pub alerts: u64,
    /// Alerts that have paged.
    pub pages: u64,
    /// Refits and new hidden states.
    pub model_updates: u64,
    /// Idle keys that made room for others.
    pub evicted: u64,
    /// Values in columns that their key's first observation did not have.
    pub ignored_values: u64,
    /// Rows that were not observed.
    pub dropped: DropCounts,
}
