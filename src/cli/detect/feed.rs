//! Gathers rows into batches, and numbers their keys in order of appearance.

use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::Sender;
use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use crate::data::{DropReason, Encoding, Observation, Sound, Stamp};
use crate::format::Refusal;

/// The line of a row that does not come from a file.
pub const NO_LINE: u64 = 0;
/// The size of the batches that are not cut by the input.
const BATCH_ROWS: usize = 4096;
/// A file's batch waits for so many rows a key, up to a limit. A key's state then comes into the cache once for them all.
const ROWS_PER_KEY: usize = 16;
const MAX_BATCH_ROWS: usize = 32_768;
/// Finishing a key may print all its records at once.
const BATCH_KEYS: usize = 64;

/// Rows in the order of the input. Every shard gets every batch, and takes its own rows from it.
#[derive(Default)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// The rows that could not be read, each with its line.
    pub refusals: Vec<(u64, Refusal)>,
    keys: String,
    columns: Vec<String>,
    values: Vec<f64>,
}

/// A row or, if it has no values, the end of a key's input.
pub struct Entry {
    pub line: u64,
    /// The key's number.
    pub series: usize,
    stamp: Stamp,
    fragment: bool,
    ends_message: bool,
    /// The parts of a [`Sound`].
    sound: Option<Box<(u32, Encoding, Vec<u8>)>>,
    key: Range<usize>,
    columns: Range<usize>,
    values_from: usize,
}

impl Entry {
    pub fn is_end(&self) -> bool {
        self.columns.is_empty() && self.sound.is_none()
    }
}

impl Batch {
    #[inline]
    pub fn row<'a>(&'a self, entry: &'a Entry) -> Observation<'a> {
        Observation {
            key: &self.keys[entry.key.clone()],
            stamp: entry.stamp,
            fragment: entry.fragment,
            ends_message: entry.ends_message,
            sound: entry.sound.as_deref().map(|&(rate, encoding, ref bytes)| Sound { rate, encoding, bytes }),
            columns: &self.columns[entry.columns.clone()],
            values: &self.values[entry.values_from..][..entry.columns.len()],
        }
    }

    #[inline]
    fn push(&mut self, line: u64, series: usize, row: &Observation) {
        let last = self.entries.last();
        let key = match last {
            Some(last) if last.series == series => last.key.clone(),
            _ => {
                self.keys.push_str(row.key);
                self.keys.len() - row.key.len()..self.keys.len()
            }
        };
        let columns = match last {
            Some(last) if self.columns[last.columns.clone()] == *row.columns => last.columns.clone(),
            _ => {
                self.columns.extend_from_slice(row.columns);
                self.columns.len() - row.columns.len()..self.columns.len()
            }
        };
        let (stamp, fragment, values_from) = (row.stamp, row.fragment, self.values.len());
        let sound = row.sound.map(|sound| Box::new((sound.rate, sound.encoding, sound.bytes.to_vec())));
        self.entries.push(Entry {
            line,
            series,
            stamp,
            fragment,
            ends_message: row.ends_message,
            sound,
            key,
            columns,
            values_from,
        });
        self.values.extend_from_slice(row.values);
    }
}

pub struct Feed {
    batch: Batch,
    keys: IndexSet<Box<str>, DefaultHashBuilder>,
    max_keys: usize,
    sorts: bool,
    receivers: Vec<Sender<Arc<Batch>>>,
}

impl Feed {
    pub fn new(receivers: Vec<Sender<Arc<Batch>>>, max_keys: usize, sorts: bool) -> Self {
        Self { batch: Batch::default(), keys: IndexSet::default(), max_keys, sorts, receivers }
    }

    #[inline]
    pub fn push(&mut self, line: u64, row: Result<&Observation, Refusal>) {
        match row.and_then(|row| Ok((self.number(row.key)?, row))) {
            Ok((series, row)) => self.batch.push(line, series, row),
            Err(refusal) => self.batch.refusals.push((line, refusal)),
        }
    }

    #[inline]
    fn number(&mut self, key: &str) -> Result<usize, DropReason> {
        match self.keys.get_index_of(key) {
            Some(series) => Ok(series),
            None if self.keys.len() >= self.max_keys => Err(DropReason::KeyLimit),
            None => Ok(self.keys.insert_full(key.into()).0),
        }
    }

    /// [`Feed::flush`] for input that never pauses, whose rows may wait for more.
    pub fn flush_if_full(&mut self) -> anyhow::Result<()> {
        let rows = self.batch.entries.len() + self.batch.refusals.len();
        if rows >= MAX_BATCH_ROWS.min(ROWS_PER_KEY * self.keys.len()) { self.flush() } else { Ok(()) }
    }

    /// Hands on the rows so far, unless they wait to be sorted. It fails once nobody listens.
    pub fn flush(&mut self) -> anyhow::Result<()> {
        if self.sorts {
            return Ok(());
        }
        let entries = Vec::with_capacity(self.batch.entries.len());
        let batch = Arc::new(std::mem::replace(&mut self.batch, Batch { entries, ..Batch::default() }));
        for receiver in &self.receivers {
            receiver.send(batch.clone()).map_err(|_| anyhow::anyhow!("the backtest has stopped"))?;
        }
        Ok(())
    }

    /// Hands on what is left, and then the end of each key.
    pub fn finish(mut self) -> anyhow::Result<()> {
        if std::mem::take(&mut self.sorts) {
            let mut all = std::mem::take(&mut self.batch);
            // Rows with equal times keep their order, which a newest-first file has reversed too.
            if all.entries.first().map(|first| first.stamp.time()) > all.entries.last().map(|last| last.stamp.time()) {
                all.entries.reverse();
            }
            all.entries.sort_by_key(|entry| entry.stamp.time());
            self.batch.refusals = std::mem::take(&mut all.refusals);
            for entries in all.entries.chunks(BATCH_ROWS) {
                entries.iter().for_each(|entry| self.batch.push(entry.line, entry.series, &all.row(entry)));
                self.flush()?;
            }
        }
        for (series, key) in std::mem::take(&mut self.keys).iter().enumerate() {
            if series % BATCH_KEYS == 0 {
                self.flush()?;
            }
            self.batch.push(NO_LINE, series, &Observation { key, ..Observation::new(&[], &[]) });
        }
        self.flush()
    }
}
