//! A stream's `source` table.

use jiff::SignedDuration;
use serde::Deserialize;

use super::PrometheusSource;
use regimed_formats::Format;

/// Where a stream's rows come from.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A topic.
    Kafka(KafkaSource),
    /// `POST /streams/NAME/observations`.
    Http(HttpSource),
    /// Range queries.
    Prometheus(PrometheusSource),
}

/// A source of the kind `kafka`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KafkaSource {
    /// The topic to read.
    pub topic: String,
    /// The syntax of its messages. By default each message's look decides.
    pub format: Option<Format>,
    /// The samples a second of `pcm-s16le`.
    pub rate: Option<u32>,
    /// The measurements to read.
    #[serde(default)]
    pub measurements: Vec<String>,
    /// Where to begin when there is no checkpoint.
    #[serde(default)]
    pub start: Start,
    /// The user's word on whether each series stays in one partition.
    pub partitioned: Option<bool>,
    /// How long a merge holds a row for earlier ones from other partitions.
    #[serde(default = "default_merge_wait", deserialize_with = "regimed_data::duration::deserialize")]
    pub merge_wait: SignedDuration,
}

fn default_merge_wait() -> SignedDuration {
    SignedDuration::from_secs(1)
}

/// A source of the kind `http`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpSource {
    /// The syntax of the bodies. By default each body's look decides.
    pub format: Option<Format>,
    /// The samples a second of `pcm-s16le`.
    pub rate: Option<u32>,
    /// The measurements to read.
    #[serde(default)]
    pub measurements: Vec<String>,
}

/// Where a new stream begins in its topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// At the oldest message.
    #[default]
    Earliest,
    /// After the newest.
    Latest,
}
