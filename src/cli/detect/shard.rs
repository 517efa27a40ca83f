//! One thread's share of the keys.

use std::ops::Range;

use super::batcher::{RowBatch, RowSource};
use super::history::History;
use super::picture;
use regimed_data::{Body, DropReason, Record, Stamp};
use regimed_engine::Settings;
use regimed_engine::{Engine, Plan, ROWS_AHEAD};
use regimed_formats::RecordWriter;

/// The types of record to print.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum RecordFilter {
    Alerts,
    Changes,
    States,
    Classes,
    All,
}

impl RecordFilter {
    fn includes(self, record: &Record) -> bool {
        let kind = match record.body {
            Body::State { .. } => Self::States,
            Body::Change { .. } => Self::Changes,
            Body::Alert(_) => Self::Alerts,
            Body::Class { .. } => Self::Classes,
        };
        self == kind || self == Self::All
    }
}

/// What to do with the records.
#[derive(Clone, Copy)]
pub struct OutputOptions {
    /// With none, there is a report.
    pub records: Option<RecordFilter>,
    pub plot: bool,
}

/// What a shard makes of one batch.
#[derive(Default)]
pub struct Output {
    pub text: Vec<u8>,
    /// For each run of rows that printed something: their places in the batch, ascending, and that of their text.
    pub pieces: Vec<(Range<usize>, Range<usize>)>,
    /// The rows that the engine dropped, each with its line.
    pub drops: Vec<(u64, DropReason)>,
}

/// Runs the keys whose number leaves the remainder `number` when divided by `count`.
pub struct Shard {
    number: usize,
    count: usize,
    wanted: OutputOptions,
    settings: Settings,
    engine: Engine,
    writer: RecordWriter,
    histories: Vec<Option<History>>,
}

impl Shard {
    pub fn new(number: usize, count: usize, plan: Plan, wanted: OutputOptions) -> Self {
        let (settings, engine, writer) = (plan.settings.clone(), Engine::new(plan), RecordWriter::default());
        Self { number, count, wanted, settings, engine, writer, histories: Vec::new() }
    }

    /// Runs this shard's part of `batch` into `output`, which may hold an earlier one.
    pub fn run(&mut self, batch: &RowBatch, output: &mut Output) {
        output.text.clear();
        output.pieces.clear();
        output.drops.clear();
        let places = self.places_by_key(batch);
        let keys: Vec<_> = places.chunk_by(|&a, &b| batch.sources[a].series == batch.sources[b].series).collect();
        for keys in keys.chunks(ROWS_AHEAD) {
            self.engine.expect(keys.iter().map(|places| batch.rows.get(places[0]).key));
            keys.iter().copied().flatten().for_each(|&place| self.run_row(batch, place, output));
        }
        output.pieces.sort_unstable_by_key(|(rows, _)| rows.start);
    }

    #[inline]
    fn run_row(&mut self, batch: &RowBatch, place: usize, output: &mut Output) {
        let (row, RowSource { line, series }) = (batch.rows.get(place), batch.sources[place]);
        let (own, printed) = (series / self.count, output.text.len());
        let emit = &mut |record: &Record| {
            // A backtest learns from a backfill, and is about the rows after it.
            if matches!(row.stamp, Stamp::Backfilled(_)) {
                return;
            }
            if self.wanted.records.is_some_and(|emit| emit.includes(record)) {
                self.writer.write(record, &mut output.text);
                output.text.push(b'\n');
            }
            if self.wanted.records.is_none() || self.wanted.plot {
                if own >= self.histories.len() {
                    self.histories.resize_with(own + 1, || None);
                }
                let plots = self.wanted.plot && picture::is_candidate(series, record.columns.len());
                let start = || History::new(series, record, &self.settings, plots);
                self.histories[own].get_or_insert_with(start).add(record);
            }
        };
        if batch.are_ends {
            self.engine.finish(row.key, emit);
        } else if let Err(reason) = self.engine.observe(&row, emit) {
            output.drops.push((line, reason));
        }
        match output.pieces.last_mut() {
            Some((rows, text)) if rows.end == place => (rows.end, text.end) = (place + 1, output.text.len()),
            _ if output.text.len() > printed => output.pieces.push((place..place + 1, printed..output.text.len())),
            _ => {}
        }
    }

    /// The places of this shard's rows, with those of each key together and in order.
    fn places_by_key(&self, batch: &RowBatch) -> Vec<usize> {
        let own = batch.sources.iter().enumerate().filter(|(_, source)| source.series % self.count == self.number);
        let mut order: Vec<_> = own.map(|(place, source)| (source.series as u64) << 32 | place as u64).collect();
        order.sort_unstable();
        order.into_iter().map(|packed| packed as u32 as usize).collect()
    }

    /// The keys' histories, and how many values had no column to go to.
    pub fn finish(self) -> (Vec<History>, u64) {
        let histories = self.histories.into_iter().flatten().map(History::finish).collect();
        (histories, self.engine.totals().ignored_values)
    }
}
