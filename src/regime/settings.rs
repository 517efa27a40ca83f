//! What a stream's options come to, with their defaults and their model.

use std::sync::Arc;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::taught::{MOST_STATES, Rules, Strictness};
use super::window::HOPS;
use super::{Classifying, Detector, Options, Sensitivity};
use crate::features::Counting;
use crate::model::{FileError, Model};

/// The default `min_stay`: in rows, and with a window in hops, of which three make its length.
const MIN_STAY: u64 = 32;
const MIN_STAY_HOPS: u64 = 6;
const LEARN_FOR: SignedDuration = SignedDuration::from_hours(24);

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
    /// A given model of any other kind.
    model: Option<Arc<Model>>,
}

impl Settings {
    /// Checks `options` and reads the model file that they name.
    pub fn load(mut options: Options) -> Result<Self, SettingsError> {
        options.check().map_err(SettingsError::Invalid)?;
        // `--counters ''` is the empty list.
        options.counters.iter_mut().for_each(|names| names.retain(|name| !name.is_empty()));
        let model = options.model.as_deref().map(Model::read).transpose()?;
        let classifying = Classifying::of(model.as_ref(), &options).map_err(SettingsError::Invalid)?.map(Arc::new);
        let model = model.filter(|_| classifying.is_none()).map(Arc::new);
        let is_tagger = matches!(model.as_deref(), Some(Model::Tagger(_)));
        if is_tagger && (options.refit || options.counters.as_ref().is_some_and(|names| !names.is_empty())) {
            return Err(SettingsError::Invalid(
                "the model is a tagger, which takes neither `refit` nor `counters`".into(),
            ));
        }
        Ok(Self { options, classifying, model })
    }

    /// The classifier and its segments, if the model is one. Keys then have no [`Detector`](super::Detector).
    pub fn classifying(&self) -> Option<&Classifying> {
        self.classifying.as_deref()
    }

    /// The columns that a given model needs, in its order.
    pub fn columns(&self) -> Option<&[String]> {
        self.classifying().map(|classifying| &classifying.columns[..]).or(self.model().map(Model::columns))
    }

    /// The columns that are named as counters.
    pub fn counters(&self) -> &[String] {
        self.options.counters.as_deref().unwrap_or_default()
    }

    /// [`Settings::counters`], to be spelled as the input spells them.
    pub fn counters_mut(&mut self) -> &mut [String] {
        self.options.counters.as_deref_mut().unwrap_or_default()
    }

    /// Whether the columns of a given model hold [symbols](crate::data::symbol), not quantities.
    pub fn reads_symbols(&self) -> bool {
        self.model().is_some_and(Model::reads_symbols)
    }

    /// How many later rows a given model needs to see before it speaks of a row.
    pub fn wait(&self) -> usize {
        if let Some(Model::Tagger(tagger)) = self.model() { tagger.wait() } else { 0 }
    }

    /// The name that a given model has for `state`.
    pub fn state_name(&self, state: u32) -> Option<&str> {
        match self.model() {
            Some(model) => model.names().get(state as usize).map(String::as_str),
            None => self.classifying()?.label(state),
        }
    }

    /// Whether detectors that ran under `earlier` can carry on under these settings.
    pub fn can_continue(&self, earlier: &Self) -> bool {
        let (now, then) = (&self.options, &earlier.options);
        (&now.model, now.states, now.window) == (&then.model, then.states, then.window)
            && (&self.classifying, &self.model) == (&earlier.classifying, &earlier.model)
    }

    /// The most heap that one key with so many columns takes.
    pub fn bytes_per_key(&self, columns: usize) -> usize {
        self.classifying().map_or_else(|| Detector::most_bytes(self, columns), Classifying::bytes_per_key)
    }

    pub(super) fn model(&self) -> Option<&Model> {
        self.model.as_deref()
    }

    pub(super) fn states(&self) -> Option<usize> {
        self.options.states
    }

    pub(super) fn is_textbook(&self) -> bool {
        self.model.is_some() || self.options.states.is_some()
    }

    /// Whether a textbook detector refits.
    pub(super) fn refits(&self) -> bool {
        self.options.refit || self.options.states.is_some()
    }

    /// How many times likelier than the announced state another must be for a textbook detector to announce it. A given
    /// model has its own transitions to say how sticky it is, while fitted ones rest on few rows.
    pub(super) fn odds(&self) -> f64 {
        match (self.options.sensitivity.unwrap_or_default(), &self.model) {
            (Sensitivity::Low, _) => 1000.0,
            (Sensitivity::Normal, None) => 20.0,
            _ => 1.0,
        }
    }

    pub(super) fn window(&self) -> Option<u64> {
        self.options.window.map(u64::from)
    }

    #[inline]
    pub(super) fn learning_nanoseconds(&self) -> u64 {
        self.options.learn_for.unwrap_or(LEARN_FOR).as_nanos().try_into().unwrap_or(u64::MAX)
    }

    /// A given model describes the values as they are, and motion rises for long stretches without being a count.
    #[inline]
    pub(crate) fn counting(&self, column: &str) -> Counting {
        let Options { counters, model, states, window, .. } = &self.options;
        match counters {
            Some(names) if names.iter().any(|name| name == column) => Counting::Always,
            None if model.is_none() && column.ends_with("_total") => Counting::Always,
            None if model.is_none() && states.is_none() && window.is_none() => Counting::IfMonotonic,
            _ => Counting::Never,
        }
    }

    #[inline]
    pub(super) fn rules(&self, columns: usize) -> Rules {
        let rows = self.options.min_stay.map(u64::from);
        let strictness = Strictness::of(self.options.sensitivity.unwrap_or_default());
        let (strictness, min_stay) = match self.window() {
            None => (strictness.for_columns(columns), rows.unwrap_or(MIN_STAY)),
            Some(length) => {
                (strictness.for_window(), rows.map_or(MIN_STAY_HOPS, |rows| (rows * HOPS).div_ceil(length)))
            }
        };
        Rules {
            strictness,
            min_stay,
            min_change: self.options.min_change.unwrap_or(0.0),
            refits: true,
            most_states: MOST_STATES,
        }
    }
}
