use std::collections::HashMap;

use anyhow::{Result, ensure};
use rdkafka::Offset;

use super::partition::Fetcher;
use super::producer::TrackedProducer;
use super::topology::StreamTopology;
use crate::runtime::{Control, Entry, Log, Read, Store, TICK};

/// One worker's keys in a partition of a compacted topic.
pub struct Changelog<'a> {
    topic: &'a str,
    partition: i32,
    /// Starts each key. It keeps apart the workers that share the partition.
    prefix: String,
    fetcher: &'a Fetcher,
    producer: TrackedProducer<'a, ()>,
    control: &'a Control,
    loaded: HashMap<String, Vec<u8>>,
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
            topic: &topic.name,
            partition: number % topic.partitions,
            prefix: format!("{log}/{number}/"),
            fetcher,
            producer: topology.producer.tracked(control)?,
            control,
            loaded: HashMap::new(),
        })
    }
}

impl Store for Changelog<'_> {
    fn describe(&self) -> String {
        format!("partition {} of topic {} (keys {}*)", self.partition, self.topic, self.prefix)
    }

    fn keys(&mut self) -> Result<Vec<String>> {
        let mut partition = self.fetcher.partition(self.topic, self.partition, self.control)?;
        partition.start_at(Offset::Beginning)?;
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
        while partition.read(TICK, &mut load)? != Read::End {
            ensure!(!self.control.stopping(), "it was still restoring");
        }
        Ok(self.loaded.keys().cloned().collect())
    }

    fn take(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.loaded.remove(key))
    }

    fn put(&mut self, key: &str, value: Option<&[u8]>) -> Result<()> {
        // Restoring is over, so what is left of unfinished checkpoints can go.
        self.loaded.clear();
        let key = format!("{}{key}", self.prefix);
        let sent = self.producer.send_to(self.topic, self.partition, key.as_bytes(), value)?;
        ensure!(sent, "checkpoints need `message.max.bytes` to be at least 512000");
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.producer.drain()?;
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        self.producer.seal(());
        self.producer.delivered().map(drop)
    }
}
