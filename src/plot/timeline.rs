//! Rows summed into about one bucket for each pixel. When the buckets are full, neighbours merge.

use std::collections::BTreeMap;

use super::drawing::label;
use super::track::Track;
use regimed_data::{Alert, Band, Body, Change, Record, Severity, Time};

const MAX_BUCKETS: usize = 1400;
/// A marker keeps so many of its alert's columns, and so much of its summary.
const ALERT_COLUMNS: usize = 3;
const ALERT_LETTERS: usize = 300;

/// What a plot needs of one series.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// One for each column.
    pub(super) tracks: Vec<Track>,
    /// The bands are those of each column's mean over a window of rows.
    pub(super) is_windowed: bool,
    /// Every regime, with its name if it has one.
    pub(super) names: BTreeMap<u32, Option<String>>,
    pub(super) buckets: Vec<Bucket>,
    open_alert: Option<AlertMarker>,
    pub(super) rows_per_bucket: u64,
    pub(super) rows: u64,
    pub(super) changes: u64,
    pub(super) alerts: u64,
    pub(super) pages: u64,
    pub(super) last_time: Option<Time>,
}

#[derive(Clone, Debug)]
pub(super) struct Bucket {
    /// The index and time of the first row.
    pub index: u64,
    pub time: Option<Time>,
    /// The regime of the last row.
    pub state: u32,
    pub surprise: f64,
    pub mark: Option<Box<ChangeMarker>>,
    /// The warning and the page that began here and have ended.
    alerts: [Option<Box<AlertMarker>>; 2],
}

/// The change that began in a bucket: a novel one, if there were several.
#[derive(Clone, Debug)]
pub(super) struct ChangeMarker {
    pub novel: bool,
    pub summary: String,
}

/// An alert, with the `others` of its severity that began in the same bucket.
#[derive(Clone, Debug)]
pub(super) struct AlertMarker {
    pub severity: Severity,
    pub since_index: u64,
    /// The row that ended it, or `u64::MAX` while it is open.
    pub until_index: u64,
    /// Columns that it named, and whether each was above what was expected.
    pub columns: Vec<(usize, bool)>,
    pub summary: String,
    pub others: u64,
}

impl AlertMarker {
    pub fn is_open(&self) -> bool {
        self.until_index == u64::MAX
    }
}

impl Timeline {
    /// An empty timeline of these columns.
    pub fn new(columns: &[String]) -> Self {
        Self {
            tracks: columns.iter().map(|name| Track::new(name)).collect(),
            is_windowed: false,
            names: BTreeMap::new(),
            buckets: Vec::new(),
            open_alert: None,
            rows_per_bucket: 1,
            rows: 0,
            changes: 0,
            alerts: 0,
            pages: 0,
            last_time: None,
        }
    }

    /// Takes the series' next record.
    pub fn add(&mut self, record: &Record) {
        match record.body {
            Body::State { reading, name } => {
                self.name(reading.state, name);
                self.add_row(record.index, record.time, record.values, reading.state, reading.surprise);
            }
            Body::Change { change, .. } => self.add_change(change),
            Body::Alert(alert) => self.add_alert(record.index, alert),
            Body::Class { .. } => {}
        }
    }

    /// Notes a regime's name, if it has one.
    pub fn name(&mut self, state: u32, name: Option<&str>) {
        if let Some(name) = name {
            self.names.entry(state).or_insert_with(|| Some(name.to_owned()));
        }
    }

    /// Takes the next row, for a caller that keeps no records. `values` has one for each column, NaN where missing.
    /// If `surprise` is NaN in every row, it gets no panel.
    pub fn add_row(&mut self, index: u64, time: Option<Time>, values: &[f64], state: u32, surprise: f64) {
        if self.rows.is_multiple_of(self.rows_per_bucket) {
            if self.buckets.len() == MAX_BUCKETS {
                self.halve();
            }
            self.buckets.push(Bucket { index, time, state, surprise, mark: None, alerts: [None, None] });
        }
        self.names.entry(state).or_default();
        (self.rows, self.last_time) = (self.rows + 1, time);
        let last = self.buckets.len() - 1;
        let bucket = &mut self.buckets[last];
        (bucket.state, bucket.surprise) = (state, bucket.surprise.max(surprise));
        self.tracks.iter_mut().zip(values).for_each(|(track, &value)| track.add_level(last, value));
    }

    /// Takes the [bands](regimed_data::Reading::bands) of the last row, and the rate of each column that was read as one.
    pub fn add_bands(&mut self, bands: &[Band], rates: impl Iterator<Item = Option<f64>>) {
        let Some(last) = self.buckets.len().checked_sub(1) else { return };
        self.is_windowed = bands.len() > self.tracks.len();
        let bands = bands.iter().step_by(if self.is_windowed { 2 } else { 1 });
        for ((track, band), rate) in self.tracks.iter_mut().zip(bands).zip(rates) {
            track.add_band(last, band, rate);
        }
    }

    /// Draws a column's rates, which are `per` second or row, or with none its levels.
    pub fn show_rate(&mut self, column: usize, per: Option<&'static str>) {
        self.tracks[column].rate_per = per;
    }

    /// Takes the alert record of the row at `index`, which has been added.
    pub fn add_alert(&mut self, index: u64, alert: &Alert) {
        let open = self.open_alert.take();
        self.alerts += u64::from(open.is_none());
        self.pages += u64::from(
            alert.severity == Severity::Page && open.as_ref().is_none_or(|open| open.severity < alert.severity),
        );
        // The record that ends an alert no longer says what was wrong.
        let marker = open.filter(|_| alert.resolution.is_some()).unwrap_or_else(|| self.mark_alert(alert));
        let first = self.bucket_of(marker.since_index);
        if alert.resolution.is_none() {
            self.open_alert = Some(marker);
        } else if let Some(bucket) = self.buckets.get_mut(first) {
            bucket.keep_alert(Box::new(AlertMarker { until_index: index, ..marker }));
        }
    }

    /// The marker of an open alert, whose columns gain weight.
    fn mark_alert(&mut self, alert: &Alert) -> AlertMarker {
        let place = |name: &str| self.tracks.iter().position(|track| track.name == name);
        let columns = alert.columns.iter().take(ALERT_COLUMNS).filter_map(|named| {
            let column = place(&named.name).or_else(|| place(named.name.strip_suffix(" spread")?))?;
            Some((column, named.value > named.expected))
        });
        let columns: Vec<_> = columns.collect();
        for (order, &(column, _)) in columns.iter().enumerate() {
            self.tracks[column].weight[usize::from(alert.severity != Severity::Page)] += 1.0 / (order + 1) as f64;
        }
        let (severity, since_index, summary) =
            (alert.severity, alert.since_index, label(&alert.summary, ALERT_LETTERS));
        AlertMarker { severity, since_index, until_index: u64::MAX, columns, summary, others: 0 }
    }

    /// Takes the change that the last row announced. Its regime is shaded from where it began.
    pub fn add_change(&mut self, change: &Change) {
        self.changes += 1;
        for moved in &change.columns {
            if let Some(track) = self.tracks.iter_mut().find(|track| track.name == moved.name) {
                track.weight[2] += moved.share;
            }
        }
        let first = self.bucket_of(change.since_index);
        self.buckets[first..].iter_mut().for_each(|bucket| bucket.state = change.to);
        if let Some(bucket) = self.buckets.get_mut(first) {
            bucket.keep(Some(Box::new(ChangeMarker { novel: change.novel, summary: change.summary.clone() })));
        }
    }

    /// The bucket that holds the row at `index`, or the nearest.
    pub(super) fn bucket_of(&self, index: u64) -> usize {
        self.buckets.partition_point(|bucket| bucket.index <= index).saturating_sub(1)
    }

    pub(super) fn alert_markers(&self, severity: Severity) -> impl Iterator<Item = &AlertMarker> {
        let ended = self.buckets.iter().filter_map(move |bucket| bucket.alerts[severity as usize].as_deref());
        ended.chain(self.open_alert.iter().filter(move |open| open.severity == severity))
    }

    fn halve(&mut self) {
        self.tracks.iter_mut().for_each(Track::halve);
        let mut buckets = std::mem::take(&mut self.buckets).into_iter();
        while let (Some(mut first), Some(second)) = (buckets.next(), buckets.next()) {
            (first.state, first.surprise) = (second.state, first.surprise.max(second.surprise));
            first.keep(second.mark);
            second.alerts.into_iter().flatten().for_each(|alert| first.keep_alert(alert));
            self.buckets.push(first);
        }
        self.rows_per_bucket *= 2;
    }
}

impl Bucket {
    fn keep_alert(&mut self, later: Box<AlertMarker>) {
        match &mut self.alerts[later.severity as usize] {
            Some(first) => (first.until_index, first.others) = (later.until_index, first.others + 1 + later.others),
            none => *none = Some(later),
        }
    }

    fn keep(&mut self, mark: Option<Box<ChangeMarker>>) {
        if mark.as_ref().map(|mark| mark.novel) > self.mark.as_ref().map(|mark| mark.novel) {
            self.mark = mark;
        }
    }
}
