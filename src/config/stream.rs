//! A `[[stream]]` table.

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde::Deserialize;

use super::{KafkaSource, Source};
use crate::model_file::read_model;
use regimed_data::Body;
use regimed_engine::{Limits, Plan};
use regimed_engine::{Options, Settings};
use regimed_formats::{Layout, TimeUnit};

/// One checked stream.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "StreamTable")]
pub struct StreamConfig {
    /// Its name in records, metrics and URLs.
    pub name: String,
    /// Where its rows come from.
    pub(crate) source: Source,
    /// Where its records go.
    pub(crate) publish: Publish,
    /// The bounds on what it takes and holds.
    pub(crate) limits: StreamLimits,
    /// Its `detector` table as written.
    pub(crate) detector: Options,
    /// What decides its records, for the stream as a whole.
    pub plan: Plan,
}

/// A stream as the user writes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StreamTable {
    name: String,
    source: Source,
    #[serde(default)]
    key: Vec<String>,
    time: Option<String>,
    time_unit: Option<TimeUnit>,
    #[serde(default)]
    columns: Vec<String>,
    #[serde(default)]
    measurements: Vec<String>,
    #[serde(default)]
    publish: Publish,
    #[serde(default)]
    detector: Options,
    #[serde(default)]
    limits: StreamLimits,
}

/// The topic for each type of record.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    /// For `state` records.
    pub states: Option<String>,
    /// For `change` records.
    pub changes: Option<String>,
    /// For `alert` records.
    pub alerts: Option<String>,
    /// For `class` records.
    pub classes: Option<String>,
}

impl Publish {
    /// Where a record goes, if anywhere.
    pub fn topic_for(&self, body: &Body) -> Option<&str> {
        match body {
            Body::State { .. } => self.states.as_deref(),
            Body::Change { .. } => self.changes.as_deref(),
            Body::Alert(_) => self.alerts.as_deref(),
            Body::Class { .. } => self.classes.as_deref(),
        }
    }

    /// Refuses topics of which none would ever get a record.
    fn check(&self, is_classifier: bool) -> Result<()> {
        let has_regimes = self.states.is_some() || self.changes.is_some() || self.alerts.is_some();
        match (is_classifier, has_regimes, self.classes.is_some()) {
            (true, true, false) => anyhow::bail!("the model is a classifier, whose records go to `publish.classes`"),
            (false, false, true) => anyhow::bail!("`publish.classes` needs a classifier as `detector.model`"),
            _ => Ok(()),
        }
    }

    /// Each topic, once.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        let topics = [&self.states, &self.changes, &self.alerts, &self.classes].into_iter().flatten();
        topics.map(String::as_str).collect::<std::collections::BTreeSet<_>>().into_iter()
    }
}

/// The `limits` of a stream.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StreamLimits {
    /// The most keys, over all partitions.
    pub keys: usize,
    /// The most columns in one key.
    pub columns: usize,
    /// The event time without a row after which a key leaves `/metrics` and may make room for a newcomer.
    #[serde(deserialize_with = "regimed_data::duration::deserialize")]
    pub idle: SignedDuration,
    /// The most keys that one instance shows in `/metrics`.
    pub exported_keys: usize,
    /// The largest Kafka message or HTTP body.
    pub message_bytes: usize,
    /// The size at which the local journal takes no more.
    pub journal_bytes: u64,
}

impl Default for StreamLimits {
    fn default() -> Self {
        let Limits { keys, columns, idle, message_bytes } = Limits::default();
        Self { keys, columns, idle, exported_keys: 10_000, message_bytes, journal_bytes: 1 << 30 }
    }
}

impl TryFrom<StreamTable> for StreamConfig {
    type Error = String;

    fn try_from(table: StreamTable) -> Result<Self, String> {
        let name = table.name.clone();
        Self::check(table).map_err(|error| format!("stream {name}: {error:#}"))
    }
}

impl StreamConfig {
    fn check(table: StreamTable) -> Result<Self> {
        let StreamTable { name, source, key, time, time_unit, columns, mut measurements, publish, detector, limits } =
            table;
        let (format, rate, selected) = match &source {
            Source::Kafka(source) => (source.format, source.rate, &source.measurements),
            Source::Http(source) => (source.format, source.rate, &source.measurements),
            Source::Prometheus(_) => (None, None, &Vec::new()),
        };
        measurements.extend_from_slice(selected);
        let columns = match &source {
            Source::Prometheus(source) if columns.is_empty() && detector.model.is_none() => source.columns(),
            _ => columns,
        };
        let model = detector.model.as_deref().map(read_model).transpose().context("`detector`")?;
        let plan = Plan {
            stream: name.clone(),
            layout: Layout { format, rate, key, time, time_unit, columns, measurements, ..Layout::default() },
            settings: Settings::new(detector.clone(), model).context("`detector`")?,
            limits: Limits {
                keys: limits.keys,
                columns: limits.columns,
                idle: limits.idle,
                message_bytes: limits.message_bytes,
            },
            ..Plan::default()
        };
        let config = Self { name, source, publish, limits, detector, plan };
        config.validate()?;
        Ok(config)
    }

    fn validate(&self) -> Result<()> {
        ensure_name("`name`", &self.name, 100)?;
        self.plan.check().and_then(|()| self.plan.check_column_names())?;
        self.publish.check(self.plan.settings.classifier().is_some())?;
        self.publish.topics().try_for_each(|topic| ensure_name("a topic in `publish`", topic, 249))?;
        if let Some(source) = self.kafka() {
            ensure_name("`topic`", &source.topic, 249)?;
            ensure!(self.publish.topics().all(|topic| topic != source.topic), "it would publish to the topic it reads");
        }
        if let Source::Prometheus(source) = &self.source {
            source.validate(&self.plan)?;
        }
        let StreamLimits { keys, columns, idle, message_bytes, journal_bytes, .. } = self.limits;
        ensure!(
            keys > 0 && columns > 0 && idle.is_positive() && message_bytes > 0 && journal_bytes > 0,
            "each of `limits` but `exported_keys` must be above 0"
        );
        ensure!(self.plan.columns().len() <= columns, "it has more columns than `limits.columns` allows");
        Ok(())
    }

    /// The source, if it is Kafka. Every other kind goes through a local journal.
    pub(crate) fn kafka(&self) -> Option<&KafkaSource> {
        if let Source::Kafka(source) = &self.source { Some(source) } else { None }
    }

    /// Whether it reads from Kafka or publishes to it.
    pub(crate) fn uses_kafka(&self) -> bool {
        self.kafka().is_some() || self.publish.topics().next().is_some()
    }
}

/// Names become parts of topics, paths and URLs, so all keep to Kafka's rule for topics.
pub fn ensure_name(what: &str, name: &str, longest: usize) -> Result<()> {
    let allowed = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    ensure!(
        name.chars().all(allowed) && name.len() <= longest && !matches!(name, "" | "." | ".."),
        "{what} is {name:?}, and must be 1 to {longest} letters, digits, dots, dashes or underscores"
    );
    Ok(())
}
