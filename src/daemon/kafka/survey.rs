//! Keeps an eye on the cluster: whether it answers, how each stream's topics are laid out, and how far they reach.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use rdkafka::Offset;

use super::client::Cluster;
use super::topics::{StreamTopics, Topics};
use crate::daemon::stream::Stream;
use crate::daemon::task::Control;

const INTERVAL: Duration = Duration::from_secs(2);
const INTERVAL_IN_TROUBLE: Duration = Duration::from_millis(500);

/// A stream with its topics as the broker has them.
#[derive(Clone)]
pub struct Wiring {
    pub stream: Arc<Stream>,
    pub topics: StreamTopics,
}

impl PartialEq for Wiring {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stream, &other.stream) && self.topics == other.topics
    }
}

/// Keeps `wirings` up to date for `streams`.
pub fn run(cluster: &Cluster, streams: &[Arc<Stream>], wirings: &Mutex<Vec<Wiring>>, control: &Control) -> Result<()> {
    let topics = Topics::new(cluster)?;
    while !control.stopping() {
        let earlier = wirings.lock().unwrap().clone();
        let (current, trouble) = survey(&topics, streams, &earlier, control);
        wirings.lock().unwrap().clone_from(&current);
        if control.report(trouble.clone()) {
            match &trouble {
                Some(trouble) => tracing::warn!("waiting: {trouble}"),
                None => tracing::info!(brokers = cluster.config.brokers, "connected"),
            }
        }
        for wiring in current.iter().filter(|wiring| !earlier.contains(wiring)) {
            let (config, own) = (&wiring.stream.config, &wiring.topics);
            tracing::info!(stream = config.name, "{}", config.route(Some(own.source.partitions)));
            if let Err(error) = topics.ensure_compacted(&own.changelog.name) {
                tracing::error!(stream = config.name, "{error:#}");
            }
        }
        if trouble.is_none() {
            // Lag stays as it was until a broker answers.
            let _ = note_ends(&topics, streams);
        }
        control.sleep(if trouble.is_some() { INTERVAL_IN_TROUBLE } else { INTERVAL });
    }
    Ok(())
}

/// A stream whose topics cannot be seen just now keeps its earlier wiring.
fn survey(
    topics: &Topics,
    streams: &[Arc<Stream>],
    earlier: &[Wiring],
    control: &Control,
) -> (Vec<Wiring>, Option<String>) {
    let (mut wirings, mut troubles) = (Vec::new(), Vec::new());
    for stream in streams {
        let earlier = earlier.iter().find(|wiring| wiring.stream.config.name == stream.config.name).cloned();
        if control.stopping() {
            wirings.extend(earlier);
            continue;
        }
        match topics.prepare(&stream.config) {
            Ok(prepared) => wirings.extend(prepared.map(|topics| Wiring { stream: stream.clone(), topics })),
            Err(error) => {
                troubles.push(format!("stream {}: {error:#}", stream.config.name));
                wirings.extend(earlier);
            }
        }
    }
    (wirings, (!troubles.is_empty()).then(|| troubles.join("; ")))
}

fn note_ends(topics: &Topics, streams: &[Arc<Stream>]) -> Result<()> {
    for stream in streams {
        let readers = stream.progress.members();
        let ends = topics.ends(readers.iter().filter_map(|progress| progress.partition()))?;
        for progress in &readers {
            let end = progress.partition().and_then(|(topic, partition)| ends.find_partition(topic, partition));
            if let Some(Offset::Offset(end)) = end.map(|end| end.offset()) {
                progress.facts().end = end as u64;
            }
        }
    }
    Ok(())
}
