//! Membership of the consumer group: a worker runs for each partition that the group gives to this instance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::KafkaError;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::client::{Cluster, Errors};
use super::job::{Job, Place};
use super::partition::Fetcher;
use super::survey::Wiring;
use crate::daemon::task::{Control, GRACE, TICK, Workers, drop_within};

const LEAVE_TIMEOUT: Duration = Duration::from_millis(1500);

/// Stays in the group, and runs `wirings` on the partitions that it is given.
pub fn run(cluster: &Cluster, wirings: &Mutex<Vec<Wiring>>, workers: &Arc<Workers>, control: &Control) -> Result<()> {
    // librdkafka's own timer commits, since it knows not to in the middle of a rebalance.
    let settings =
        [("enable.auto.commit", "true"), ("auto.commit.interval.ms", "1000"), ("auto.offset.reset", "latest")];
    while !control.stopping() {
        let context = Member { errors: cluster.errors.clone(), holdings: Mutex::default() };
        let consumer: BaseConsumer<Member> = cluster.client(&settings, context)?;
        let outcome = take_part(&consumer, cluster, wirings, workers, control);
        consumer.context().holdings.lock().unwrap().end_jobs(&consumer, GRACE, |_| true);
        leave(consumer);
        outcome?;
    }
    Ok(())
}

/// Closing a consumer waits for a broker that may be away, so it is done on a thread that can be left behind.
fn leave(consumer: BaseConsumer<Member>) {
    consumer.context().holdings.lock().unwrap().fetchers.clear();
    drop_within(consumer, LEAVE_TIMEOUT);
}

/// Returns when it is asked to stop, or needs a new consumer.
fn take_part(
    consumer: &BaseConsumer<Member>,
    cluster: &Cluster,
    wirings: &Mutex<Vec<Wiring>>,
    workers: &Workers,
    control: &Control,
) -> Result<()> {
    let mut subscribed = BTreeSet::new();
    while !control.stopping() {
        let wirings = wirings.lock().unwrap().clone();
        let topics: BTreeSet<String> = wirings.iter().flat_map(Job::topics).map(str::to_owned).collect();
        if topics != subscribed {
            // librdkafka aborts if the subscription changes while a consumer is finding its way back into the group.
            if !subscribed.is_empty() && consumer.context().holdings.lock().unwrap().assigned.is_empty() {
                return Ok(());
            }
            match topics.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
                [] => consumer.unsubscribe(),
                topics => consumer.subscribe(topics)?,
            }
            subscribed = topics;
        }
        if let Some(Err(error @ KafkaError::MessageConsumptionFatal(_))) = consumer.poll(TICK) {
            bail!(error);
        }
        let mut holdings = consumer.context().holdings.lock().unwrap();
        holdings.follow(&wirings, consumer, cluster, workers)?;
        holdings.store_offsets(consumer);
        holdings.fetchers.iter().for_each(|(_, fetcher)| fetcher.serve());
        control.report((!holdings.joined).then(|| "joining".into()));
    }
    Ok(())
}

#[derive(Default)]
struct Holdings {
    joined: bool,
    assigned: BTreeSet<Place>,
    fetchers: Vec<(Wiring, Fetcher)>,
    jobs: Vec<Job>,
}

impl Holdings {
    /// Ends the jobs of wirings that are gone, and starts those that the assignment calls for.
    fn follow(
        &mut self,
        wirings: &[Wiring],
        consumer: &BaseConsumer<Member>,
        cluster: &Cluster,
        workers: &Workers,
    ) -> Result<()> {
        self.end_jobs(consumer, GRACE, |job| !wirings.contains(&job.wiring));
        self.fetchers.retain(|(wiring, _)| wirings.contains(wiring));
        for wiring in wirings {
            if self.fetchers.iter().all(|(known, _)| known != wiring) {
                self.fetchers.push((wiring.clone(), Fetcher::new(cluster)?));
            }
        }
        for (wiring, fetcher) in &self.fetchers {
            let running: BTreeSet<_> =
                self.jobs.iter().filter(|job| job.wiring == *wiring).map(|job| &job.place).collect();
            let idle = self.assigned.iter().filter(|place| !running.contains(place));
            let started: Vec<_> = idle.filter_map(|place| Job::start(wiring, place, fetcher, workers)).collect();
            self.jobs.extend(started);
        }
        Ok(())
    }

    fn end_jobs(&mut self, consumer: &BaseConsumer<Member>, grace: Duration, ends: impl Fn(&Job) -> bool) {
        let tasks: Vec<_> = self.jobs.iter_mut().filter(|job| ends(job)).filter_map(|job| job.task.take()).collect();
        if tasks.is_empty() {
            return;
        }
        tasks.iter().for_each(|task| task.stop(grace));
        drop(tasks);
        self.store_offsets(consumer);
        self.jobs.retain(|job| job.task.is_some());
    }

    /// The group's offsets only show progress to other tools: restoring goes by the changelog.
    fn store_offsets(&self, consumer: &BaseConsumer<Member>) {
        let mut slowest = BTreeMap::new();
        for progress in self.jobs.iter().flat_map(|job| &job.progress) {
            let delivered = progress.facts().delivered;
            slowest.entry(progress.partition()).and_modify(|least| *least = delivered.min(*least)).or_insert(delivered);
        }
        let mut offsets = TopicPartitionList::new();
        for ((topic, partition), offset) in slowest.into_iter().filter_map(|(place, offset)| place.zip(offset)) {
            let _ = offsets.add_partition_offset(topic, partition, Offset::Offset(offset as i64));
        }
        // It fails for the partitions that a merge reads but another instance holds.
        let _ = consumer.store_offsets(&offsets);
    }
}

struct Member {
    errors: Errors,
    holdings: Mutex<Holdings>,
}

impl ClientContext for Member {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.errors.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.errors.error(error, reason);
    }
}

impl ConsumerContext for Member {
    fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let Rebalance::Revoke(revoked) = rebalance else { return };
        let (revoked, lost) = (places(revoked), consumer.assignment_lost());
        tracing::info!(partitions = revoked.len(), lost, "giving up partitions");
        let mut holdings = self.holdings.lock().unwrap();
        holdings.assigned.retain(|place| !revoked.contains(place));
        holdings.joined &= !lost;
        // Lost partitions may have a new owner already, so there is no point in a last checkpoint.
        holdings.end_jobs(consumer, if lost { Duration::ZERO } else { GRACE }, |job| revoked.contains(&job.place));
    }

    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let Rebalance::Assign(assigned) = rebalance else { return };
        // This consumer never reads. Should it fetch something all the same, that is thrown away.
        let _ = consumer.pause(assigned);
        let mut holdings = self.holdings.lock().unwrap();
        holdings.assigned.extend(places(assigned));
        holdings.joined = true;
        tracing::info!(partitions = holdings.assigned.len(), "the group has shared out its partitions");
    }
}

fn places(list: &TopicPartitionList) -> BTreeSet<Place> {
    list.elements().iter().map(|element| (element.topic().to_owned(), element.partition())).collect()
}
