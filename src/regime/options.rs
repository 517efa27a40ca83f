//! What users may set, under the same names in the configuration and on the command line.

use std::path::PathBuf;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::window::HOPS;
use crate::data::duration;
use crate::features::Segment;

/// Detector settings as a user writes them. All are optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Detector")]
pub struct Options {
    /// Follow this model file in place of self-teaching
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Let periodic Baum-Welch adapt the given model to each key
    #[arg(long)]
    pub refit: bool,
    /// Use the textbook detector, with this many plain Gaussian states
    #[arg(long, value_name = "K")]
    pub states: Option<usize>,
    /// How readily a change is announced [default: normal]
    #[arg(long, value_enum)]
    pub sensitivity: Option<Sensitivity>,
    /// States that alternate within this many rows are one regime [default: 32]
    #[arg(long, value_name = "ROWS")]
    pub min_stay: Option<u32>,
    /// The least relative move worth announcing: 0.1 is 10%
    #[arg(long, value_name = "FRACTION")]
    pub min_change: Option<f64>,
    /// Observe each column's mean and spread over this many rows, for motion and vibration
    #[arg(long, value_name = "ROWS")]
    pub window: Option<u32>,
    /// Read these columns as rates [default: those named *_total and those that only rise or only fall]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', num_args = 0..=1)]
    pub counters: Option<Vec<String>>,
    /// For how much event time a new key is learning and pages nobody [default: 24h]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    #[serde(deserialize_with = "duration::deserialize")]
    pub learn_for: Option<SignedDuration>,
    /// For a classifier, what ends a sequence: activity, message, or the name of a field [default: activity]
    #[arg(long, value_name = "END")]
    pub segment: Option<Segment>,
}

impl Options {
    /// Refuses options that make no sense, alone or together.
    pub(super) fn check(&self) -> Result<(), String> {
        let fault = if self.window.is_some_and(|rows| u64::from(rows) < HOPS) {
            "`window` must be at least 3 rows"
        } else if self.window.is_some() && (self.model.is_some() || self.states.is_some()) {
            "`window` cannot be used with `model` or `states`, which describe the rows themselves"
        } else if self.states.is_some() && self.model.is_some() {
            "`states` cannot be used with `model`, which has its own"
        } else if self.states.is_some_and(|states| !(1..=64).contains(&states)) {
            "`states` must be from 1 to 64"
        } else if self.refit && self.model.is_none() && self.states.is_none() {
            "`refit` needs a `model` to adapt"
        } else if (self.model.is_some() || self.states.is_some())
            && (self.min_stay.is_some() || self.min_change.is_some())
        {
            "`min_stay` and `min_change` are for the self-taught detector, not for `model` or `states`"
        } else if self.min_stay == Some(0) {
            "`min_stay` must be at least 1 row"
        } else if self.min_change.is_some_and(|fraction| !(0.0..f64::INFINITY).contains(&fraction)) {
            "`min_change` must be a fraction of 0 or more, such as 0.1 for 10%"
        } else if self.learn_for.is_some_and(|duration| duration.is_negative()) {
            "`learn_for` cannot be negative"
        } else {
            return Ok(());
        };
        Err(fault.into())
    }
}

/// How much evidence a change needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Sensitivity {
    /// Only large, lasting changes
    Low,
    /// Quiet on ordinary noise
    #[default]
    Normal,
    /// Smaller changes, sooner, with more false alarms
    High,
}
