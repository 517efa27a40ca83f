//! Whether the cluster will let a stream into its consumer group.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use rdkafka::TopicPartitionList;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode;

use super::client::{Cluster, REQUEST_TIMEOUT};
use crate::runtime::{TICK, drop_within};

/// A new cluster makes its offsets topic first.
const PATIENCE: Duration = Duration::from_secs(20);

/// Why a consumer that met `error` is not let into its group, if trying again will not help.
pub fn refusal(cluster: &Cluster, error: RDKafkaErrorCode) -> Option<String> {
    match error {
        RDKafkaErrorCode::GroupAuthorizationFailed => {
            Some(format!("no ACL allows Read on group {}", cluster.config.group))
        }
        RDKafkaErrorCode::UnsupportedVersion | RDKafkaErrorCode::UnsupportedFeature if !cluster.is_classic() => {
            Some("the broker does not offer `group.protocol=consumer`, which needs Kafka 4.0".into())
        }
        _ => None,
    }
}

/// Fails if the group would be refused. It does not join, since that would take partitions from running instances.
pub fn ensure_group(cluster: &Cluster, source: &str) -> Result<()> {
    let consumer: BaseConsumer<_> = cluster.client(&[("enable.auto.commit", "false")], cluster.errors.clone())?;
    let (began, mut asked) = (Instant::now(), TopicPartitionList::new());
    asked.add_partition(source, 0);
    while let Err(error) = consumer.committed_offsets(asked.clone(), 10 * TICK) {
        // A refusal to name the group's coordinator comes as an event, and the question only times out.
        let errors = [Some(error), consumer.poll(TICK).and_then(Result::err)];
        if let Some(refusal) = errors.iter().flatten().find_map(|error| refusal(cluster, error.rdkafka_error_code()?)) {
            bail!(refusal);
        }
        ensure!(began.elapsed() < PATIENCE, "no broker answers for group {}", cluster.config.group);
    }
    if cluster.is_classic() { Ok(()) } else { ensure_protocol(cluster, source) }
}

/// Joins a group of its own for a moment. If ACLs forbid that group, nothing is learned.
fn ensure_protocol(cluster: &Cluster, source: &str) -> Result<()> {
    let group = format!("{}.check", cluster.config.group);
    let settings = [("group.id", group.as_str()), ("enable.auto.commit", "false")];
    let consumer: BaseConsumer<_> = cluster.client(&settings, cluster.errors.clone())?;
    consumer.subscribe(&[source])?;
    let began = Instant::now();
    while began.elapsed() < PATIENCE && consumer.poll(TICK).is_none() && consumer.assignment()?.count() == 0 {}
    let error = consumer.client().fatal_error().map(|(error, _)| error);
    drop_within(consumer, REQUEST_TIMEOUT);
    match error
        .filter(|&error| error != RDKafkaErrorCode::GroupAuthorizationFailed)
        .and_then(|error| refusal(cluster, error))
    {
        Some(refusal) => bail!(refusal),
        None => Ok(()),
    }
}
