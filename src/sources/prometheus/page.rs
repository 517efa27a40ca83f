//! The answers to a stream's queries over one range, joined into rows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use indexmap::IndexSet;

use super::client::{QueryResponse, RangeSeries};
use regimed_data::{DropReason, KeyBuilder, Observation, Stamp, Time};
use regimed_formats::{Refusal, metric_labels};

const NAME_LABEL: &str = "__name__";

/// The rows of some steps.
#[derive(Default)]
pub struct Page {
    /// What the server warned of.
    pub warnings: BTreeSet<String>,
    columns: Vec<String>,
    keys: IndexSet<String>,
    points: Vec<DataPoint>,
    /// The series that gave no rows at all.
    refusals: Vec<Refusal>,
}

struct DataPoint {
    millisecond: i64,
    key: u32,
    column: u32,
    value: f64,
}

/// How series become rows.
pub(super) struct Join {
    /// The labels that make the key, or none for all.
    pub labels: Vec<String>,
    /// The name of each query's column.
    pub columns: Vec<String>,
    /// Whether the metric's name is part of the key when all labels are. Joined metrics differ in it.
    pub is_named: bool,
}

impl Page {
    pub(super) fn new(join: &Join) -> Self {
        Self { columns: join.columns.clone(), ..Self::default() }
    }

    /// Adds the answer to the query for `column`.
    pub(super) fn add(&mut self, body: &[u8], column: usize, range: &RangeInclusive<i64>, join: &Join) -> Result<()> {
        let answer: QueryResponse =
            serde_json::from_slice(body).context("the reply is not Prometheus's; is `url` right?")?;
        self.warnings.extend(answer.warnings.unwrap_or_default());
        let mut builder = KeyBuilder::default();
        for RangeSeries { metric, values } in answer.data.context("the reply has no data")?.result.unwrap_or_default() {
            if values.is_empty() {
                self.refusals.push(Refusal::new(DropReason::NoValues, "a series has only native histograms"));
                continue;
            }
            let key = match join.key(&metric, &mut builder) {
                Ok(key) => key,
                Err(refusal) => {
                    self.refusals.extend(std::iter::repeat_n(refusal, values.len()));
                    continue;
                }
            };
            let key = self.keys.insert_full(key.to_owned()).0 as u32;
            let points = values.iter().map(|(seconds, text)| DataPoint {
                millisecond: (seconds * 1e3).round() as i64,
                key,
                column: column as u32,
                value: fast_float2::parse(&*text.0).unwrap_or(f64::NAN),
            });
            self.points.extend(points.filter(|point| range.contains(&point.millisecond)));
        }
        Ok(())
    }

    /// How many values the answers held.
    pub fn points(&self) -> usize {
        self.points.len() + self.refusals.len()
    }

    /// Gives `each` the rows in time order. A query that has no point for a row leaves its value missing.
    pub fn rows(mut self, stamp: fn(Time) -> Stamp, mut each: impl FnMut(Result<&Observation, Refusal>)) {
        self.refusals.into_iter().for_each(|refusal| each(Err(refusal)));
        self.points.sort_unstable_by_key(|point| (point.millisecond, point.key, point.column));
        let mut values = Vec::new();
        for row in self.points.chunk_by(|a, b| (a.millisecond, a.key) == (b.millisecond, b.key)) {
            let (key, columns) = (&self.keys[row[0].key as usize], &self.columns);
            if let Some(pair) = row.windows(2).find(|pair| pair[0].column == pair[1].column) {
                let column = &columns[pair[0].column as usize];
                let detail =
                    format!("several series give `{column}` for {key}; aggregate the query by the labels in `key`");
                each(Err(Refusal::new(DropReason::Ambiguous, detail)));
                continue;
            }
            values.clear();
            values.resize(columns.len(), f64::NAN);
            row.iter().for_each(|point| values[point.column as usize] = point.value);
            let stamp = stamp(Time(row[0].millisecond.saturating_mul(1_000_000)));
            each(Ok(&Observation { key, stamp, ..Observation::new(columns, &values) }));
        }
    }
}

impl Join {
    fn key<'a>(&self, metric: &BTreeMap<String, String>, builder: &'a mut KeyBuilder) -> Result<&'a str, Refusal> {
        if self.labels.is_empty() {
            let others = metric.iter().filter(|(name, _)| *name != NAME_LABEL).map(|(name, value)| (&**name, &**value));
            return Ok(match metric.get(NAME_LABEL).filter(|_| self.is_named) {
                Some(name) => builder.build(metric_labels(name, others)),
                None => builder.build(others),
            });
        }
        match self.labels.iter().find(|&label| !metric.contains_key(label)) {
            Some(label) => Err(Refusal::new(DropReason::NoKey, format!("a series has no label `{label}`"))),
            None => Ok(builder.build(self.labels.iter().map(|label| (&**label, &*metric[label])))),
        }
    }
}
