use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::fetcher::Fetcher;
use super::metadata::Topic;
use super::partition::Partition;
use super::producer::TrackedProducer;
use super::topology::StreamTopology;
use crate::runtime::{Control, Entry, Log, Read, Store, TICK};

/// One worker's keys in a partition of a compacted topic.
pub struct Changelog<'a> {
    topology: &'a StreamTopology,
    /// Not the topology's, if that has been deleted and made again.
    topic: Topic,
    number: i32,
    /// Starts each key. It keeps apart the workers that share the partition.
    prefix: String,
    fetcher: &'a Fetcher,
    producer: TrackedProducer<'a, ()>,
    control: &'a Control,
    loaded: HashMap<String, Vec<u8>>,
    /// The topic has been deleted. Writes are passed over, since a failure would cost the only copy of the state.
    is_deleted: bool,
}

impl<'a> Changelog<'a> {
    /// The keys of the worker for partition `number` of the log that is known as `log`.
    pub fn new(
        log: &str,
        number: i32,
        topology: &'a StreamTopology,
        fetcher: &'a Fetcher,
        control: &'a Control,
    ) -> Result<Self> {
        let topic = &topology.topics.changelog;
        Ok(Self {
            topology,
            topic: successor(fetcher, topic).unwrap_or_else(|| topic.clone()),
            number,
            prefix: format!("{log}/{number}/"),
            fetcher,
            producer: topology.producer.tracked(control)?,
            control,
            loaded: HashMap::new(),
            is_deleted: false,
        })
    }

    fn partition(&self) -> i32 {
        self.number % self.topic.partitions
    }

    fn write(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.is_deleted {
            return Ok(());
        }
        write(self).or_else(|error| {
            let now = self.fetcher.metadata.find(&self.topic.name);
            self.is_deleted = now.is_ok_and(|now| now.is_none_or(|now| now.differs_from(self.topic.id)));
            if self.is_deleted { Ok(()) } else { Err(error) }
        })
    }
}

/// The topic that was last seen under the name of `topic`, if it is another.
fn successor(fetcher: &Fetcher, topic: &Topic) -> Option<Topic> {
    fetcher.metadata.recent(&topic.name, Duration::MAX).filter(|now| now.differs_from(topic.id))
}

impl Store for Changelog<'_> {
    fn describe(&self) -> String {
        format!("partition {} of topic {} (keys {}*)", self.partition(), self.topic.name, self.prefix)
    }

    fn keys(&mut self) -> Result<Vec<String>> {
        // A client that knew the earlier topic would hold on to its leaders.
        let is_new = self.topic.differs_from(self.topology.topics.changelog.id);
        let fetcher = if is_new { Fetcher::new(&self.fetcher.metadata)? } else { self.fetcher.clone() };
        let mut partition = Partition::open(&fetcher, &self.topic, self.partition(), self.control)?;
        partition.fetch()?;
        let mut load = |entry: Entry| {
            let key = entry.key.and_then(|key| str::from_utf8(key).ok()?.strip_prefix(&self.prefix));
            match (key, entry.payload) {
                (Some(key), Some(value)) => self.loaded.insert(key.to_owned(), value.to_vec()),
                (Some(key), None) => self.loaded.remove(key),
                (None, _) => None,
            };
            Ok(())
        };
        // The last offset need not hold a message, so only the broker's word ends the read.
        while !matches!(partition.read(TICK, &mut load)?, Read::End(_)) {
            ensure!(!self.control.stopping(), "it was still restoring");
            ensure!(successor(&fetcher, &self.topic).is_none(), "the topic was deleted while it was read");
        }
        Ok(self.loaded.keys().cloned().collect())
    }

    fn take(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.loaded.remove(key))
    }

    fn put(&mut self, key: &str, value: Option<&[u8]>) -> Result<()> {
        // Restoring is over, so what is left of unfinished checkpoints can go.
        self.loaded.clear();
        let (key, partition) = (format!("{}{key}", self.prefix), self.partition());
        self.write(|Self { producer, topic, .. }| {
            ensure!(producer.send_to(&topic.name, partition, key.as_bytes(), value)?, "{key} is too large to send");
            Ok(())
        })
    }

    fn sync(&mut self) -> Result<()> {
        self.write(|Self { producer, fetcher, topic, .. }| {
            producer.drain_while(|| successor(fetcher, topic).is_none())
        })?;
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        self.write(|Self { producer, .. }| {
            producer.seal(());
            producer.delivered().map(drop)
        })
    }

    fn value_bytes(&self) -> usize {
        self.producer.value_bytes()
    }

    fn id(&self) -> Option<u64> {
        self.topic.id
    }

    fn reopen_if_emptied(&mut self) -> Result<bool> {
        let found = || self.fetcher.metadata.find(&self.topic.name).ok().flatten();
        let now = if self.is_deleted { found() } else { successor(self.fetcher, &self.topic) };
        let Some(now) = now else { return Ok(false) };
        self.topology.producer.retire(&self.producer);
        (self.topic, self.producer, self.is_deleted) = (now, self.topology.producer.tracked(self.control)?, false);
        Ok(true)
    }
}
