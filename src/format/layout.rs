//! How to read a stream, under the same names in the configuration and on the command line.

use hashbrown::HashSet;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{DateOrder, TimeUnit};

/// The syntax of a message or file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// JSON objects: one, one per line, or an array of them
    Json,
    /// Influx line protocol
    Influx,
    /// Telegraf's JSON, single or batched
    TelegrafJson,
    /// The JSON of prometheus-kafka-adapter
    PrometheusAdapter,
    /// Raw audio: one channel of signed 16-bit little-endian samples. It needs a rate
    #[serde(rename = "pcm-s16le")]
    #[value(name = "pcm-s16le")]
    PcmS16le,
    /// WAV audio
    Wav,
}

impl Format {
    /// Whether the format holds audio.
    pub fn is_sound(self) -> bool {
        matches!(self, Self::PcmS16le | Self::Wav)
    }

    /// The JSON format that `bytes` begin with, if any of their first lines opens an object or array.
    pub fn guess_json(bytes: &[u8]) -> Option<Self> {
        let start = &bytes[..bytes.len().min(16 << 10)];
        let has = |names: &[&str]| names.iter().all(|name| memmem::find(start, name.as_bytes()).is_some());
        let opens_json = |line: &[u8]| {
            let line = line.trim_ascii();
            let object = line.strip_prefix(b"[").unwrap_or(line).trim_ascii_start();
            line == b"[" || object.starts_with(b"{")
        };
        if !start.split(|&byte| byte == b'\n').take(8).any(opens_json) {
            None
        } else if has(&[r#""fields""#, r#""name""#, r#""tags""#]) {
            Some(Self::TelegrafJson)
        } else if has(&[r#""labels""#, r#""__name__""#, r#""value""#]) {
            Some(Self::PrometheusAdapter)
        } else {
            Some(Self::Json)
        }
    }
}

/// Which parts of a row are its key, its time and its columns. Everything has a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Input")]
pub struct Layout {
    /// The syntax, where it is not a table [default: by the content]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// The samples a second of pcm-s16le
    #[arg(long, value_name = "HZ")]
    pub rate: Option<u32>,
    /// The fields that tell one series from another [default: name and tags, where the format has them]
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    pub key: Vec<String>,
    /// The field that holds the time [default: one with a time-like name or with dates in it]
    #[arg(long, value_name = "FIELD")]
    pub time: Option<String>,
    /// The unit of numeric times [default: by their size]
    #[arg(long, value_enum, value_name = "UNIT")]
    pub time_unit: Option<TimeUnit>,
    /// Whether 01/02/2027 in a table is day-first or month-first [default: by the other dates]
    #[arg(long, value_enum, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The fields to observe, nested ones as a.b [default: every numeric one]
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// Read only these measurements or metrics [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub measurements: Vec<String>,
    /// The columns whose text is a [`symbol`](crate::data::symbol). The model decides these, not the user.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub symbols: Vec<String>,
    /// Mark each key's last row in a message, and read each line of a file as a message. The model decides this too.
    #[arg(skip)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub marks_ends: bool,
}

impl Layout {
    /// Refuses settings that would count twice or not at all.
    pub fn check(&self) -> Result<(), String> {
        let mut seen = HashSet::new();
        if let Some(name) = self.columns.iter().find(|&name| !seen.insert(name)) {
            return Err(format!("`columns` names `{name}` twice"));
        }
        if self.format == Some(Format::Influx) && self.time.is_some() {
            return Err("`time` does not apply to the influx format, whose lines end in their time".into());
        }
        Ok(())
    }
}
