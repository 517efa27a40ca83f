//! What users may set, under the same names in the configuration and on the command line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::error::PlanError;
use super::page_on::PageOn;
use regimed_data::duration;
use regimed_models::features::Segment;

/// A window moves on so many times in its length.
pub const WINDOW_HOPS: u64 = 3;

/// Detector settings as a user writes them. All are optional.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The file of a model to follow. The caller reads it, and gives it to [`Settings::new`](crate::Settings::new).
    pub model: Option<PathBuf>,
    /// Let periodic Baum-Welch adapt the given model to each key.
    pub refit: bool,
    /// Use the fixed detector, with this many plain Gaussian states.
    pub states: Option<usize>,
    /// How readily a change is announced or an alert raised. Default: normal.
    pub sensitivity: Option<Sensitivity>,
    /// States that alternate within this many rows are one regime. Default: 32.
    pub min_stay: Option<u32>,
    /// The least relative move worth announcing: 0.1 is 10%.
    pub min_change: Option<f64>,
    /// Observe each column's mean and spread over this many rows, for motion and vibration.
    pub window: Option<u32>,
    /// Read these columns as rates. Default: those named *_total and those that only rise or only fall.
    pub counters: Option<Vec<String>>,
    /// For how much event time a new key is learning and raises no alert. Default: 24h.
    #[serde(deserialize_with = "duration::deserialize")]
    pub learn_for: Option<SignedDuration>,
    /// How long an alert lasts before it pages. Default: 5m.
    #[serde(deserialize_with = "duration::deserialize")]
    pub page_after: Option<SignedDuration>,
    /// The time zone of the calendar, such as Europe/Berlin. Default: UTC.
    pub timezone: Option<String>,
    /// By column, the moves that may page.
    pub page_on: BTreeMap<String, PageOn>,
    /// For a classifier, what ends a sequence: activity, message, or the name of a field. Default: activity.
    pub segment: Option<Segment>,
}

impl Options {
    /// Refuses options that make no sense, alone or together.
    pub(super) fn check(&self, has_model: bool) -> Result<(), PlanError> {
        let out_of_range = |setting, range| Err(PlanError::OutOfRange { setting, range });
        let conflict = |fault: &str| Err(PlanError::Conflict(fault.into()));
        let is_fixed = has_model || self.states.is_some();
        if self.window.is_some_and(|rows| u64::from(rows) < WINDOW_HOPS) {
            out_of_range("window", "at least 3 rows")
        } else if self.window.is_some() && is_fixed {
            conflict("`window` cannot be used with `model` or `states`, which describe the rows themselves")
        } else if self.states.is_some() && has_model {
            conflict("`states` cannot be used with `model`, which has its own")
        } else if self.states.is_some_and(|states| !(1..=64).contains(&states)) {
            out_of_range("states", "from 1 to 64")
        } else if self.refit && !is_fixed {
            conflict("`refit` needs a `model` to adapt")
        } else if is_fixed && (self.min_stay.is_some() || self.min_change.is_some()) {
            conflict("`min_stay` and `min_change` are for the adaptive detector, not for `model` or `states`")
        } else if self.min_stay == Some(0) {
            out_of_range("min_stay", "at least 1 row")
        } else if self.min_change.is_some_and(|fraction| !(0.0..f64::INFINITY).contains(&fraction)) {
            out_of_range("min_change", "a fraction of 0 or more, such as 0.1 for 10%")
        } else if self.learn_for.is_some_and(|duration| duration.is_negative()) {
            out_of_range("learn_for", "0 or more")
        } else if self.page_after.is_some_and(|duration| duration.is_negative()) {
            out_of_range("page_after", "0 or more")
        } else if self.page_on.values().flat_map(|page_on| [page_on.above, page_on.below]).flatten().any(f64::is_nan) {
            out_of_range("page_on", "given numbers as `above` and `below`")
        } else {
            Ok(())
        }
    }
}

/// How much evidence a change needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sensitivity {
    /// Only large, lasting changes.
    Low,
    /// Quiet on ordinary noise.
    #[default]
    Normal,
    /// Smaller changes, sooner, with more false alarms.
    High,
}
