//! A unit's latest change, class and alert records, for the page and the API. They are checkpointed with its keys.

use std::collections::VecDeque;

use regimed_engine::stored::Section;
use serde::{Deserialize, Serialize};

use regimed_data::{Body, Key, Record, Time};
use regimed_formats::RecordWriter;

/// About a thousand records of each feed. The oldest make room.
const KEPT_BYTES: usize = 400 << 10;

/// The records that are listed together. Each feed has room of its own, so that a flood in one leaves the other whole.
#[derive(Clone, Copy, PartialEq)]
pub enum Feed {
    /// The change records, or the class records of a classifier.
    Changes,
    Alerts,
}

impl Feed {
    /// The feed that keeps `record`, if any does.
    pub fn of(record: &Record) -> Option<Self> {
        match record.body {
            Body::State { .. } => None,
            Body::Change { .. } | Body::Class { .. } => Some(Self::Changes),
            Body::Alert(_) => Some(Self::Alerts),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct RecentRecords {
    #[serde(rename = "records")]
    changes: RecordQueue,
    #[serde(default)]
    alerts: RecordQueue,
}

impl Section for RecentRecords {
    const TAG: &str = "recent";
    const SCHEMAS: &[&str] =
        &[include_str!("../../schemas/recent.1.json"), include_str!("../../schemas/recent.2.json")];
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RecentRecord {
    pub key: Key,
    pub time: Option<Time>,
    /// Exactly as it is published.
    pub record: String,
}

impl RecentRecords {
    pub fn push(&mut self, feed: Feed, record: &Record) {
        match feed {
            Feed::Changes => self.changes.push(record),
            Feed::Alerts => self.alerts.push(record),
        }
    }

    /// In the order in which they were announced.
    pub fn records(&self, feed: Feed) -> impl Iterator<Item = &RecentRecord> {
        match feed {
            Feed::Changes => self.changes.records.iter(),
            Feed::Alerts => self.alerts.records.iter(),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct RecordQueue {
    records: VecDeque<RecentRecord>,
    /// The length of their records, once it has been counted.
    #[serde(skip)]
    bytes: Option<usize>,
}

impl RecordQueue {
    fn push(&mut self, record: &Record) {
        let mut json = Vec::new();
        RecordWriter::default().write(record, &mut json);
        let (key, time) = (record.key.clone(), record.time);
        let bytes = self.bytes.get_or_insert_with(|| self.records.iter().map(|kept| kept.record.len()).sum());
        *bytes += json.len();
        self.records.push_back(RecentRecord { key, time, record: String::from_utf8(json).expect("records are JSON") });
        while *bytes > KEPT_BYTES
            && let Some(oldest) = self.records.pop_front()
        {
            *bytes -= oldest.record.len();
        }
    }
}

#[test]
fn what_is_stored_has_its_version() {
    regimed_engine::stored::SchemaTest::default().assert_current::<RecentRecords>();
}
