//! A key's own copy of a model, refitted now and then on its recent rows.
//!
//! Every refit starts from the live model, so states keep their numbers and the belief stays valid. Under `states`, the
//! model begins with one state and takes another only when the data pays for it: K states forced on one regime would
//! split its noise and announce each crossing.

use serde::{Deserialize, Serialize};

use super::tuning::{HIGH_SURPRISE, LONGEST_GAP, SHORTEST_GAP, SURPRISING_ROWS};
use crate::plan::Settings;
use crate::regime::ring::RowSlice;
use regimed_models::model::{Hmm, Model, Workspace};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Refits {
    own: OwnModel,
    version: u64,
    /// The number of rows at the last refit.
    last: u64,
    surprising_rows: u32,
}

/// It is stored as JSON, whose fields are those of a model file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct OwnModel(#[serde(with = "as_json")] Option<Box<Hmm>>);

impl Refits {
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn hmm<'a>(&'a self, settings: &'a Settings) -> Option<&'a Hmm> {
        let given = if let Some(Model::Hmm(hmm)) = settings.model() { Some(hmm) } else { None };
        self.own.0.as_deref().filter(|_| settings.refits()).or(given)
    }

    pub fn note(&mut self, surprise: f64) {
        self.surprising_rows = if surprise > HIGH_SURPRISE { self.surprising_rows.saturating_add(1) } else { 0 };
    }

    /// Refits on the recent `rows` if it is time to, and returns whether it did.
    pub fn run_if_due(
        &mut self,
        settings: &Settings,
        columns: &[String],
        rows: RowSlice,
        workspace: &mut Workspace,
    ) -> bool {
        let gap = match settings.states() {
            Some(_) if self.surprising_rows >= SURPRISING_ROWS => SHORTEST_GAP,
            Some(_) => self.last.clamp(SHORTEST_GAP, LONGEST_GAP),
            None => LONGEST_GAP,
        };
        if rows.end() < self.last + gap {
            return false;
        }
        let hmm = match self.hmm(settings) {
            Some(live) => improved(live, settings.states().unwrap_or(0), rows, workspace),
            None => Hmm::single_state(columns, rows.values),
        };
        *self = Self {
            own: OwnModel(Some(Box::new(hmm))),
            version: self.version + 1,
            last: rows.end(),
            surprising_rows: 0,
        };
        true
    }
}

fn improved(live: &Hmm, most_states: usize, rows: RowSlice, workspace: &mut Workspace) -> Hmm {
    let adapted = |mut hmm: Hmm| {
        hmm.adapt(rows.values);
        hmm
    };
    let same = adapted(live.clone());
    let larger = (live.states() < most_states).then(|| live.with_another_state(rows.values, workspace));
    let Some(larger) = larger.flatten().map(adapted) else { return same };
    // The test is repeated at every refit, so its penalty is twice that of the Bayesian information criterion.
    let penalty = (larger.parameters() - same.parameters()) as f64 * (rows.len() as f64).ln();
    let gain = larger.log_likelihood(rows.values, workspace) - same.log_likelihood(rows.values, workspace);
    if gain > penalty { larger } else { same }
}

mod as_json {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::Hmm;

    pub fn serialize<S: Serializer>(hmm: &Option<Box<Hmm>>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(hmm).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<Hmm>>, D::Error> {
        let json = String::deserialize(deserializer)?;
        // Tracing a schema offers the empty string.
        if json.is_empty() { Ok(None) } else { serde_json::from_str(&json).map_err(de::Error::custom) }
    }
}
