//! A unit's latest change and class records, for the page and the API. They are checkpointed with its keys.

use std::collections::VecDeque;

use regimed_engine::stored::Section;
use serde::{Deserialize, Serialize};

use regimed_data::{Body, Key, Record, Time};
use regimed_formats::RecordWriter;

/// About a thousand records. The oldest make room.
const KEPT_BYTES: usize = 400 << 10;

#[derive(Default, Serialize, Deserialize)]
pub struct RecentRecords {
    records: VecDeque<RecentRecord>,
    /// The length of their records, once it has been counted.
    #[serde(skip)]
    bytes: Option<usize>,
}

impl Section for RecentRecords {
    const TAG: &str = "recent";
    const SCHEMAS: &[&str] = &[include_str!("../../schemas/recent.1.json")];
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RecentRecord {
    pub key: Key,
    pub time: Option<Time>,
    /// Exactly as it is published.
    pub record: String,
}

impl RecentRecords {
    /// Whether `record` is of a kind that is kept.
    pub fn keeps(record: &Record) -> bool {
        !matches!(record.body, Body::State { .. })
    }

    pub fn push(&mut self, record: &Record) {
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

    /// In the order in which they were announced.
    pub fn records(&self) -> impl Iterator<Item = &RecentRecord> {
        self.records.iter()
    }
}

#[test]
fn what_is_stored_has_its_version() {
    regimed_engine::stored::SchemaTest::default().assert_current::<RecentRecords>();
}
