//! The metrics of single keys.
//!
//! They are written as text straight from the engines. The client library's vectors tell label sets apart by a hash
//! under which ("ab", "c") equals ("a", "bc"), and would hold a second copy of every key.

use hashbrown::HashSet;

use super::text::write_header;
use crate::runtime::{Stream, is_idle};
use regimed_data::{Key, Severity, Time};
use regimed_engine::Summary;

/// Labels that regimed or Prometheus sets. A key's own get a prefix.
const TAKEN_LABELS: [&str; 5] = ["stream", "job", "instance", "le", "quantile"];
/// Those that are set too on `regimed_alert`, and by a rule on it.
const ALERT_LABELS: [&str; 2] = ["severity", "alertname"];

/// A metric's name, type, help and value.
type Family = (&'static str, &'static str, &'static str, fn(&Summary) -> Option<f64>);

const FAMILIES: [Family; 9] = [
    ("regimed_state", "gauge", "The number of the announced regime.", |key| Some(key.state.into())),
    ("regimed_state_probability", "gauge", "The belief in the announced regime.", |key| Some(key.probability)),
    ("regimed_in_novel_state", "gauge", "1 on the first visit to a regime that appeared after learning.", |key| {
        Some(key.in_novel_state.into())
    }),
    ("regimed_learning", "gauge", "1 while the key is too young to raise an alert.", |key| Some(key.learning.into())),
    ("regimed_log_likelihood", "gauge", "The mean log-likelihood of recent rows.", |key| Some(key.log_likelihood)),
    ("regimed_sequence_log_likelihood", "gauge", "The log-likelihood of all rows so far.", |key| {
        Some(key.sequence_log_likelihood)
    }),
    ("regimed_surprise", "gauge", "-log10 of the last row's predictive tail probability.", |key| Some(key.surprise)),
    ("regimed_changes_total", "counter", "Changes of regime announced.", |key| Some(key.changes as f64)),
    ("regimed_last_change_timestamp_seconds", "gauge", "When the present regime began.", |key| {
        key.last_change.map(Time::seconds)
    }),
];

/// The keys of one stream, as they were at a scrape.
pub struct ExportedKeys {
    /// The labels of each exported key, and its summary.
    keys: Vec<(String, Summary)>,
    /// The labels of each key with an open alert, and its severity.
    alerts: Vec<(String, Severity)>,
    pub held: usize,
    pub left_out: usize,
}

impl ExportedKeys {
    /// Up to the limit, the keys with an open alert and then the longest-held that are not idle. The alerts themselves
    /// have no limit, since one that is left out pages nobody.
    pub fn of(stream: &Stream) -> Self {
        let (name, limit) = (&stream.config.name, stream.config.limits.exported_keys);
        let (mut alerting, mut calm, mut alerts) = (Vec::new(), Vec::new(), Vec::new());
        let (mut held, mut wanted) = (0, 0_usize);
        stream.each_series(|key, series, engine| {
            held += 1;
            let summary = series.summary();
            let list = match &summary.alert {
                Some(alert) => {
                    alerts.push((key.clone(), alert.severity));
                    &mut alerting
                }
                None if summary.observations == 0 || is_idle(series, engine) => return,
                None => &mut calm,
            };
            wanted += 1;
            if list.len() < limit {
                list.push((key.clone(), summary.clone()));
            }
        });
        Self {
            keys: labelled(name, alerting.into_iter().chain(calm).take(limit), &[]),
            alerts: labelled(name, alerts.into_iter(), &ALERT_LABELS),
            held,
            left_out: wanted.saturating_sub(limit),
        }
    }
}

/// Puts each key's labels in its place.
fn labelled<T>(stream: &str, keys: impl Iterator<Item = (Key, T)>, also_taken: &[&str]) -> Vec<(String, T)> {
    let mut keys: Vec<_> = keys.map(|(key, value)| (label_list(stream, &key, also_taken), value)).collect();

    // Two keys can have the same labels, and a repeat would fail the scrape.
    let mut seen = HashSet::with_capacity(keys.len());
    let first: Vec<_> = keys.iter().map(|(labels, _)| seen.insert(labels.as_str())).collect();
    drop(seen);
    let mut first = first.into_iter();
    keys.retain(|_| first.next() == Some(true));
    keys
}

pub fn write(streams: &[ExportedKeys], page: &mut String) {
    let keys = || streams.iter().flat_map(|stream| &stream.keys);
    page.reserve(FAMILIES.len() * keys().map(|(labels, _)| labels.len() + 58).sum::<usize>());
    for (name, kind, help, value) in FAMILIES {
        write_header(page, name, kind, help);
        for (labels, summary) in keys() {
            if let Some(value) = value(summary) {
                let mut digits = zmij::Buffer::new();
                let digits = digits.format(value);
                page.extend([name, "{", labels, "} ", digits.strip_suffix(".0").unwrap_or(digits), "\n"]);
            }
        }
    }
    write_header(page, "regimed_alert", "gauge", "1 while the key has an open alert of this severity.");
    for (labels, severity) in streams.iter().flat_map(|stream| &stream.alerts) {
        page.extend(["regimed_alert{", labels, ",severity=\"", severity.label(), "\"} 1\n"]);
    }
}

/// What stands between the braces of a key's metric.
fn label_list(stream: &str, key: &Key, also_taken: &[&str]) -> String {
    let (mut text, mut names) = (format!("stream=\"{stream}\""), Vec::new());
    for (name, value) in key.labels() {
        let mut name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        let is_free =
            |name: &String| !TAKEN_LABELS.iter().chain(also_taken).any(|taken| taken == name) && !names.contains(name);
        while !is_free(&name) || name.starts_with("__") || !name.starts_with(|first: char| !first.is_ascii_digit()) {
            name.insert_str(0, "key_");
        }
        // To Prometheus an empty label is an absent one.
        if !value.is_empty() {
            text.extend([",", &name, "=\""]);
            for character in value.chars() {
                match character {
                    '\\' | '"' => text.extend(['\\', character]),
                    '\n' => text.push_str("\\n"),
                    _ => text.push(character),
                }
            }
            text.push('"');
        }
        names.push(name);
    }
    text
}
