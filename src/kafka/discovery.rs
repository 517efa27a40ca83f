//! Polls the cluster: whether it answers, how each stream's topics are laid out, and what holds a stream up.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::lag;
use super::metadata::Metadata;
use super::topics::Topics;
use super::topology::{KafkaStream, StreamTopology};
use crate::runtime::Control;

const INTERVAL: Duration = Duration::from_secs(2);
const INTERVAL_AFTER_PROBLEM: Duration = Duration::from_millis(500);

/// Keeps `topologies` up to date for `streams`.
pub fn run(
    metadata: &Arc<Metadata>,
    streams: &[KafkaStream],
    topologies: &Mutex<Vec<StreamTopology>>,
    control: &Control,
) -> Result<()> {
    let topics = Topics::new(metadata.clone());
    while !control.stopping() {
        let earlier = topologies.lock().unwrap().clone();
        let (mut current, mut problems, mut answered) = (Vec::new(), Vec::new(), Vec::new());
        for stream in streams {
            let config = &stream.stream.config;
            let earlier = earlier.iter().find(|topology| topology.stream.config.name == config.name);
            if control.stopping() {
                current.extend(earlier.cloned());
                continue;
            }
            let problem = match topics.prepare(config) {
                Ok(prepared) => {
                    let topology = prepared.map(|topics| StreamTopology::new(stream, topics));
                    let changed = topology.as_ref().filter(|&topology| Some(topology) != earlier);
                    changed.inspect(|topology| announce(topology, earlier, &topics));
                    current.extend(topology);
                    answered.push(&stream.stream);
                    obstacle(stream, &topics)
                }
                // A stream whose topics cannot be seen just now keeps its earlier topology.
                Err(error) => {
                    current.extend(earlier.cloned());
                    Some(format!("{error:#}"))
                }
            };
            problems.extend(problem.map(|problem| format!("stream {}: {problem}", config.name)));
        }
        *topologies.lock().unwrap() = current;
        let problem = (!problems.is_empty()).then(|| problems.join("; "));
        if control.report(problem.clone()) {
            match &problem {
                Some(problem) => tracing::warn!("waiting: {problem}"),
                None => tracing::info!(brokers = metadata.cluster.config.brokers, "connected"),
            }
        }
        for stream in answered.into_iter().filter(|_| !control.stopping()) {
            // Lag stays as it was until a broker answers.
            let _ = lag::update(metadata, stream);
        }
        metadata.serve();
        control.sleep(if problem.is_some() { INTERVAL_AFTER_PROBLEM } else { INTERVAL });
    }
    Ok(())
}

/// Logs how a stream runs from now on, and reads the settings of its topics.
fn announce(topology: &StreamTopology, earlier: Option<&StreamTopology>, topics: &Topics) {
    let (config, own) = (&topology.stream.config, &topology.topics);
    tracing::info!(stream = config.name, "{}", config.route(Some(own.source.partitions)));
    if own.journal.is_none() && earlier.is_some_and(|earlier| earlier.topics.source.partitions < own.source.partitions)
    {
        let (name, partitions) = (&own.source.name, own.source.partitions);
        tracing::warn!(
            stream = config.name,
            "topic {name} now has {partitions} partitions. A key whose messages move to another starts afresh there"
        );
    }
    if let Some(limit) = topics.message_limit(config, own.source.partitions) {
        topology.producer.fit(limit);
    }
    if let Err(error) = topics.ensure_compacted(&own.changelog.name) {
        tracing::error!(stream = config.name, "{error:#}");
    }
}

/// What keeps a stream whose topics all exist from reading or writing. librdkafka waits these out in silence.
fn obstacle(KafkaStream { stream, producer }: &KafkaStream, topics: &Topics) -> Option<String> {
    let status = |name: &str| topics.metadata.last_status(name);
    let source = stream.config.kafka().and_then(|source| status(&source.topic));
    let written = topics.specs(&stream.config, source.as_ref().map_or(1, |source| source.topic.partitions));
    for status in source.into_iter().chain(written.iter().filter_map(|spec| status(&spec.name))) {
        let leaderless = status.partitions.iter().filter(|(_, replicas)| !replicas.has_leader);
        if let Some(number) = leaderless.map(|(number, _)| number).min() {
            return Some(format!("partition {number} of topic {} has no leader", status.topic.name));
        }
    }
    let (topic, number) = producer.stalled_partition()?;
    Some(match status(&topic).and_then(|status| status.partitions.get(&number).copied()) {
        Some(replicas) => format!(
            "writes to partition {number} of topic {topic} are not confirmed. It has {} of {} replicas in sync: see \
             min.insync.replicas",
            replicas.in_sync, replicas.assigned
        ),
        None => format!("writes to topic {topic} are not confirmed"),
    })
}
