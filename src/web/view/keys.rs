//! Keys, and the order in which they deserve a look.

use std::cmp::Reverse;

use serde::{Serialize, Serializer};

use super::{as_object, as_text};
use crate::runtime::{Stream, is_idle};
use regimed_data::{Alert, Key, Severity, Time};
use regimed_engine::{Engine, Series};

/// One row in 100,000 is this surprising by chance, so even a large stream has few such keys without a cause.
const SURPRISING: f64 = 5.0;

/// The first of these that is true of a key.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Alerting,
    Idle,
    Novel,
    Surprising,
    Learning,
    Steady,
}

impl Status {
    pub fn of(series: &Series, engine: &Engine) -> Self {
        match series.summary() {
            latest if latest.alert.is_some() => Self::Alerting,
            _ if is_idle(series, engine) => Self::Idle,
            latest if latest.in_novel_state => Self::Novel,
            latest if latest.surprise >= SURPRISING => Self::Surprising,
            latest if latest.learning || latest.observations == 0 => Self::Learning,
            _ => Self::Steady,
        }
    }

    pub fn is_unusual(self) -> bool {
        matches!(self, Self::Alerting | Self::Novel | Self::Surprising)
    }
}

/// An open alert, as its latest record has it.
#[derive(Serialize)]
pub struct AlertView {
    #[serde(serialize_with = "as_label")]
    pub severity: Severity,
    pub summary: String,
    #[serde(serialize_with = "as_text")]
    pub since: Option<Time>,
}

impl AlertView {
    fn of(alert: &Alert) -> Self {
        Self { severity: alert.severity, summary: alert.summary.clone(), since: alert.since }
    }
}

fn as_label<S: Serializer>(severity: &Severity, serializer: S) -> Result<S::Ok, S::Error> {
    severity.label().serialize(serializer)
}

/// The summary of one key.
#[derive(Serialize)]
pub struct KeyView {
    #[serde(serialize_with = "as_object")]
    pub key: Key,
    pub status: Status,
    pub alert: Option<AlertView>,
    pub state: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub probability: f64,
    pub surprise: f64,
    pub log_likelihood: f64,
    pub learning: bool,
    pub in_novel_state: bool,
    pub observations: u64,
    pub changes: u64,
    #[serde(serialize_with = "as_text")]
    pub born: Option<Time>,
    #[serde(serialize_with = "as_text")]
    pub ts: Option<Time>,
    #[serde(serialize_with = "as_text")]
    pub last_change: Option<Time>,
}

impl KeyView {
    pub fn of(key: &Key, series: &Series, engine: &Engine) -> Self {
        let latest = series.summary();
        Self {
            key: key.clone(),
            status: Status::of(series, engine),
            alert: latest.alert.as_deref().map(AlertView::of),
            state: latest.state,
            name: engine.plan().settings.state_name(latest.state).map(str::to_owned),
            probability: latest.probability,
            surprise: latest.surprise,
            log_likelihood: latest.log_likelihood,
            learning: latest.learning,
            in_novel_state: latest.in_novel_state,
            observations: latest.observations,
            changes: latest.changes,
            born: latest.born,
            ts: latest.time,
            last_change: latest.last_change,
        }
    }
}

/// Some of a stream's keys, the most unusual first.
#[derive(Serialize)]
pub struct KeyList<T> {
    /// How many keys match the search.
    pub total: usize,
    pub keys: Vec<T>,
}

impl<T> KeyList<T> {
    /// What `look` makes of the keys whose `name=value` text has every word of `search`, from the `offset`th on.
    pub fn of(
        stream: &Stream,
        search: &str,
        (offset, limit): (usize, usize),
        look: impl Fn(&Key, &Series, &Engine) -> T,
    ) -> Self {
        // Rows wait while an engine is read, so the searching and sorting are done on a copy.
        let mut ranked = Vec::new();
        stream.each_series(|key, series, engine| ranked.push((Reverse(Urgency::of(series, engine)), key.clone())));
        let words: Vec<_> = search.split_whitespace().map(str::to_lowercase).collect();
        if !words.is_empty() {
            ranked.retain(|(_, key)| {
                let text = key.to_string().to_lowercase();
                words.iter().all(|word| text.contains(word))
            });
        }
        let (total, end) = (ranked.len(), offset.saturating_add(limit));
        if end < total {
            ranked.select_nth_unstable(end);
            ranked.truncate(end);
        }
        ranked.sort_unstable();
        let keys = ranked.iter().skip(offset).filter_map(|(_, key)| stream.with_series(key, &look));
        Self { total, keys: keys.collect() }
    }
}

/// Compared field by field. Ordinary surprise is noise and is left out, so that the order holds still.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Urgency {
    alert: Option<Severity>,
    is_active: bool,
    is_novel: bool,
    surprise: u32,
    last_change: Option<Time>,
}

impl Urgency {
    fn of(series: &Series, engine: &Engine) -> Self {
        let latest = series.summary();
        Self {
            alert: latest.alert.as_ref().map(|alert| alert.severity),
            is_active: !is_idle(series, engine),
            is_novel: latest.in_novel_state,
            surprise: if latest.surprise >= SURPRISING { latest.surprise as u32 } else { 0 },
            last_change: latest.last_change,
        }
    }
}
