//! The log of a stream whose source cannot be read twice.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use redb::{Durability, ReadableTable, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::database::Database;
use crate::runtime::{Entry, Journal, Log, Read, versioned};

const ENTRIES: TableDefinition<u64, &[u8]> = TableDefinition::new("entries");
/// Holds the [`JournalHeader`] as JSON.
const HEADER: TableDefinition<(), &[u8]> = TableDefinition::new("header");
const READ_AHEAD_BYTES: usize = 1 << 20;
const FULL: &str = "the journal is full: rows come faster than they are used";

#[derive(Clone, Default, Serialize, Deserialize)]
struct JournalHeader {
    /// The positions of the entries that are kept.
    kept: Range<u64>,
    /// Their total size.
    bytes: u64,
    cursor: Option<i64>,
}

struct Append {
    entries: Vec<Vec<u8>>,
    cursor: Option<i64>,
    limit: u64,
    outcome: OnceLock<Result<(), String>>,
}

/// Numbered entries on the local disk, kept until a checkpoint covers them.
pub struct LocalJournal {
    database: Database,
    waiting: Mutex<Vec<Arc<Append>>>,
    /// Held by the one thread that is committing for all who wait.
    committing: Mutex<()>,
    /// The header as last committed.
    header: Mutex<JournalHeader>,
    grown: Condvar,
}

impl LocalJournal {
    pub fn new(folder: &Path) -> Self {
        Self {
            database: Database::new(folder.join("journal.redb")),
            waiting: Mutex::default(),
            committing: Mutex::default(),
            header: Mutex::default(),
            grown: Condvar::new(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.database.path
    }

    fn load(&self) -> Result<JournalHeader> {
        let _turn = self.committing.lock().unwrap();
        self.update(|_, _| Ok(()))
    }

    fn commit(&self, group: &[Arc<Append>]) -> Result<()> {
        self.update(|transaction, header| {
            let mut entries = transaction.open_table(ENTRIES)?;
            for append in group {
                let bytes = append.entries.iter().map(|entry| entry.len() as u64).sum::<u64>();
                // Below half full nothing is being released, so a large message would wait for ever.
                if header.bytes + bytes > append.limit && header.bytes >= append.limit / 2 {
                    append.outcome.get_or_init(|| Err(FULL.into()));
                    continue;
                }
                for entry in &append.entries {
                    entries.insert(header.kept.end, &**entry)?;
                    header.kept.end += 1;
                }
                header.bytes += bytes;
                header.cursor = append.cursor.or(header.cursor);
            }
            Ok(())
        })?;
        Ok(())
    }

    /// One durable transaction. The caller holds `committing`.
    fn update(
        &self,
        change: impl FnOnce(&WriteTransaction, &mut JournalHeader) -> Result<()>,
    ) -> Result<JournalHeader> {
        let header = self.database.write(Durability::Immediate, |transaction| {
            let mut table = transaction.open_table(HEADER)?;
            let mut header = match table.get(())? {
                Some(stored) => versioned::parse(stored.value())?,
                None => JournalHeader::default(),
            };
            change(transaction, &mut header)?;
            table.insert((), &*versioned::to_json(&header)?)?;
            Ok(header)
        })?;
        *self.header.lock().unwrap() = header.clone();
        self.grown.notify_all();
        Ok(header)
    }
}

impl Journal for LocalJournal {
    /// Appends that arrive during a sync share the next one.
    fn append(&self, entries: Vec<Vec<u8>>, cursor: Option<i64>, limit: u64) -> Result<()> {
        ensure!(self.header.lock().unwrap().bytes < limit, FULL);
        let append = Arc::new(Append { entries, cursor, limit, outcome: OnceLock::new() });
        self.waiting.lock().unwrap().push(append.clone());

        let _turn = self.committing.lock().unwrap();
        if append.outcome.get().is_none() {
            let group = std::mem::take(&mut *self.waiting.lock().unwrap());
            let outcome = self.commit(&group).map_err(|error| format!("{error:#}"));
            for append in group {
                append.outcome.get_or_init(|| outcome.clone());
            }
        }
        append.outcome.wait().clone().map_err(|message| anyhow!(message))
    }

    fn cursor(&self) -> Result<Option<i64>> {
        Ok(self.load()?.cursor)
    }

    fn end(&self) -> u64 {
        self.header.lock().unwrap().kept.end
    }
}

/// A unit's view of its journal.
pub struct JournalReader<'a> {
    journal: &'a LocalJournal,
    limit: u64,
    position: u64,
    ahead: VecDeque<Vec<u8>>,
    /// The size of the entries that were read and not yet released.
    spent_bytes: u64,
}

impl<'a> JournalReader<'a> {
    pub fn new(journal: &'a LocalJournal, limit: u64) -> Self {
        Self { journal, limit, position: 0, ahead: VecDeque::new(), spent_bytes: 0 }
    }

    fn read_ahead(&mut self, end: u64) -> Result<()> {
        self.journal.database.read(|transaction| {
            let mut bytes = 0;
            for pair in transaction.open_table(ENTRIES)?.range(self.position..end)? {
                let entry = pair?.1.value().to_vec();
                bytes += entry.len();
                self.ahead.push_back(entry);
                if bytes >= READ_AHEAD_BYTES {
                    break;
                }
            }
            Ok(())
        })
    }
}

impl Log for JournalReader<'_> {
    fn beginning(&mut self) -> Result<u64> {
        let path = self.journal.path().display();
        ensure!(self.journal.load()?.kept.start == 0, "{path} carries on from a checkpoint that is gone");
        Ok(0)
    }

    fn end(&mut self) -> Result<u64> {
        Ok(self.journal.load()?.kept.end)
    }

    fn seek(&mut self, position: u64) -> Result<()> {
        self.position = position;
        self.release(position)
    }

    fn read(&mut self, wait: Duration, apply: impl FnOnce(Entry<'_>) -> Result<()>) -> Result<Read> {
        if self.ahead.is_empty() {
            let header = self.journal.header.lock().unwrap();
            let waited = self.journal.grown.wait_timeout_while(header, wait, |header| header.kept.end == self.position);
            let kept = { waited.unwrap().0 }.kept.clone();
            if kept.end == self.position {
                return Ok(Read::End(kept.end));
            } else if !kept.contains(&self.position) {
                (self.position, self.spent_bytes) = (kept.start, 0);
                return Ok(Read::Moved(kept.start));
            }
            self.read_ahead(kept.end)?;
        }
        let payload = self.ahead.pop_front().ok_or_else(|| anyhow!("the journal lacks entry {}", self.position))?;
        apply(Entry { position: self.position, key: None, time: None, payload: Some(&payload) })?;
        self.position += 1;
        self.spent_bytes += payload.len() as u64;
        Ok(Read::Entry)
    }

    fn is_crowded(&self) -> bool {
        self.spent_bytes >= self.limit / 2
    }

    fn release(&mut self, position: u64) -> Result<()> {
        let _turn = self.journal.committing.lock().unwrap();
        self.journal.update(|transaction, header| {
            // A position outside the journal comes from a checkpoint of another journal, and says nothing about this.
            if (header.kept.start..=header.kept.end).contains(&position) {
                header.kept.start = position;
                transaction.open_table(ENTRIES)?.retain_in(..position, |_, entry| {
                    header.bytes -= entry.len() as u64;
                    self.spent_bytes = self.spent_bytes.saturating_sub(entry.len() as u64);
                    false
                })?;
            }
            Ok(())
        })?;
        Ok(())
    }
}

#[test]
fn the_header_has_the_layout_of_its_format() {
    versioned::assert_layout(
        &versioned::to_json(&JournalHeader { kept: 3..5, bytes: 70, cursor: Some(-9) }).unwrap(),
        br#"{"format":2,"kept":{"start":3,"end":5},"bytes":70,"cursor":-9}"#,
    );
}
