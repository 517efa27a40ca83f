//! Reading single partitions from chosen offsets.
//!
//! The group's consumer only decides who owns a partition. The data comes through a second consumer that is in no
//! group, with a queue for each partition. So a worker that is restoring or held up just lets its own queue fill, and
//! the group never waits for it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::client::{Cluster, ErrorLog, REQUEST_TIMEOUT};
use super::native::PartitionQueue;
use crate::runtime::{Control, Entry, Log, Read};

/// The connections that the workers of one stream share.
#[derive(Clone)]
pub struct Fetcher {
    consumer: Arc<BaseConsumer<ErrorLog>>,
    being_read: Arc<Mutex<HashSet<(String, i32)>>>,
}

impl Fetcher {
    pub fn new(cluster: &Cluster) -> Result<Self> {
        let consumer = cluster.client(&[("enable.auto.commit", "false")], cluster.errors.clone())?;
        Ok(Self { consumer: Arc::new(consumer), being_read: Arc::default() })
    }

    /// Takes the client's own log lines and errors off their queue.
    pub fn serve(&self) {
        while self.consumer.poll(Duration::from_millis(1)).is_some() {}
    }

    /// A partition has one reader at a time, so workers that share a changelog partition take turns.
    pub fn partition(&self, topic: &str, number: i32, control: &Control) -> Result<Partition> {
        let queue = PartitionQueue::of(&self.consumer, topic, number).with_context(|| format!("no topic {topic}"))?;
        while !self.being_read.lock().unwrap().insert((topic.to_owned(), number)) {
            ensure!(!control.stopping(), "it was still restoring");
            control.sleep(Duration::from_millis(10));
        }
        Ok(Partition { fetcher: self.clone(), queue, topic: topic.to_owned(), number, assigned: None, next: 0 })
    }
}

pub struct Partition {
    fetcher: Fetcher,
    queue: PartitionQueue,
    topic: String,
    number: i32,
    assigned: Option<TopicPartitionList>,
    /// The offset after the last message that was handed over.
    next: u64,
}

impl Partition {
    pub fn start_at(&mut self, offset: Offset) -> Result<()> {
        self.unassign()?;
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(&self.topic, self.number, offset)?;
        self.fetcher.consumer.incremental_assign(&assignment)?;
        (self.assigned, self.next) = (Some(assignment), 0);
        Ok(())
    }

    pub fn describe(&self) -> String {
        format!("partition {} of topic {}", self.number, self.topic)
    }

    fn bounds(&self) -> Result<Range<u64>> {
        let bounds = self.fetcher.consumer.fetch_watermarks(&self.topic, self.number, REQUEST_TIMEOUT);
        let (start, end) = bounds.with_context(|| format!("cannot find the ends of {}", self.describe()))?;
        Ok(start.max(0) as u64..end.max(0) as u64)
    }

    fn unassign(&mut self) -> Result<()> {
        Ok(self.assigned.take().map_or(Ok(()), |assignment| self.fetcher.consumer.incremental_unassign(&assignment))?)
    }
}

impl Log for Partition {
    fn beginning(&mut self) -> Result<u64> {
        Ok(self.bounds()?.start)
    }

    fn end(&mut self) -> Result<u64> {
        Ok(self.bounds()?.end)
    }

    fn seek(&mut self, position: u64) -> Result<()> {
        self.start_at(Offset::Offset(position as i64))
    }

    /// [`Read::End`] comes once each time that the reader catches up.
    fn read(&mut self, wait: Duration, apply: impl FnOnce(Entry<'_>) -> Result<()>) -> Result<Read> {
        let next = &mut self.next;
        let outcome = self.queue.next(wait, |entry| {
            entry.map(|entry| {
                // Some brokers send the end of a compacted partition twice.
                if entry.position < *next {
                    return Ok(Read::Nothing);
                }
                *next = entry.position + 1;
                apply(entry).map(|()| Read::Entry)
            })
        });
        match outcome {
            None => Ok(Read::Nothing),
            Some(Ok(read)) => read,
            Some(Err(RDKafkaErrorCode::PartitionEOF)) => Ok(Read::End),
            Some(Err(RDKafkaErrorCode::AutoOffsetReset)) => {
                let start = self.bounds()?.start;
                self.seek(start)?;
                Ok(Read::Moved(start))
            }
            Some(Err(error)) => bail!("cannot read {}: {error}", self.describe()),
        }
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        let _ = self.unassign();
        self.fetcher.being_read.lock().unwrap().remove(&(self.topic.clone(), self.number));
    }
}
