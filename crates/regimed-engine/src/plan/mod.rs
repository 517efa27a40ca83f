//! All that decides what an engine says, apart from its input.

mod classifier;
mod error;
mod options;
mod page_on;
mod settings;

use jiff::SignedDuration;
use regimed_data::{Format, Layout, Sound};
use regimed_models::features::Segment;

pub use classifier::ClassifierSettings;
pub use error::PlanError;
pub(crate) use options::WINDOW_HOPS;
pub use options::{Options, Sensitivity};
pub use page_on::{Direction, PageOn};
pub use settings::Settings;

/// What one engine may take and hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most keys.
    pub keys: usize,
    /// The most columns in one key.
    pub columns: usize,
    /// The event time without a row after which a key makes room for a new one at the key limit.
    pub idle: SignedDuration,
    /// The largest message that is decoded.
    pub message_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { keys: 200_000, columns: 256, idle: SignedDuration::from_hours(6), message_bytes: 16 << 20 }
    }
}

/// One stream's name, layout, detector and limits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The name that records carry.
    pub stream: String,
    /// How rows are read, as the user gave it. Decoders take [`Plan::decoding`].
    pub layout: Layout,
    /// The detector of every key.
    pub settings: Settings,
    /// The bounds on memory.
    pub limits: Limits,
    /// Hold every row, and label each series as a whole in [`Engine::finish`](crate::Engine::finish).
    pub hindsight: bool,
}

impl Plan {
    /// Refuses a layout that contradicts itself or the model.
    pub fn check(&self) -> Result<(), PlanError> {
        self.layout.check()?;
        self.check_sound()?;
        let given = &self.layout.columns;
        let Some(needed) = self.settings.columns().filter(|_| !given.is_empty()) else { return Ok(()) };
        let segment = self.settings.classifier().map(|classifier| &classifier.segment);
        let is_given = |name: &String| given.contains(name) || segment == Some(&Segment::Field(name.clone()));
        if needed.iter().all(is_given) && given.iter().all(|name| needed.contains(name)) {
            return Ok(());
        }
        Err(PlanError::Conflict(format!(
            "`columns` names {}, but the model reads {}; leave it out",
            given.join(", "),
            needed.join(", ")
        )))
    }

    /// Checks that the format, its rate and the model agree on whether the stream is audio.
    fn check_sound(&self) -> Result<(), PlanError> {
        let layout = self.decoding();
        let is_sound = layout.format.is_some_and(Format::is_sound);
        let needs_sound = self.settings.classifier().map(|classifier| classifier.rate().is_some());
        if layout.format == Some(Format::PcmS16le) {
            Sound::check_rate(layout.rate)?;
        } else if layout.rate.is_some() {
            return Err(PlanError::Conflict("`rate` goes with the format pcm-s16le".into()));
        }
        let fault = match needs_sound {
            Some(true) if !is_sound => "the model is for audio, so the format must be wav or pcm-s16le",
            Some(false) if is_sound => "the model is for rows of numbers, not audio",
            _ if is_sound && (!layout.key.is_empty() || layout.time.is_some()) => {
                "audio has no fields for `key` or `time`; on Kafka, the message key names the feed"
            }
            _ => return Ok(()),
        };
        Err(PlanError::Conflict(fault.into()))
    }

    /// Refuses a name in `counters` or `page_on` that is not among the columns, where those are known.
    pub fn check_column_names(&self) -> Result<(), PlanError> {
        let (columns, settings) = (self.columns(), &self.settings);
        let counters = settings.counters().iter().map(|name| ("counters", name));
        let mut named = counters.chain(settings.options().page_on.keys().map(|name| ("page_on", name)));
        match named.find(|(_, name)| !columns.is_empty() && !columns.contains(name)) {
            Some((setting, name)) => Err(PlanError::Conflict(format!(
                "`{setting}` names `{name}`, but the columns are {}",
                columns.join(", ")
            ))),
            None => Ok(()),
        }
    }

    /// The layout for this stream's decoder: the user's, with the columns that the model needs.
    pub fn decoding(&self) -> Layout {
        let symbols = if self.settings.reads_symbols() { self.columns().to_vec() } else { Vec::new() };
        let layout = Layout { columns: self.columns().to_vec(), symbols, ..self.layout.clone() };
        let Some(classifier) = self.settings.classifier() else { return layout };
        classifier.decoding(layout)
    }

    /// The columns of every key, or none if each key's first observation decides.
    pub fn columns(&self) -> &[String] {
        self.settings.columns().unwrap_or(&self.layout.columns)
    }

    /// Whether keys that grew under `earlier` still mean the same, if they have the right columns.
    pub fn can_continue(&self, earlier: &Self) -> bool {
        // A key could not take the columns that were left out so far.
        self.layout.key == earlier.layout.key
            && (!self.columns().is_empty() || earlier.columns().is_empty())
            && self.settings.can_continue(&earlier.settings)
    }
}
