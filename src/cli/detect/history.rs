//! What the report says of one key, gathered from its records.

use std::collections::{BTreeMap, VecDeque};

use super::labels::Labelled;
use crate::data::{Body, Change, Key, Record, Time};
use crate::model::{Covariance, Moments};
use crate::plot::Timeline;

/// A change is announced some rows after it began. So many rows wait, to be credited to the right regime.
const WAITING_ROWS: usize = 64;

pub struct History {
    /// The key's number in order of appearance.
    pub series: usize,
    pub key: Key,
    pub columns: Vec<String>,
    pub span: Option<(Time, Time)>,
    pub rows: u64,
    pub regimes: BTreeMap<u32, Regime>,
    pub changes: Vec<Announcement>,
    pub sequences: Vec<Labelled>,
    pub timeline: Option<Timeline>,
    /// For each column: its last value, and how often it rose and fell.
    trends: Vec<(f64, u64, u64)>,
    /// The regime of the rows that wait, and the index of the first of them.
    state: u32,
    credited: u64,
    waiting: VecDeque<f64>,
}

pub struct Regime {
    pub rows: u64,
    pub visits: u64,
    pub columns: Vec<Moments>,
}

pub struct Announcement {
    pub change: Change,
    pub index: u64,
    pub learning: bool,
    pub pages: bool,
}

impl History {
    pub fn new(series: usize, first: &Record, plots: bool) -> Self {
        let mut history = Self {
            series,
            key: first.key.clone(),
            columns: first.columns.to_vec(),
            span: None,
            rows: 0,
            regimes: BTreeMap::new(),
            changes: Vec::new(),
            sequences: Vec::new(),
            timeline: plots.then(|| Timeline::new(first.columns)),
            trends: vec![(f64::NAN, 0, 0); first.columns.len()],
            state: 0,
            credited: 0,
            waiting: VecDeque::new(),
        };
        if let Body::State { reading, .. } = first.body {
            history.enter(reading.state);
        }
        history
    }

    pub fn add(&mut self, record: &Record) {
        if let Some(timeline) = &mut self.timeline {
            timeline.add(record);
        }
        match record.body {
            Body::State { .. } => {
                self.rows += 1;
                self.span = record.born.zip(record.time);
                self.waiting.extend(record.values);
                if self.rows - self.credited >= 2 * WAITING_ROWS as u64 {
                    self.credit(self.rows - WAITING_ROWS as u64);
                }
            }
            Body::Class { .. } => self.sequences.extend(Labelled::of(record)),
            Body::Change { change, learning, .. } => {
                self.credit(change.since_index);
                self.enter(change.to);
                let (index, pages) = (record.index, record.pages());
                self.changes.push(Announcement { change: change.clone(), index, learning, pages });
            }
        }
    }

    pub fn finish(mut self) -> Self {
        self.credit(self.rows);
        self
    }

    /// Whether a column nearly always rises, so that its mean says nothing of a regime.
    pub fn is_counter(&self, column: usize) -> bool {
        let (_, rises, falls) = self.trends[column];
        rises > 20 * (falls + 1)
    }

    fn enter(&mut self, state: u32) {
        let columns = || vec![Moments::new(1, Covariance::Diag); self.columns.len()];
        self.regimes.entry(state).or_insert_with(|| Regime { rows: 0, visits: 0, columns: columns() }).visits += 1;
        self.state = state;
    }

    /// Credits the waiting rows before `index` to the current regime.
    fn credit(&mut self, index: u64) {
        let Some(regime) = self.regimes.get_mut(&self.state) else { return };
        let (rows, width) = (index.saturating_sub(self.credited), self.columns.len());
        regime.rows += rows;
        self.credited += rows;
        for (column, value) in (0..width).cycle().zip(self.waiting.drain(..rows as usize * width)) {
            if !value.is_nan() {
                regime.columns[column].add(1.0, &[value]);
                let (last, rises, falls) = self.trends[column];
                self.trends[column] = (value, rises + u64::from(value > last), falls + u64::from(value < last));
            }
        }
    }
}
