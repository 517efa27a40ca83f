//! Where a unit's records go.

use std::time::Duration;

use anyhow::Result;

use crate::daemon::kafka::Outlet;
use crate::daemon::stream::Stream;
use crate::daemon::task::Control;
use crate::data::{Body, DropReason, Record};
use crate::format::RecordWriter;

/// How much may be in hand in the middle of an entry, which can have any number of rows.
const HELD_BYTES: usize = 32 << 10;

pub struct Sink<'a> {
    stream: &'a Stream,
    /// Absent if the stream publishes nothing.
    outlet: Option<Outlet<'a, u64>>,
    writer: RecordWriter,
    /// The keys and values of the records in hand, end to end.
    bytes: Vec<u8>,
    /// For each its topic, the length of its key, and its length in all.
    held: Vec<(&'a str, usize, usize)>,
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
        self.held.push((topic, key.len(), self.bytes.len() - start));
    }

    pub fn send_if_full(&mut self) -> Result<()> {
        if self.bytes.len() >= HELD_BYTES { self.send() } else { Ok(()) }
    }

    /// Queues the records in hand, waiting for room if need be.
    pub fn send(&mut self) -> Result<()> {
        let Some(outlet) = &mut self.outlet else { return Ok(()) };
        let mut start = 0;
        for (topic, key_length, length) in self.held.drain(..) {
            let (key, value) = self.bytes[start..start + length].split_at(key_length);
            if !outlet.send(topic, None, key, Some(value))? {
                let detail = format_args!("a record of {length} bytes is over `message.max.bytes`");
                self.stream.counters.count_drop(DropReason::TooLarge, detail);
            }
            start += length;
        }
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

    /// Sends what is in hand, and waits for the broker to answer about every record no longer than `patience`.
    pub fn drain(&mut self, patience: Duration) -> Result<()> {
        self.send()?;
        self.outlet.as_mut().map_or(Ok(()), |outlet| outlet.drain(patience))
    }
}
