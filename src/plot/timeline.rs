//! Rows summed into about one bucket for each pixel. When the buckets are full, neighbours merge.

use std::collections::BTreeMap;

use regimed_data::{Body, Change, Record, Time};

const MAX_BUCKETS: usize = 1400;

/// What a plot needs of one series.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub(super) columns: Vec<String>,
    /// For each column, the sum of its shares in the changes.
    pub(super) weights: Vec<f64>,
    /// Every regime, with its name if it has one.
    pub(super) names: BTreeMap<u32, Option<String>>,
    pub(super) buckets: Vec<Bucket>,
    /// The spans of each bucket's columns, end to end.
    spans: Vec<Span>,
    pub(super) rows_per_bucket: u64,
    pub(super) rows: u64,
    pub(super) changes: u64,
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
}

/// The change that began in a bucket: a novel one, if there were several.
#[derive(Clone, Debug)]
pub(super) struct ChangeMarker {
    pub novel: bool,
    pub summary: String,
}

/// The values of one column in one bucket.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub least: f64,
    pub most: f64,
    sum: f64,
    pub count: u64,
}

impl Span {
    const EMPTY: Self = Self { least: f64::INFINITY, most: f64::NEG_INFINITY, sum: 0.0, count: 0 };

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    fn merged(self, other: Self) -> Self {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        Self { least, most, sum: self.sum + other.sum, count: self.count + other.count }
    }
}

impl Timeline {
    /// An empty timeline of these columns.
    pub fn new(columns: &[String]) -> Self {
        Self {
            columns: columns.to_vec(),
            weights: vec![0.0; columns.len()],
            names: BTreeMap::new(),
            buckets: Vec::new(),
            spans: Vec::new(),
            rows_per_bucket: 1,
            rows: 0,
            changes: 0,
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
            Body::Alert(_) | Body::Class { .. } => {}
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
            self.buckets.push(Bucket { index, time, state, surprise, mark: None });
            self.spans.extend(self.columns.iter().map(|_| Span::EMPTY));
        }
        self.names.entry(state).or_default();
        (self.rows, self.last_time) = (self.rows + 1, time);
        let last = self.buckets.len() - 1;
        let bucket = &mut self.buckets[last];
        (bucket.state, bucket.surprise) = (state, bucket.surprise.max(surprise));
        for (span, &value) in self.spans[last * self.columns.len()..].iter_mut().zip(values) {
            if !value.is_nan() {
                *span = span.merged(Span { least: value, most: value, sum: value, count: 1 });
            }
        }
    }

    /// Takes the change that the last row announced. Its regime is shaded from where it began.
    pub fn add_change(&mut self, change: &Change) {
        self.changes += 1;
        for moved in &change.columns {
            if let Some(column) = self.columns.iter().position(|name| *name == moved.name) {
                self.weights[column] += moved.share;
            }
        }
        let first = self.buckets.partition_point(|bucket| bucket.index <= change.since_index).saturating_sub(1);
        self.buckets[first..].iter_mut().for_each(|bucket| bucket.state = change.to);
        if let Some(bucket) = self.buckets.get_mut(first) {
            bucket.keep(Some(Box::new(ChangeMarker { novel: change.novel, summary: change.summary.clone() })));
        }
    }

    pub(super) fn spans(&self, column: usize) -> impl Iterator<Item = &Span> + Clone {
        self.spans.iter().skip(column).step_by(self.columns.len())
    }

    fn halve(&mut self) {
        let width = self.columns.len();
        let pairs = self.spans.chunks_exact(2 * width.max(1));
        self.spans = pairs.flat_map(|pair| (0..width).map(|at| pair[at].merged(pair[width + at]))).collect();
        let mut buckets = std::mem::take(&mut self.buckets).into_iter();
        while let (Some(mut first), Some(second)) = (buckets.next(), buckets.next()) {
            (first.state, first.surprise) = (second.state, first.surprise.max(second.surprise));
            first.keep(second.mark);
            self.buckets.push(first);
        }
        self.rows_per_bucket *= 2;
    }
}

impl Bucket {
    fn keep(&mut self, mark: Option<Box<ChangeMarker>>) {
        if mark.as_ref().map(|mark| mark.novel) > self.mark.as_ref().map(|mark| mark.novel) {
            self.mark = mark;
        }
    }
}
