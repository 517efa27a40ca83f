//! All that decides what an engine says, apart from its input.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::features::Segment;
use crate::format::Layout;
use crate::regime::Settings;

/// What one engine may hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most keys.
    pub keys: usize,
    /// The most columns in one key.
    pub columns: usize,
    /// The event time without a row after which a key makes room for a newcomer at the key limit.
    pub idle: SignedDuration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { keys: 200_000, columns: 256, idle: SignedDuration::from_hours(6) }
    }
}

/// One stream's name, layout, detector and limits. It serialises in self-describing formats such as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The name that records carry.
    pub stream: String,
    /// How rows are read, as the user gave it. Decoders take [`Plan::decoding`].
    pub layout: Layout,
    /// The detector of every key.
    pub settings: Settings,
    /// The bounds on memory.
    pub limits: Limits,
    /// Hold every row, and label each series as a whole in [`Engine::finish`](super::Engine::finish).
    #[serde(skip)]
    pub hindsight: bool,
}

impl Plan {
    /// Refuses a layout that contradicts itself or the model.
    pub fn check(&self) -> Result<(), String> {
        self.layout.check()?;
        self.check_sound()?;
        let given = &self.layout.columns;
        let Some(needed) = self.settings.columns().filter(|_| !given.is_empty()) else { return Ok(()) };
        let segment = self.settings.classifying().map(|classifying| &classifying.segment);
        let is_given = |name: &String| given.contains(name) || segment == Some(&Segment::Field(name.clone()));
        if needed.iter().all(is_given) && given.iter().all(|name| needed.contains(name)) {
            return Ok(());
        }
        Err(format!("`columns` names {}, but the model reads {}; leave it out", given.join(", "), needed.join(", ")))
    }

    /// Refuses a counter that is not among the columns, where those are known.
    pub fn check_counters(&self) -> Result<(), String> {
        let columns = self.columns();
        match self.settings.counters().iter().find(|name| !columns.is_empty() && !columns.contains(name)) {
            Some(name) => Err(format!("`counters` names `{name}`, but the columns are {}", columns.join(", "))),
            None => Ok(()),
        }
    }

    /// The layout for this stream's decoder: the user's, with the columns that the model needs.
    pub fn decoding(&self) -> Layout {
        let symbols = if self.settings.reads_symbols() { self.columns().to_vec() } else { Vec::new() };
        let layout = Layout { columns: self.columns().to_vec(), symbols, ..self.layout.clone() };
        let Some(classifying) = self.settings.classifying() else { return layout };
        classifying.decoding(layout)
    }

    /// The columns of every key, or none if each key's first observation decides.
    pub fn columns(&self) -> &[String] {
        self.settings.columns().unwrap_or(&self.layout.columns)
    }

    /// Whether keys that grew under `earlier` still mean the same.
    pub fn can_continue(&self, earlier: &Self) -> bool {
        self.layout.key == earlier.layout.key
            && self.columns() == earlier.columns()
            && self.settings.can_continue(&earlier.settings)
    }
}
