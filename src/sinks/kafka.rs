//! Publishes each record to the topic for its type, under its series' key.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use crate::config::Publish;
use crate::kafka::{OutgoingMessage, StreamProducer, TrackedProducer};
use crate::runtime::{Control, Counters, Sink, SinkFactory};
use regimed_data::{DropReason, Record};
use regimed_formats::RecordWriter;

pub struct KafkaSinkFactory {
    pub topics: Publish,
    pub producer: Arc<StreamProducer>,
}

impl SinkFactory for KafkaSinkFactory {
    fn open<'a>(&'a self, counters: &'a Counters, control: &'a Control) -> Result<Box<dyn Sink + 'a>> {
        Ok(Box::new(KafkaSink {
            topics: &self.topics,
            counters,
            producer: self.producer.tracked(control)?,
            writer: RecordWriter::default(),
            bytes: Vec::new(),
            pending: Vec::new(),
            delivered: 0,
        }))
    }
}

struct KafkaSink<'a> {
    topics: &'a Publish,
    counters: &'a Counters,
    producer: TrackedProducer<'a, u64>,
    writer: RecordWriter,
    /// The keys and values of the pending records, end to end.
    bytes: Vec<u8>,
    pending: Vec<PendingRecord<'a>>,
    delivered: u64,
}

/// A record's topic, and the places of its key and its value in the sink's bytes.
struct PendingRecord<'a> {
    topic: &'a str,
    key: Range<usize>,
    value: Range<usize>,
}

impl Sink for KafkaSink<'_> {
    fn push(&mut self, record: &Record) {
        let Some(topic) = self.topics.topic_for(&record.body) else { return };
        let start = self.bytes.len();
        self.bytes.extend_from_slice(record.key.as_json().as_bytes());
        let middle = self.bytes.len();
        self.writer.write(record, &mut self.bytes);
        self.pending.push(PendingRecord { topic, key: start..middle, value: middle..self.bytes.len() });
    }

    fn send(&mut self) -> Result<()> {
        for records in self.pending.chunk_by(|a, b| a.topic == b.topic) {
            let messages = records.iter().map(|record| OutgoingMessage {
                key: &self.bytes[record.key.clone()],
                value: Some(&self.bytes[record.value.clone()]),
            });
            for place in self.producer.send(records[0].topic, None, messages)? {
                let size = records[place].value.len();
                let detail = format_args!("a record of {size} bytes is over `message.max.bytes`");
                self.counters.count_drop(DropReason::TooLarge, detail);
            }
        }
        self.pending.clear();
        self.bytes.clear();
        Ok(())
    }

    fn delivered(&mut self, position: u64) -> Result<u64> {
        self.producer.seal(position);
        self.delivered = self.producer.delivered()?.unwrap_or(self.delivered);
        Ok(self.delivered)
    }

    fn drain(&mut self) -> Result<()> {
        self.producer.drain()
    }
}
