//! Kafka as a source, as a sink and as the home of checkpoints.

mod bulk;
mod changelog;
mod client;
mod group;
mod job;
mod merge;
mod partition;
mod publisher;
mod survey;
mod topics;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use bulk::Outgoing;
pub use client::{Cluster, FETCH_QUEUE_BYTES, SEND_QUEUE_BYTES};
pub use merge::WINDOW_BYTES as MERGE_WINDOW_BYTES;
pub use publisher::{Outlet, Publisher};
pub use topics::Topics;

use super::stream::Stream;
use super::task::{GRACE, Task, Workers};
use survey::Wiring;

/// How long a question to a broker may take. It also bounds how late a worker sees that it should stop.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// The daemon's dealings with one cluster.
pub struct Kafka {
    pub cluster: Cluster,
    workers: Arc<Workers>,
    wirings: Arc<Mutex<Vec<Wiring>>>,
    /// Absent if streams only publish.
    group: Option<Task>,
    survey: Option<Task>,
}

impl Kafka {
    pub fn new(cluster: Cluster, workers: &Arc<Workers>) -> Self {
        Self { cluster, workers: workers.clone(), wirings: Arc::default(), group: None, survey: None }
    }

    /// Makes these the streams that run. The instance stays in its group, and one that ran before runs on.
    pub fn follow(&mut self, streams: &[Arc<Stream>]) {
        let streams: Vec<_> = streams.iter().filter(|stream| stream.config.uses_kafka()).cloned().collect();
        self.survey = None;
        if streams.iter().all(|stream| stream.config.kafka().is_none()) {
            self.group = None;
        } else if self.group.is_none() {
            let (cluster, wirings, workers) = (self.cluster.clone(), self.wirings.clone(), self.workers.clone());
            let group = move |control: &_| group::run(&cluster, &wirings, &workers, control);
            self.group = Some(Task::spawn(&self.workers, "consumer group".into(), group));
        }
        let (cluster, wirings) = (self.cluster.clone(), self.wirings.clone());
        let survey = move |control: &_| survey::run(&cluster, &streams, &wirings, control);
        self.survey = Some(Task::spawn(&self.workers, "Kafka".into(), survey));
    }

    /// Asks every worker to wind up. Dropping waits for them.
    pub fn stop(&self) {
        self.survey.iter().chain(&self.group).for_each(|task| task.stop(GRACE));
    }
}
