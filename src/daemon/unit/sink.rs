//! Where a unit's records go.

use std::ops::Range;

use anyhow::Result;

use crate::daemon::kafka::{Outgoing, Outlet};
use crate::daemon::stream::Stream;
use crate::daemon::task::Control;
use regimed_data::{Body, DropReason, Record};
use regimed_formats::RecordWriter;

/// A record's topic, and the places of its key and its value.
type Held<'a> = (&'a str, Range<usize>, Range<usize>);

pub struct Sink<'a> {
    stream: &'a Stream,
    /// Absent if the stream publishes nothing.
    outlet: Option<Outlet<'a, u64>>,
    writer: RecordWriter,
    /// The keys and values of the records in hand, end to end.
    bytes: Vec<u8>,
    held: Vec<Held<'a>>,
}

impl<'a> Sink<'a> {
    pub fn new(stream: &'a Stream, control: &'a Control) -> Result<Self> {
        let outlet = stream.config.publish.topics().next().map(|_| stream.outlet(control)).transpose()?;
        Ok(Self { stream, outlet, writer: RecordWriter::default(), bytes: Vec::new(), held: Vec::new() })
    }

    /// Takes a record. It is called with the engine locked, and so never waits.
    pub fn hold(&mut self, record: &Record) {
        if let Body::Class { verdict, .. } = record.body {
            self.stream.counters.classes.count(verdict.label);
        }
        let Some(topic) = self.stream.config.publish.topic_for(&record.body) else { return };
        let (start, key) = (self.bytes.len(), record.key.as_json().as_bytes());
        self.bytes.extend_from_slice(key);
        self.writer.write(record, &mut self.bytes);
        self.held.push((topic, start..start + key.len(), start + key.len()..self.bytes.len()));
    }

    /// Queues the records in hand, waiting for room if need be.
    pub fn send(&mut self) -> Result<()> {
        let Some(outlet) = &mut self.outlet else { return Ok(()) };
        for records in self.held.chunk_by(|a, b| a.0 == b.0) {
            let messages = records.iter().map(|(_, key, value)| Outgoing {
                key: &self.bytes[key.clone()],
                value: Some(&self.bytes[value.clone()]),
            });
            for place in outlet.send(records[0].0, None, messages)? {
                let detail = format_args!("a record of {} bytes is over `message.max.bytes`", records[place].2.len());
                self.stream.counters.count_drop(DropReason::TooLarge, detail);
            }
        }
        self.held.clear();
        self.bytes.clear();
        Ok(())
    }

    /// Notes that all records from before `position` have been sent. Returns a position that they have newly arrived
    /// up to, if any.
    pub fn delivered(&mut self, position: u64) -> Result<Option<u64>> {
        let Some(outlet) = &mut self.outlet else { return Ok(Some(position)) };
        outlet.seal(position);
        outlet.delivered()
    }

    /// Waits for the broker to answer about every record that was sent.
    pub fn drain(&mut self) -> Result<()> {
        self.outlet.as_mut().map_or(Ok(()), Outlet::drain)
    }
}
