//! Kafka: partitions as logs, a changelog topic as the store, the consumer group that shares them out, and producers.

mod access;
mod assignment;
mod changelog;
mod client;
mod discovery;
mod fetcher;
mod group;
mod lag;
mod merge;
mod metadata;
mod native;
mod partition;
mod producer;
mod stalls;
mod start;
mod topics;
mod topology;

use std::sync::{Arc, Mutex};

pub use access::ensure_group;
pub use client::{Cluster, FETCH_QUEUE_BYTES, SEND_QUEUE_BYTES};
pub use merge::WINDOW_BYTES as MERGE_WINDOW_BYTES;
pub use metadata::{Metadata, TopicStatus};
pub use native::OutgoingMessage;
pub use producer::{StreamProducer, TrackedProducer};
pub use topics::Topics;
pub use topology::KafkaStream;

use crate::runtime::{GRACE, Worker, Workers};
use topology::StreamTopology;

/// The daemon's dealings with one cluster.
pub struct Kafka {
    pub cluster: Cluster,
    metadata: Arc<Metadata>,
    workers: Arc<Workers>,
    topologies: Arc<Mutex<Vec<StreamTopology>>>,
    /// Absent if streams only publish.
    group: Option<Worker>,
    discovery: Option<Worker>,
}

impl Kafka {
    pub fn new(cluster: Cluster, workers: &Arc<Workers>) -> Self {
        let metadata = Arc::new(Metadata::new(cluster.clone(), client::REQUEST_TIMEOUT));
        Self { cluster, metadata, workers: workers.clone(), topologies: Arc::default(), group: None, discovery: None }
    }

    /// Makes these the streams that run. The instance stays in its group, and one that ran before runs on.
    pub fn follow(&mut self, streams: Vec<KafkaStream>) {
        self.discovery = None;
        if streams.iter().all(|KafkaStream { stream, .. }| stream.config.kafka().is_none()) {
            self.group = None;
        } else if self.group.is_none() {
            let (metadata, topologies, workers) =
                (self.metadata.clone(), self.topologies.clone(), self.workers.clone());
            let group = move |control: &_| group::run(&metadata, &topologies, &workers, control);
            self.group = Some(Worker::spawn(&self.workers, "consumer group".into(), group));
        }
        let (metadata, topologies) = (self.metadata.clone(), self.topologies.clone());
        let discovery = move |control: &_| discovery::run(&metadata, &streams, &topologies, control);
        self.discovery = Some(Worker::spawn(&self.workers, "Kafka".into(), discovery));
    }

    /// Asks every worker to wind up. Dropping waits for them.
    pub fn stop(&self) {
        self.discovery.iter().chain(&self.group).for_each(|worker| worker.stop(GRACE));
    }
}
