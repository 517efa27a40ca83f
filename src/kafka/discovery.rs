//! Polls the cluster: whether it answers, how each stream's topics are laid out, and how far they reach.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use rdkafka::Offset;

use super::client::Cluster;
use super::topics::Topics;
use super::topology::{KafkaStream, StreamTopology};
use crate::runtime::Control;

const INTERVAL: Duration = Duration::from_secs(2);
const INTERVAL_AFTER_PROBLEM: Duration = Duration::from_millis(500);

/// Keeps `topologies` up to date for `streams`.
pub fn run(
    cluster: &Cluster,
    streams: &[KafkaStream],
    topologies: &Mutex<Vec<StreamTopology>>,
    control: &Control,
) -> Result<()> {
    let topics = Topics::new(cluster)?;
    while !control.stopping() {
        let earlier = topologies.lock().unwrap().clone();
        let (current, problem) = discover(&topics, streams, &earlier, control);
        topologies.lock().unwrap().clone_from(&current);
        if control.report(problem.clone()) {
            match &problem {
                Some(problem) => tracing::warn!("waiting: {problem}"),
                None => tracing::info!(brokers = cluster.config.brokers, "connected"),
            }
        }
        for topology in current.iter().filter(|topology| !earlier.contains(topology)) {
            let (config, own) = (&topology.stream.config, &topology.topics);
            tracing::info!(stream = config.name, "{}", config.route(Some(own.source.partitions)));
            if let Err(error) = topics.ensure_compacted(&own.changelog.name) {
                tracing::error!(stream = config.name, "{error:#}");
            }
        }
        if problem.is_none() {
            // Lag stays as it was until a broker answers.
            let _ = note_ends(&topics, streams);
        }
        control.sleep(if problem.is_some() { INTERVAL_AFTER_PROBLEM } else { INTERVAL });
    }
    Ok(())
}

/// A stream whose topics cannot be seen just now keeps its earlier topology.
fn discover(
    topics: &Topics,
    streams: &[KafkaStream],
    earlier: &[StreamTopology],
    control: &Control,
) -> (Vec<StreamTopology>, Option<String>) {
    let (mut topologies, mut problems) = (Vec::new(), Vec::new());
    for KafkaStream { stream, producer } in streams {
        let earlier = earlier.iter().find(|topology| topology.stream.config.name == stream.config.name).cloned();
        if control.stopping() {
            topologies.extend(earlier);
            continue;
        }
        match topics.prepare(&stream.config) {
            Ok(prepared) => topologies.extend(prepared.map(|topics| StreamTopology {
                stream: stream.clone(),
                producer: producer.clone(),
                topics,
            })),
            Err(error) => {
                problems.push(format!("stream {}: {error:#}", stream.config.name));
                topologies.extend(earlier);
            }
        }
    }
    (topologies, (!problems.is_empty()).then(|| problems.join("; ")))
}

fn note_ends(topics: &Topics, streams: &[KafkaStream]) -> Result<()> {
    for KafkaStream { stream, .. } in streams {
        let readers = stream.progress.items();
        let ends = topics.ends(readers.iter().filter_map(|progress| progress.partition()))?;
        for progress in &readers {
            let end = progress.partition().and_then(|(topic, partition)| ends.find_partition(topic, partition));
            if let Some(Offset::Offset(end)) = end.map(|end| end.offset()) {
                progress.positions().end = end as u64;
            }
        }
    }
    Ok(())
}
