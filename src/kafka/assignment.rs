//! The worker that an assigned partition calls for.

use std::sync::Arc;

use super::changelog::Changelog;
use super::fetcher::Fetcher;
use super::metadata::Topic;
use super::partition::Partition;
use super::topology::StreamTopology;
use super::{merge, start};
use crate::config::Start;
use crate::runtime::unit::{self, UnitSetup};
use crate::runtime::{Encoding, LogProgress, Worker, Workers};

/// A topic and the number of one of its partitions.
pub type TopicPartition = (String, i32);

/// A partition that the group has given to this instance, and the worker that it calls for.
pub struct Assignment {
    pub topology: StreamTopology,
    /// The partition whose owner runs the worker.
    pub partition: TopicPartition,
    /// One for each partition that it reads.
    pub progress: Vec<Arc<LogProgress>>,
    /// Absent once it has ended.
    pub worker: Option<Worker>,
}

impl Assignment {
    /// The topics whose partitions the group shares out for `topology`.
    pub fn topics(topology: &StreamTopology) -> impl Iterator<Item = &str> {
        [&topology.topics.source].into_iter().chain(&topology.topics.journal).map(|topic| topic.name.as_str())
    }

    /// Starts what `topology` asks of the owner of `partition`, if anything.
    pub fn start(
        topology: &StreamTopology,
        partition: &TopicPartition,
        fetcher: &Fetcher,
        workers: &Workers,
    ) -> Option<Self> {
        let (source, (topic, number)) = (&topology.topics.source, partition);
        // The group may hear of a new partition before discovery does.
        let has = |known: &Topic| *topic == known.name && *number < known.partitions;
        let (progress, worker) = match &topology.topics.journal {
            None if has(source) => start_unit(topology, source, *number, fetcher, workers),
            Some(journal) if has(journal) => start_unit(topology, journal, *number, fetcher, workers),
            // The group gives the first partition to exactly one instance, which is all the election that is needed.
            Some(_) if *topic == source.name && *number == 0 => start_merge(topology, fetcher, workers),
            _ => return None,
        };
        Some(Self { topology: topology.clone(), partition: partition.clone(), progress, worker: Some(worker) })
    }
}

fn start_unit(
    topology: &StreamTopology,
    log: &Topic,
    number: i32,
    fetcher: &Fetcher,
    workers: &Workers,
) -> (Vec<Arc<LogProgress>>, Worker) {
    let (topology, log, fetcher) = (topology.clone(), log.clone(), fetcher.clone());
    let progress = topology.stream.progress.add(LogProgress::of_partition(&log.name, number));
    let name = format!("stream {}, partition {number}", topology.stream.config.name);
    let shared = vec![progress.clone()];
    let worker = Worker::spawn(workers, name, move |control| {
        let (stream, config) = (&*topology.stream, &topology.stream.config);
        let (encoding, start) = match topology.topics.journal {
            None => (
                // Keyless messages in different partitions must not pass for one series.
                Encoding::Messages { fallback_key: (number > 0).then(|| format!("partition {number}")) },
                start::of_partition(number, &topology, &fetcher, control)?,
            ),
            Some(_) => (Encoding::Merged, Start::Earliest),
        };
        let mut setup = UnitSetup { stream, plan: config.plan.clone(), encoding, start, progress: &progress, control };
        setup.plan.limits.keys = config.limits.keys.div_ceil(log.partitions as usize);
        let store = Changelog::new(&log.name, number, &topology, &fetcher, control)?;
        unit::run(setup, Partition::open(&fetcher, &log, number, control)?, store)
    });
    (shared, worker)
}

fn start_merge(topology: &StreamTopology, fetcher: &Fetcher, workers: &Workers) -> (Vec<Arc<LogProgress>>, Worker) {
    let (topology, fetcher) = (topology.clone(), fetcher.clone());
    let source = &topology.topics.source;
    let follow = |number| topology.stream.progress.add(LogProgress::of_partition(&source.name, number));
    let progress: Vec<_> = (0..source.partitions).map(follow).collect();
    let name = format!("stream {}, merge", topology.stream.config.name);
    (progress.clone(), Worker::spawn(workers, name, move |control| merge::run(&topology, &fetcher, &progress, control)))
}
