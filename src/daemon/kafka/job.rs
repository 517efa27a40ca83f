//! The worker that an assigned partition calls for.

use std::sync::Arc;

use super::changelog::Changelog;
use super::merge;
use super::partition::Fetcher;
use super::survey::Wiring;
use super::topics::Topic;
use crate::daemon::config::Start;
use crate::daemon::stream::Progress;
use crate::daemon::task::{Task, Workers};
use crate::daemon::unit::{self, Encoding, Setup};

/// A topic and the number of one of its partitions.
pub type Place = (String, i32);

pub struct Job {
    pub wiring: Wiring,
    /// The partition whose owner does this job.
    pub place: Place,
    /// One for each partition that it reads.
    pub progress: Vec<Arc<Progress>>,
    /// Absent once it has ended.
    pub task: Option<Task>,
}

impl Job {
    /// The topics whose partitions the group shares out for `wiring`.
    pub fn topics(wiring: &Wiring) -> impl Iterator<Item = &str> {
        [&wiring.topics.source].into_iter().chain(&wiring.topics.journal).map(|topic| topic.name.as_str())
    }

    /// Starts what `wiring` asks of the owner of `place`, if anything.
    pub fn start(wiring: &Wiring, place: &Place, fetcher: &Fetcher, workers: &Workers) -> Option<Self> {
        let (source, (topic, number)) = (&wiring.topics.source, place);
        let (progress, task) = match &wiring.topics.journal {
            None if *topic == source.name => start_unit(wiring, source, *number, fetcher, workers),
            Some(journal) if *topic == journal.name => start_unit(wiring, journal, *number, fetcher, workers),
            // The group gives the first partition to exactly one instance, which is all the election that is needed.
            Some(_) if *topic == source.name && *number == 0 => start_merge(wiring, fetcher, workers),
            _ => return None,
        };
        Some(Self { wiring: wiring.clone(), place: place.clone(), progress, task: Some(task) })
    }
}

fn start_unit(
    wiring: &Wiring,
    log: &Topic,
    number: i32,
    fetcher: &Fetcher,
    workers: &Workers,
) -> (Vec<Arc<Progress>>, Task) {
    let (wiring, log, fetcher) = (wiring.clone(), log.clone(), fetcher.clone());
    let progress = wiring.stream.progress.enrol(Progress::of_partition(&log.name, number));
    let name = format!("stream {}, partition {number}", wiring.stream.config.name);
    let shared = vec![progress.clone()];
    let task = Task::spawn(workers, name, move |control| {
        let (stream, config) = (&*wiring.stream, &wiring.stream.config);
        let (encoding, start) = match config.kafka().filter(|_| wiring.topics.journal.is_none()) {
            // Keyless messages in different partitions must not pass for one series.
            Some(source) => {
                (Encoding::Messages { fallback_key: (number > 0).then(|| format!("partition {number}")) }, source.start)
            }
            None => (Encoding::Merged, Start::Earliest),
        };
        let mut setup = Setup { stream, plan: config.plan.clone(), encoding, start, progress: &progress, control };
        setup.plan.limits.keys = config.limits.keys.div_ceil(log.partitions as usize);
        let store = Changelog::new(&log.name, number, &wiring, &fetcher, control)?;
        unit::run(setup, fetcher.partition(&log.name, number, control)?, store)
    });
    (shared, task)
}

fn start_merge(wiring: &Wiring, fetcher: &Fetcher, workers: &Workers) -> (Vec<Arc<Progress>>, Task) {
    let (wiring, fetcher) = (wiring.clone(), fetcher.clone());
    let source = &wiring.topics.source;
    let follow = |number| wiring.stream.progress.enrol(Progress::of_partition(&source.name, number));
    let progress: Vec<_> = (0..source.partitions).map(follow).collect();
    let name = format!("stream {}, merge", wiring.stream.config.name);
    (progress.clone(), Task::spawn(workers, name, move |control| merge::run(&wiring, &fetcher, &progress, control)))
}
