//! Keeps an eye on the cluster: whether it answers, how each stream's topics are laid out, and how far they reach.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use rdkafka::Offset;

use super::client::Cluster;
use super::topics::{Layout, Topics};
use crate::daemon::stream::Stream;
use crate::daemon::task::Control;

const INTERVAL: Duration = Duration::from_secs(2);
const INTERVAL_IN_TROUBLE: Duration = Duration::from_millis(500);

/// A stream that is ready to be consumed.
#[derive(Clone)]
pub struct Plan {
    pub stream: Arc<Stream>,
    pub layout: Layout,
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stream, &other.stream) && self.layout == other.layout
    }
}

/// Keeps `plans` up to date for `streams`.
pub fn run(cluster: &Cluster, streams: &[Arc<Stream>], plans: &Mutex<Vec<Plan>>, control: &Control) -> Result<()> {
    let topics = Topics::new(cluster)?;
    while !control.stopping() {
        let earlier = plans.lock().unwrap().clone();
        let (current, trouble) = survey(&topics, streams, &earlier, control);
        plans.lock().unwrap().clone_from(&current);
        if control.report(trouble.clone()) {
            match &trouble {
                Some(trouble) => tracing::warn!("waiting: {trouble}"),
                None => tracing::info!(brokers = cluster.config.brokers, "connected"),
            }
        }
        for plan in current.iter().filter(|plan| !earlier.contains(plan)) {
            let (config, layout) = (&plan.stream.config, &plan.layout);
            tracing::info!(stream = config.name, "{}", config.route(Some(layout.source.partitions)));
            if let Err(error) = topics.ensure_compacted(&layout.changelog.name) {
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

/// A stream whose topics cannot be seen just now keeps its earlier plan.
fn survey(
    topics: &Topics,
    streams: &[Arc<Stream>],
    earlier: &[Plan],
    control: &Control,
) -> (Vec<Plan>, Option<String>) {
    let (mut plans, mut troubles) = (Vec::new(), Vec::new());
    for stream in streams {
        let earlier = earlier.iter().find(|plan| plan.stream.config.name == stream.config.name).cloned();
        if control.stopping() {
            plans.extend(earlier);
            continue;
        }
        match topics.prepare(&stream.config) {
            Ok(layout) => plans.extend(layout.map(|layout| Plan { stream: stream.clone(), layout })),
            Err(error) => {
                troubles.push(format!("stream {}: {error:#}", stream.config.name));
                plans.extend(earlier);
            }
        }
    }
    (plans, (!troubles.is_empty()).then(|| troubles.join("; ")))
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
