//! How to read a stream, under the same names in the configuration and on the command line.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

/// The syntax of a message or file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// JSON objects: one, one per line, or an array of them.
    Json,
    /// Influx line protocol.
    Influx,
    /// Telegraf's JSON, single or batched.
    TelegrafJson,
    /// The JSON of prometheus-kafka-adapter.
    PrometheusAdapter,
    /// Raw audio: one channel of signed 16-bit little-endian samples. It needs a rate.
    #[serde(rename = "pcm-s16le")]
    PcmS16le,
    /// WAV audio.
    Wav,
}

impl Format {
    /// Whether the format holds audio.
    pub fn is_sound(self) -> bool {
        matches!(self, Self::PcmS16le | Self::Wav)
    }

    /// Its name in the configuration and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Influx => "influx",
            Self::TelegrafJson => "telegraf-json",
            Self::PrometheusAdapter => "prometheus-adapter",
            Self::PcmS16le => "pcm-s16le",
            Self::Wav => "wav",
        }
    }
}

/// What a numeric time counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    /// Seconds.
    S,
    /// Milliseconds.
    Ms,
    /// Microseconds.
    Us,
    /// Nanoseconds.
    Ns,
}

impl TimeUnit {
    /// Every unit, with its name in the configuration and on the command line.
    pub const NAMED: [(&str, Self); 4] = [("s", Self::S), ("ms", Self::Ms), ("us", Self::Us), ("ns", Self::Ns)];

    /// The power of ten that turns this unit into nanoseconds.
    pub fn exponent(self) -> i32 {
        9 - 3 * self as i32
    }
}

/// How to read a date such as 01/02/2027.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    /// Day first.
    Dmy,
    /// Month first.
    Mdy,
}

/// Which parts of a row are its key, its time and its columns. Everything has a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    /// The syntax, where it is not a table. Default: by the content.
    pub format: Option<Format>,
    /// The samples a second of pcm-s16le.
    pub rate: Option<u32>,
    /// The fields that tell one series from another. Default: name and tags, where the format has them.
    pub key: Vec<String>,
    /// The field that holds the time. Default: one with a time-like name or with dates in it.
    pub time: Option<String>,
    /// The unit of numeric times. Default: by their size.
    pub time_unit: Option<TimeUnit>,
    /// Whether 01/02/2027 in a table is day-first or month-first. Default: by the other dates.
    pub date_order: Option<DateOrder>,
    /// The fields to observe, nested ones as a.b. Default: every numeric one.
    pub columns: Vec<String>,
    /// Read only these measurements or metrics. Default: all.
    pub measurements: Vec<String>,
    /// The columns whose text is a [`symbol`](crate::symbol). The model decides these, not the user.
    pub symbols: Vec<String>,
    /// Mark each key's last row in a message, and read each line of a file as a message. The model decides this too.
    pub marks_ends: bool,
}

/// Why a [`Layout`] contradicts itself.
#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    /// A column would count twice.
    #[error("`columns` names `{0}` twice")]
    RepeatedColumn(String),
    /// The field would never be read.
    #[error("`time` does not apply to the influx format, whose lines end in their time")]
    TimeInInflux,
}

impl Layout {
    /// Refuses settings that would count twice or not at all.
    pub fn check(&self) -> Result<(), LayoutError> {
        let mut seen = HashSet::new();
        if let Some(name) = self.columns.iter().find(|&name| !seen.insert(name)) {
            return Err(LayoutError::RepeatedColumn(name.clone()));
        }
        if self.format == Some(Format::Influx) && self.time.is_some() {
            return Err(LayoutError::TimeInInflux);
        }
        Ok(())
    }
}
