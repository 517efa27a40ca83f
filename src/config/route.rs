//! Whether a stream's partitions are split among workers or merged first.

use std::fmt;

use super::StreamConfig;
use regimed_formats::Format;

/// The way that a stream's rows reach its keys. It shows as a sentence with the reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// Through a journal on the local disk.
    Local,
    /// Each partition has a worker, because of this.
    Split(&'static str),
    /// One instance merges the partitions into a journal topic, because of this.
    Merged(&'static str),
}

impl Route {
    /// Whether the stream needs a journal topic.
    pub fn is_merged(self) -> bool {
        matches!(self, Self::Merged(_))
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => write!(formatter, "runs on a local journal"),
            Self::Split(reason) => write!(formatter, "runs split by partition, since {reason}"),
            Self::Merged(reason) => write!(formatter, "runs merged through a journal topic, since {reason}"),
        }
    }
}

impl StreamConfig {
    /// How the stream runs on a topic with so many partitions. An unknown number is taken to be several.
    pub(crate) fn route(&self, partitions: Option<i32>) -> Route {
        let Some(source) = self.kafka() else { return Route::Local };
        let layout = &self.plan.layout;
        match (source.partitioned, self.plan.decoding().format) {
            (Some(true), _) => Route::Split("`partitioned = true` says that each series stays in one partition"),
            (Some(false), _) => Route::Merged("`partitioned = false` asks for that"),
            _ if partitions == Some(1) => Route::Split("the topic has one partition"),
            _ if !layout.key.is_empty() => Route::Merged("rows with the same `key` may be in different partitions"),
            (_, Some(Format::Influx | Format::TelegrafJson | Format::PrometheusAdapter)) => {
                Route::Merged("a metric's rows may be in different partitions")
            }
            (_, None) => Route::Merged("with no `format`, the series key need not be the message key"),
            (_, Some(_)) => Route::Split("the series key is the message key"),
        }
    }
}
