//! Membership of the consumer group: a worker runs for each partition that the group gives to this instance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::access::refusal;
use super::assignment::{Assignment, TopicPartition};
use super::client::ErrorLog;
use super::fetcher::Fetcher;
use super::metadata::Metadata;
use super::topology::StreamTopology;
use crate::runtime::{Control, GRACE, TICK, Workers, drop_within};

const LEAVE_TIMEOUT: Duration = Duration::from_millis(1500);
const RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(3);

/// Stays in the group, and runs `topologies` on the partitions that it is given.
pub fn run(
    metadata: &Arc<Metadata>,
    topologies: &Mutex<Vec<StreamTopology>>,
    workers: &Arc<Workers>,
    control: &Control,
) -> Result<()> {
    let settings = [
        // librdkafka's own timer commits, since it knows not to in the middle of a rebalance.
        ("enable.auto.commit", "true"),
        ("auto.commit.interval.ms", "1000"),
        ("auto.offset.reset", "latest"),
        // Added partitions are shared out only once this client has seen them. Its cache need not expire as soon.
        ("topic.metadata.refresh.interval.ms", "2000"),
        ("metadata.max.age.ms", "900000"),
    ];
    let (cluster, mut obstacle) = (&metadata.cluster, None);
    while !control.stopping() {
        let context = GroupContext { errors: cluster.errors.clone(), state: Mutex::default() };
        let consumer: BaseConsumer<GroupContext> = cluster.client(&settings, context)?;
        let outcome = take_part(&consumer, metadata, topologies, workers, &mut obstacle, control);
        consumer.context().state.lock().unwrap().end_assignments(&consumer, GRACE, |_| true);
        leave(consumer);
        outcome?;
        if obstacle.is_some() {
            control.sleep(RETRY_AFTER_REFUSAL);
        }
    }
    Ok(())
}

/// Closing a consumer waits for a broker that may be away, so it is done on a thread that can be left behind.
fn leave(consumer: BaseConsumer<GroupContext>) {
    consumer.context().state.lock().unwrap().fetchers.clear();
    drop_within(consumer, LEAVE_TIMEOUT);
}

/// Returns when it is asked to stop, or needs a new consumer. `obstacle` says why it is not in the group.
fn take_part(
    consumer: &BaseConsumer<GroupContext>,
    metadata: &Arc<Metadata>,
    topologies: &Mutex<Vec<StreamTopology>>,
    workers: &Workers,
    obstacle: &mut Option<String>,
    control: &Control,
) -> Result<()> {
    let mut subscribed = BTreeSet::new();
    while !control.stopping() {
        let topologies = topologies.lock().unwrap().clone();
        let topics: BTreeSet<String> = topologies.iter().flat_map(Assignment::topics).map(str::to_owned).collect();
        if topics != subscribed {
            // librdkafka aborts if the subscription changes while a consumer is finding its way back into the group.
            if !subscribed.is_empty() && consumer.context().state.lock().unwrap().assigned.is_empty() {
                return Ok(());
            }
            match topics.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
                [] => consumer.unsubscribe(),
                topics => consumer.subscribe(topics)?,
            }
            subscribed = topics;
        }
        let error = consumer.poll(TICK).and_then(Result::err).and_then(|error| error.rdkafka_error_code());
        let mut state = consumer.context().state.lock().unwrap();
        state.has_missing_topic |= error == Some(RDKafkaErrorCode::UnknownTopicOrPartition);
        let fatal = consumer.client().fatal_error();
        if let Some((error, reason)) = &fatal {
            *obstacle = refusal(&metadata.cluster, *error).or(Some(reason.clone()));
        } else if state.joined {
            *obstacle = None;
        } else if let Some(error) = error {
            *obstacle = refusal(&metadata.cluster, error).or(Some(error.to_string()));
        }
        let problem = obstacle.as_ref().map(|obstacle| format!("cannot join: {obstacle}"));
        if control.report(problem.clone().or((!state.joined).then(|| "joining".into()))) {
            problem.inspect(|problem| tracing::error!("{problem}"));
        }
        if fatal.is_some() {
            return Ok(());
        }
        state.follow(&topologies, consumer, metadata, workers)?;
        state.store_offsets(consumer);
        state.fetchers.iter().for_each(|(_, fetcher)| fetcher.serve());
    }
    Ok(())
}

#[derive(Default)]
struct GroupState {
    joined: bool,
    /// A topic has been found missing since partitions were last assigned. librdkafka then calls its partitions lost.
    has_missing_topic: bool,
    assigned: BTreeSet<TopicPartition>,
    fetchers: Vec<(StreamTopology, Fetcher)>,
    assignments: Vec<Assignment>,
}

impl GroupState {
    /// Ends the workers of topologies that are gone, and starts those that the assigned partitions call for.
    fn follow(
        &mut self,
        topologies: &[StreamTopology],
        consumer: &BaseConsumer<GroupContext>,
        metadata: &Arc<Metadata>,
        workers: &Workers,
    ) -> Result<()> {
        self.end_assignments(consumer, GRACE, |assignment| !topologies.contains(&assignment.topology));
        self.fetchers.retain(|(topology, _)| topologies.contains(topology));
        for topology in topologies {
            if self.fetchers.iter().all(|(known, _)| known != topology) {
                self.fetchers.push((topology.clone(), Fetcher::new(metadata)?));
            }
        }
        for (topology, fetcher) in &self.fetchers {
            let running: BTreeSet<_> = self
                .assignments
                .iter()
                .filter(|assignment| assignment.topology == *topology)
                .map(|assignment| &assignment.partition)
                .collect();
            let idle = self.assigned.iter().filter(|partition| !running.contains(partition));
            let started: Vec<_> =
                idle.filter_map(|partition| Assignment::start(topology, partition, fetcher, workers)).collect();
            self.assignments.extend(started);
        }
        Ok(())
    }

    fn end_assignments(
        &mut self,
        consumer: &BaseConsumer<GroupContext>,
        grace: Duration,
        ends: impl Fn(&Assignment) -> bool,
    ) {
        let ending: Vec<_> = self
            .assignments
            .iter_mut()
            .filter(|assignment| ends(assignment))
            .filter_map(|assignment| assignment.worker.take())
            .collect();
        if ending.is_empty() {
            return;
        }
        ending.iter().for_each(|worker| worker.stop(grace));
        drop(ending);
        self.store_offsets(consumer);
        self.assignments.retain(|assignment| assignment.worker.is_some());
    }

    /// The group's offsets only show progress to other tools: restoring goes by the changelog.
    fn store_offsets(&self, consumer: &BaseConsumer<GroupContext>) {
        let mut slowest = BTreeMap::new();
        for progress in self.assignments.iter().flat_map(|assignment| &assignment.progress) {
            let delivered = progress.positions().delivered;
            slowest.entry(progress.partition()).and_modify(|least| *least = delivered.min(*least)).or_insert(delivered);
        }
        let mut offsets = TopicPartitionList::new();
        for ((topic, partition), offset) in slowest.into_iter().filter_map(|(log, offset)| log.zip(offset)) {
            let _ = offsets.add_partition_offset(topic, partition, Offset::Offset(offset as i64));
        }
        // It fails for the partitions that a merge reads but another instance holds.
        let _ = consumer.store_offsets(&offsets);
    }
}

struct GroupContext {
    errors: ErrorLog,
    state: Mutex<GroupState>,
}

impl ClientContext for GroupContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.errors.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.errors.error(error, reason);
    }
}

impl ConsumerContext for GroupContext {
    fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let Rebalance::Revoke(revoked) = rebalance else { return };
        let (revoked, lost) = (partitions(revoked), consumer.assignment_lost());
        tracing::info!(partitions = revoked.len(), lost, "giving up partitions");
        let mut state = self.state.lock().unwrap();
        state.assigned.retain(|partition| !revoked.contains(partition));
        state.joined &= !lost;
        // Lost partitions may have a new owner already, so there is no point in a last checkpoint. But what was learned
        // from a deleted topic cannot be replayed.
        let grace = if lost && !state.has_missing_topic { Duration::ZERO } else { GRACE };
        state.end_assignments(consumer, grace, |assignment| revoked.contains(&assignment.partition));
    }

    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let Rebalance::Assign(assigned) = rebalance else { return };
        // This consumer never reads. Should it fetch something all the same, that is thrown away.
        let _ = consumer.pause(assigned);
        let mut state = self.state.lock().unwrap();
        state.assigned.extend(partitions(assigned));
        (state.joined, state.has_missing_topic) = (true, false);
        tracing::info!(partitions = state.assigned.len(), "the group has shared out its partitions");
    }
}

fn partitions(list: &TopicPartitionList) -> BTreeSet<TopicPartition> {
    list.elements().iter().map(|element| (element.topic().to_owned(), element.partition())).collect()
}
