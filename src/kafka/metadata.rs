//! Questions about topics, and their latest answers. Asking never creates a topic.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::client::{Cluster, ErrorLog};
use super::native::{self, describe_topic};

/// A topic, as far as workers depend on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    pub name: String,
    pub partitions: i32,
    /// Differs once the topic has been deleted and made again, if the broker has topic IDs.
    pub id: Option<u64>,
}

impl Topic {
    /// Whether this is known not to be the topic that had `id`.
    pub fn differs_from(&self, id: Option<u64>) -> bool {
        self.id.zip(id).is_some_and(|(own, other)| own != other)
    }
}

/// A topic as a broker had it at one moment.
#[derive(Clone)]
pub struct TopicStatus {
    /// The broker that answered.
    pub broker: Option<i32>,
    pub topic: Topic,
    pub partitions: HashMap<i32, Replicas>,
    pub may_read: bool,
    pub may_write: bool,
}

#[derive(Clone, Copy)]
pub struct Replicas {
    pub has_leader: bool,
    pub in_sync: usize,
    pub assigned: usize,
}

pub struct Metadata {
    pub cluster: Cluster,
    timeout: Duration,
    client: OnceLock<BaseConsumer<ErrorLog>>,
    known: Mutex<HashMap<String, Known>>,
}

#[derive(Default)]
struct Known {
    /// The last that was seen of the topic, even if it is gone.
    status: Option<TopicStatus>,
    /// The ID that its name had before.
    former_id: Option<u64>,
    asked: Option<Instant>,
}

impl Metadata {
    /// Each question may take as long as `timeout`.
    pub fn new(cluster: Cluster, timeout: Duration) -> Self {
        Self { cluster, timeout, client: OnceLock::new(), known: Mutex::default() }
    }

    pub fn client(&self) -> Result<&BaseConsumer<ErrorLog>> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = self.cluster.client(&[], self.cluster.errors.clone())?;
        Ok(self.client.get_or_init(|| client))
    }

    /// The topic, if it exists.
    pub fn find(&self, name: &str) -> Result<Option<Topic>> {
        Ok(self.status(name)?.map(|status| status.topic))
    }

    pub fn status(&self, name: &str) -> Result<Option<TopicStatus>> {
        let began = Instant::now();
        let answer = self.ask(name);
        let mut known = self.known.lock().unwrap();
        let known = known.entry(name.to_owned()).or_default();
        // A failure counts from its end, so that callers of `recent` get work done between two timeouts.
        known.asked = known.asked.max(Some(if answer.is_ok() { began } else { Instant::now() }));
        Ok(answer?.map(|status| known.update(status)))
    }

    /// The topic as it was last seen.
    pub fn last_status(&self, name: &str) -> Option<TopicStatus> {
        self.known.lock().unwrap().get(name)?.status.clone()
    }

    /// The topic as it was last seen, after asking again if the last question is older than `age`.
    pub fn recent(&self, name: &str, age: Duration) -> Option<Topic> {
        let asked = self.known.lock().unwrap().get(name).and_then(|known| known.asked);
        if asked.is_none_or(|asked| asked.elapsed() > age) {
            let _ = self.status(name);
        }
        Some(self.known.lock().unwrap().get(name)?.status.as_ref()?.topic.clone())
    }

    /// The offset that the next message of each partition of `topic` will have.
    pub fn ends(&self, topic: &Topic) -> Result<Vec<u64>> {
        let mut asked = TopicPartitionList::new();
        for number in 0..topic.partitions {
            asked.add_partition_offset(&topic.name, number, Offset::End)?;
        }
        let ends = self.client()?.offsets_for_times(asked, self.timeout)?;
        let end = |number| ends.find_partition(&topic.name, number)?.offset().to_raw()?.try_into().ok();
        (0..topic.partitions).map(|number| end(number).context("a partition has no leader")).collect()
    }

    /// Takes the client's own log lines and errors off their queue.
    pub fn serve(&self) {
        self.client.get().into_iter().for_each(native::serve);
    }

    fn ask(&self, name: &str) -> Result<Option<TopicStatus>> {
        let client = self.client()?;
        let metadata = client.fetch_metadata(Some(name), self.timeout).map_err(|_| self.unreachable())?;
        let Some(topic) = metadata.topics().first() else { return Ok(None) };
        match topic.error().map(RDKafkaErrorCode::from) {
            None if !topic.partitions().is_empty() => {}
            None | Some(RDKafkaErrorCode::UnknownTopicOrPartition | RDKafkaErrorCode::LeaderNotAvailable) => {
                return Ok(None);
            }
            Some(code) => bail!("cannot use topic {name}: {code}"),
        }
        // The broker that has just answered, unless it is known only as one to bootstrap from.
        let brokers = || metadata.brokers().iter().map(|broker| broker.id());
        let broker = brokers().find(|&id| id == metadata.orig_broker_id()).or(brokers().next());
        let description = broker.and_then(|broker| describe_topic(client.client(), broker, name, self.timeout));
        let Some(description) = description else { bail!("no broker answers about topic {name}") };
        let partitions = topic.partitions().iter().map(|partition| {
            let (in_sync, assigned) = (partition.isr().len(), partition.replicas().len());
            (partition.id(), Replicas { has_leader: partition.leader() >= 0, in_sync, assigned })
        });
        Ok(Some(TopicStatus {
            broker,
            topic: Topic { name: name.to_owned(), partitions: topic.partitions().len() as i32, id: description.id },
            partitions: partitions.collect(),
            may_read: description.may_read,
            may_write: description.may_write,
        }))
    }

    fn unreachable(&self) -> anyhow::Error {
        self.serve();
        match self.cluster.errors.latest() {
            Some(cause) => anyhow!("no broker answers: {cause}"),
            None => anyhow!("no broker answers"),
        }
    }
}

impl Known {
    /// Brokers learn of a change one by one, so an answer that would undo the last one is passed over.
    fn update(&mut self, status: TopicStatus) -> TopicStatus {
        if let Some(last) = &self.status {
            let (old, new) = (&last.topic, &status.topic);
            let has_shrunk = new.id == old.id && new.partitions < old.partitions;
            if new.id.is_some() && (new.id == self.former_id || has_shrunk) {
                return last.clone();
            } else if new.differs_from(old.id) {
                self.former_id = old.id;
            }
        }
        self.status.insert(status).clone()
    }
}
