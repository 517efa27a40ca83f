//! What can be said about a configuration without running it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use regimed_engine::Series;

use crate::config::{Config, Source, StreamConfig};
use crate::kafka::{
    Cluster, FETCH_QUEUE_BYTES, MERGE_WINDOW_BYTES, Metadata, SEND_QUEUE_BYTES, TopicStatus, Topics, ensure_group,
};
use crate::local::CACHE_BYTES;
use crate::runtime::unit::SNAPSHOT_BACKLOG_BYTES;
use crate::web::IngestLimiter;

/// A first handshake with a busy broker can take seconds, and nothing tries again here.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// What the engine holds for a key beside its detector: labels of ordinary length, ordering and the summary.
const KEY_OVERHEAD: usize = 640;
/// A column's name and its held fragment.
const COLUMN_OVERHEAD: usize = 80;
/// A key's lines on the metrics page and their copy.
const EXPORTED_KEY_BYTES: usize = 2048;

/// The most memory that a stream's limits allow, in bytes.
pub struct Memory {
    /// For all its keys, each with the configured columns, or with one if the data decides.
    pub keys: u64,
    /// For all its keys at the limit on columns, if the data decides.
    pub widest_keys: Option<u64>,
    /// For its queues and caches.
    pub buffers: u64,
}

impl Memory {
    /// The program itself, its threads and its connections.
    pub const BASE: u64 = 64 << 20;
    /// The number of partitions that is reckoned with where no broker was asked.
    pub const ASSUMED_PARTITIONS: i32 = 16;

    /// The memory of one instance that runs all of `stream`.
    pub fn of(stream: &StreamConfig, partitions: Option<i32>) -> Self {
        let limits = &stream.limits;
        let keys_of = |columns| {
            let key = Series::most_bytes(&stream.plan.settings, columns) + KEY_OVERHEAD + columns * COLUMN_OVERHEAD;
            (key as u64).saturating_mul(limits.keys as u64)
        };
        let queues = partitions.unwrap_or(Self::ASSUMED_PARTITIONS) as usize * FETCH_QUEUE_BYTES;
        let source = match &stream.source {
            Source::Kafka(_) if stream.route(partitions).is_merged() => 2 * queues + MERGE_WINDOW_BYTES,
            Source::Kafka(_) => queues,
            _ => 2 * CACHE_BYTES + IngestLimiter::most_bytes(limits.message_bytes),
        };
        let sink = if stream.uses_kafka() { SEND_QUEUE_BYTES } else { 0 };
        let page = limits.exported_keys.min(limits.keys) * EXPORTED_KEY_BYTES;
        let columns = stream.plan.columns().len();
        Self {
            keys: keys_of(columns.max(1)),
            widest_keys: (columns == 0).then(|| keys_of(limits.columns)),
            buffers: (source + sink + page + SNAPSHOT_BACKLOG_BYTES) as u64,
        }
    }
}

/// What the outside world says about one stream.
#[derive(Default)]
pub struct ConnectReport {
    /// How many partitions its source topic has.
    pub partitions: Option<i32>,
    /// One sentence for each thing that was tried.
    pub notes: Vec<String>,
}

/// Logs in and looks for what `stream` needs. It creates nothing.
pub fn connect(config: &Config, stream: &StreamConfig) -> Result<ConnectReport> {
    let mut report = ConnectReport::default();
    if let Source::Prometheus(source) = &stream.source {
        report.notes = crate::sources::prometheus::try_queries(source, &stream.plan)?;
    }
    let Some(kafka) = config.kafka.as_ref().filter(|_| stream.uses_kafka()) else { return Ok(report) };
    let metadata = Arc::new(Metadata::new(Cluster::new(kafka.clone()), CONNECT_TIMEOUT));
    let topics = Topics::new(metadata.clone());
    if let Some(source) = stream.kafka() {
        let TopicStatus { topic, may_read, .. } =
            metadata.status(&source.topic)?.with_context(|| format!("topic {} does not exist", source.topic))?;
        ensure!(may_read, "no ACL allows Read on topic {}", topic.name);
        ensure_group(&metadata.cluster, &topic.name)?;
        report.notes.push(format!("topic {} has {} partitions", topic.name, topic.partitions));
        report.partitions = Some(topic.partitions);
    }
    for spec in topics.specs(stream, report.partitions.unwrap_or(1)) {
        let status = metadata.status(&spec.name)?;
        if let Some(TopicStatus { may_read, may_write, .. }) = status {
            let is_only_written = stream.publish.topics().any(|topic| topic == spec.name);
            ensure!(may_write, "no ACL allows Write on topic {}", spec.name);
            ensure!(may_read || is_only_written, "no ACL allows Read on topic {}", spec.name);
        }
        let exists = status.is_some();
        if exists && spec.compacted {
            topics.ensure_compacted(&spec.name)?;
        }
        let fate = if exists { "exists" } else { "is missing, and will be created if the broker allows" };
        report.notes.push(format!("{} {fate}", spec.describe()));
    }
    Ok(report)
}
