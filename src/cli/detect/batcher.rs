//! Gathers rows into batches, and numbers their keys in order of appearance.

use std::sync::Arc;

use crossbeam_channel::Sender;
use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use regimed_data::{DropReason, Observation, Observations};
use regimed_formats::Refusal;

/// The line of a row that does not come from a file.
pub const NO_LINE: u64 = 0;
/// The size of the batches that are not cut by the input.
const BATCH_ROWS: usize = 4096;
/// A file's batch waits for so many rows a key, up to a limit. A key then comes into the cache once for them all.
const ROWS_PER_KEY: usize = 16;
const MAX_BATCH_ROWS: usize = 32_768;
/// Finishing a key may print all its records at once.
const BATCH_KEYS: usize = 64;

/// Rows in the order of the input. Every shard gets every batch, and takes its own rows from it.
#[derive(Default)]
pub struct RowBatch {
    pub rows: Observations,
    /// One for each row.
    pub sources: Vec<RowSource>,
    /// The rows that could not be read, each with its line.
    pub refusals: Vec<(u64, Refusal)>,
    /// Each row has only a key, whose input has ended.
    pub are_ends: bool,
}

#[derive(Clone, Copy)]
pub struct RowSource {
    pub line: u64,
    /// The key's number.
    pub series: usize,
}

impl RowBatch {
    #[inline]
    fn push(&mut self, source: RowSource, row: &Observation) {
        self.rows.push(row);
        self.sources.push(source);
    }
}

pub struct Batcher {
    batch: RowBatch,
    keys: IndexSet<Box<str>, DefaultHashBuilder>,
    max_keys: usize,
    sorts: bool,
    receivers: Vec<Sender<Arc<RowBatch>>>,
}

impl Batcher {
    pub fn new(receivers: Vec<Sender<Arc<RowBatch>>>, max_keys: usize, sorts: bool) -> Self {
        Self { batch: RowBatch::default(), keys: IndexSet::default(), max_keys, sorts, receivers }
    }

    #[inline]
    pub fn push(&mut self, line: u64, row: Result<&Observation, Refusal>) {
        match row.and_then(|row| Ok((self.number(row.key)?, row))) {
            Ok((series, row)) => self.batch.push(RowSource { line, series }, row),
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

    /// [`Batcher::flush`] for input that never pauses, whose rows may wait for more.
    pub fn flush_if_full(&mut self) -> anyhow::Result<()> {
        let rows = self.batch.rows.len() + self.batch.refusals.len();
        if rows >= MAX_BATCH_ROWS.min(ROWS_PER_KEY * self.keys.len()) { self.flush() } else { Ok(()) }
    }

    /// Hands on the rows so far, unless they wait to be sorted. It fails once nobody listens.
    pub fn flush(&mut self) -> anyhow::Result<()> {
        if self.sorts {
            return Ok(());
        }
        let count = self.batch.rows.len();
        let next =
            RowBatch { rows: Observations::with_capacity(count), sources: Vec::with_capacity(count), ..<_>::default() };
        let batch = Arc::new(std::mem::replace(&mut self.batch, next));
        for receiver in &self.receivers {
            receiver.send(batch.clone()).map_err(|_| anyhow::anyhow!("the backtest has stopped"))?;
        }
        Ok(())
    }

    /// Hands on what is left, and then the end of each key.
    pub fn finish(mut self) -> anyhow::Result<()> {
        if std::mem::take(&mut self.sorts) {
            self.flush_sorted()?;
        }
        for (series, key) in std::mem::take(&mut self.keys).iter().enumerate() {
            if series % BATCH_KEYS == 0 {
                self.flush()?;
                self.batch.are_ends = true;
            }
            self.batch.push(RowSource { line: NO_LINE, series }, &Observation { key, ..Observation::new(&[], &[]) });
        }
        self.flush()
    }

    fn flush_sorted(&mut self) -> anyhow::Result<()> {
        let RowBatch { rows, sources, refusals, .. } = std::mem::take(&mut self.batch);
        let mut order: Vec<_> = rows.iter().map(|row| row.stamp.time()).zip(0..).collect();
        // Rows with equal times keep their order, which a newest-first file has reversed too.
        if order.first().map(|first| first.0) > order.last().map(|last| last.0) {
            order.reverse();
        }
        order.sort_by_key(|&(time, _)| time);
        self.batch.refusals = refusals;
        for part in order.chunks(BATCH_ROWS) {
            part.iter().for_each(|&(_, place)| self.batch.push(sources[place], &rows.get(place)));
            self.flush()?;
        }
        Ok(())
    }
}
