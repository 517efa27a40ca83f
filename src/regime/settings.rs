//! What users may set, under the same names in the configuration and on the command line.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::Classifying;
use crate::features::Segment;
use crate::model::{FileError, Model};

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
    /// Read these columns as rates [default: those named *_total and those that only rise]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', num_args = 0..=1)]
    pub counters: Option<Vec<String>>,
    /// For how much event time a new key is learning and pages nobody [default: 24h]
    #[arg(long, value_name = "DURATION")]
    pub learn_for: Option<SignedDuration>,
    /// For a classifier, what ends a sequence: activity, message, or the name of a field [default: activity]
    #[arg(long, value_name = "END")]
    pub segment: Option<Segment>,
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

/// Why options cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// The model file is unusable.
    #[error(transparent)]
    Model(#[from] FileError),
    /// The options make no sense, alone or together.
    #[error("{0}")]
    Invalid(String),
}

/// Checked options with the model that they name, shared by all keys of a stream.
///
/// Settings serialise, model included, in self-describing formats such as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    options: Options,
    classifying: Option<Arc<Classifying>>,
}

impl Settings {
    /// Checks `options` and reads the model file that they name.
    pub fn load(options: Options) -> Result<Self, SettingsError> {
        let model = options.model.as_deref().map(Model::read).transpose()?;
        let classifying = Classifying::of(model.as_ref(), &options).map_err(SettingsError::Invalid)?.map(Arc::new);
        Ok(Self { options, classifying })
    }

    /// The classifier and its segments, if the model is one. Keys then have no [`Detector`](super::Detector).
    pub fn classifying(&self) -> Option<&Classifying> {
        self.classifying.as_deref()
    }

    /// The columns that a given model needs, in its order.
    pub fn columns(&self) -> Option<&[String]> {
        self.classifying().map(|classifying| &classifying.columns[..])
    }

    /// The name that a given model has for `state`.
    pub fn state_name(&self, state: u32) -> Option<&str> {
        self.classifying()?.label(state)
    }

    /// Whether detectors that ran under `earlier` can carry on under these settings.
    pub fn can_continue(&self, earlier: &Self) -> bool {
        self.options.model == earlier.options.model && self.classifying == earlier.classifying
    }

    /// The most heap that one key with so many columns takes.
    pub fn bytes_per_key(&self, columns: usize) -> usize {
        self.classifying().map_or(8192 * columns, Classifying::bytes_per_key)
    }
}
