//! What the report says of one key, gathered from its records.

use std::collections::{BTreeMap, VecDeque};

use crate::plot::Timeline;
use regimed_data::{Alert, Body, Change, Key, Record, Resolution, Severity, Time};
use regimed_engine::Settings;
use regimed_engine::{Counter, Counting};
use regimed_models::model::{Covariance, Moments};

/// A change is announced some rows after it began. So many rows wait, to be credited to the right regime.
const WAITING_ROWS: usize = 128;

pub struct History {
    /// The key's number in order of appearance.
    pub series: usize,
    pub key: Key,
    pub columns: Vec<String>,
    pub span: Option<(Time, Time)>,
    pub rows: u64,
    /// The last row came before the key could raise an alert.
    pub is_learning: bool,
    pub alerts: Vec<ReportedAlert>,
    pub regimes: BTreeMap<u32, RegimeStats>,
    pub changes: Vec<ReportedChange>,
    pub sequences: Vec<Labelled>,
    pub timeline: Option<Timeline>,
    /// Each column is read as the detector reads it.
    counters: Vec<(Counting, Counter)>,
    is_timed: bool,
    /// The index and time of the first row, if a backfill came before it.
    after_backfill: Option<(u64, Time)>,
    /// The regime of the rows that wait, and the index of the first of them.
    state: u32,
    credited: u64,
    /// Each value, and its rate or NaN.
    waiting: VecDeque<[f64; 2]>,
}

pub struct RegimeStats {
    pub rows: u64,
    pub visits: u64,
    pub levels: Vec<Moments>,
    /// Of the rows in which the column was read as a rate.
    pub rates: Vec<Moments>,
}

pub struct ReportedChange {
    pub change: Change,
    pub index: u64,
    pub learning: bool,
}

/// One alert, from all its records.
pub struct ReportedAlert {
    pub since: Option<Time>,
    pub since_index: u64,
    pub severity: Severity,
    /// That of the last record that fired.
    pub summary: String,
    pub end: Option<AlertEnd>,
}

pub struct AlertEnd {
    pub index: u64,
    pub time: Option<Time>,
    pub resolution: Resolution,
}

/// A sequence, as a classifier labelled it.
pub struct Labelled {
    pub time: Option<Time>,
    pub since_index: u64,
    pub until_index: u64,
    pub label: Option<String>,
    pub probability: f64,
}

impl Labelled {
    pub fn of(record: &Record) -> Option<Self> {
        let Body::Class { verdict, since_index, until_index } = record.body else { return None };
        let (label, probability) = (verdict.label.map(String::from), verdict.probability);
        Some(Self { time: record.time, since_index, until_index, label, probability })
    }
}

impl History {
    pub fn new(series: usize, first: &Record, settings: &Settings, plots: bool) -> Self {
        let mut history = Self {
            series,
            key: first.key.clone(),
            columns: first.columns.to_vec(),
            span: None,
            rows: 0,
            is_learning: true,
            alerts: Vec::new(),
            regimes: BTreeMap::new(),
            changes: Vec::new(),
            sequences: Vec::new(),
            timeline: plots.then(|| Timeline::new(first.columns)),
            counters: first.columns.iter().map(|name| (Counting::of(settings, name), Counter::default())).collect(),
            is_timed: first.time.is_some(),
            after_backfill: first.time.filter(|_| first.index > 0).map(|time| (first.index, time)),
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
            Body::State { reading, .. } => {
                self.is_learning = reading.learning;
                self.rows += 1;
                self.span = self.after_backfill.map(|first| first.1).or(record.born).zip(record.time);
                self.hold(record);
                if let Some(timeline) = &mut self.timeline {
                    let latest = self.waiting.range(self.waiting.len() - self.columns.len()..);
                    let rates = self.counters.iter().zip(latest);
                    timeline.add_bands(
                        &reading.bands,
                        rates.map(|((_, counter), row)| counter.is_rate().then_some(row[1])),
                    );
                }
                if self.rows - self.credited >= 2 * WAITING_ROWS as u64 {
                    self.credit(self.rows - WAITING_ROWS as u64);
                }
            }
            Body::Alert(alert) => self.add_alert(alert, record),
            Body::Class { .. } => self.sequences.extend(Labelled::of(record)),
            Body::Change { change, learning, .. } => {
                self.credit(change.since_index.saturating_sub(self.after_backfill.map_or(0, |first| first.0)));
                self.enter(change.to);
                self.changes.push(ReportedChange { change: change.clone(), index: record.index, learning });
            }
        }
    }

    pub fn finish(mut self) -> Self {
        self.credit(self.rows);
        if let Some(mut timeline) = self.timeline.take() {
            (0..self.columns.len()).for_each(|column| timeline.show_rate(column, self.rate_per(column)));
            self.timeline = Some(timeline);
        }
        self
    }

    /// How many of its alerts paged.
    pub fn pages(&self) -> usize {
        self.alerts.iter().filter(|alert| alert.severity == Severity::Page).count()
    }

    /// The higher this is, the more the key deserves a place where not all have one.
    pub fn rank(&self) -> (usize, usize, usize) {
        (self.pages(), self.alerts.len(), self.changes.len())
    }

    /// `second` or `row`, if a column was mostly read as a rate, so that its level says nothing of a regime.
    pub fn rate_per(&self, column: usize) -> Option<&'static str> {
        let lead = |regime: &RegimeStats| 2.0 * regime.rates[column].weight() - regime.levels[column].weight();
        (self.regimes.values().map(lead).sum::<f64>() > 0.0).then_some(if self.is_timed { "second" } else { "row" })
    }

    fn add_alert(&mut self, alert: &Alert, record: &Record) {
        let &Alert { since, since_index, severity, resolution, .. } = alert;
        let open = self.alerts.pop_if(|last| last.end.is_none());
        let summary = open.filter(|_| resolution.is_some()).map_or_else(|| alert.summary.clone(), |open| open.summary);
        let end = resolution.map(|resolution| AlertEnd { index: record.index, time: record.time, resolution });
        self.alerts.push(ReportedAlert { since, since_index, severity, summary, end });
    }

    fn hold(&mut self, record: &Record) {
        let (clock, unit) = if self.is_timed {
            (record.time.map(|time| time.0), Time::SECOND as f64)
        } else {
            (Some(self.rows as i64), 1.0)
        };
        for ((counting, counter), &value) in self.counters.iter_mut().zip(record.values) {
            let read = counter.read(*counting, value, clock, unit);
            self.waiting.push_back([value, if counter.is_rate() { read } else { f64::NAN }]);
        }
    }

    fn enter(&mut self, state: u32) {
        let columns = || vec![Moments::new(1, Covariance::Diag); self.columns.len()];
        let unvisited = || RegimeStats { rows: 0, visits: 0, levels: columns(), rates: columns() };
        self.regimes.entry(state).or_insert_with(unvisited).visits += 1;
        self.state = state;
    }

    /// Credits the waiting rows before `index` to the current regime.
    fn credit(&mut self, index: u64) {
        let Some(regime) = self.regimes.get_mut(&self.state) else { return };
        let (rows, width) = (index.saturating_sub(self.credited), self.columns.len());
        regime.rows += rows;
        self.credited += rows;
        for (column, [value, rate]) in (0..width).cycle().zip(self.waiting.drain(..rows as usize * width)) {
            if !value.is_nan() {
                regime.levels[column].add(1.0, &[value]);
            }
            if !rate.is_nan() {
                regime.rates[column].add(1.0, &[rate]);
            }
        }
    }
}

/// A time as reports show it.
pub fn clock(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M:%S").to_string()
}
