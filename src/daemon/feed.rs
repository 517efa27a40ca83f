//! A unit's latest change and class records, for the page and the API. They are checkpointed with its keys.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::data::{Body, Key, Record, Time};
use crate::format::RecordWriter;

/// About a thousand records. The oldest make room.
const FEED_BYTES: usize = 400 << 10;

#[derive(Default, Serialize, Deserialize)]
pub struct Feed {
    events: VecDeque<Event>,
    bytes: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    pub key: Key,
    pub time: Option<Time>,
    /// Exactly as it is published.
    pub record: Box<RawValue>,
}

impl Feed {
    /// Whether `record` is of a kind that feeds keep.
    pub fn keeps(record: &Record) -> bool {
        !matches!(record.body, Body::State { .. })
    }

    pub fn push(&mut self, record: &Record) {
        let mut json = Vec::new();
        RecordWriter::default().write(record, &mut json);
        let (key, time) = (record.key.clone(), record.time);
        self.events.push_back(Event { key, time, record: serde_json::from_slice(&json).expect("records are JSON") });
        self.bytes += json.len();
        while self.bytes > FEED_BYTES
            && let Some(oldest) = self.events.pop_front()
        {
            self.bytes -= oldest.record.get().len();
        }
    }

    /// In the order in which they were announced.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.iter()
    }
}
