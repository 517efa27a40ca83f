//! Alerts, changes and classes, in words.

use std::collections::BTreeMap;

use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{ago, classifies, key_address, labels, regime, severity};
use crate::runtime::{Feed, RecentRecord, Stream};
use regimed_data::{Alert, AlertColumn, Change, ColumnChange, Resolution, Severity};

/// The parts of a change, class or alert record that the page uses.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RecordFields {
    pub born: Option<Timestamp>,
    pub index: u64,
    since_index: u64,
    from: u32,
    to: u32,
    novel: bool,
    learning: bool,
    summary: String,
    columns: BTreeMap<String, Moved>,
    label: Option<String>,
    probability: Option<f64>,
    serial: u64,
    reason: Option<String>,
    severity: String,
}

#[derive(Deserialize)]
struct Moved {
    share: Option<f64>,
    value: Option<f64>,
    expected: Option<f64>,
}

impl RecordFields {
    pub fn of(kept: &RecentRecord) -> Self {
        serde_json::from_str(&kept.record).expect("it is a record")
    }

    /// As much of the change as a plot needs.
    pub fn into_change(self) -> Change {
        let Self { from, to, novel, since_index, summary, columns, .. } = self;
        let columns = columns.into_iter().map(|(name, Moved { share, .. })| ColumnChange {
            name,
            mean: [f64::NAN; 2],
            spread: [f64::NAN; 2],
            share: share.unwrap_or_default(),
        });
        Change { from, to, novel, since: None, since_index, columns: columns.collect(), summary }
    }

    /// As much of the alert as a plot needs.
    pub fn into_alert(self) -> Alert {
        let (severity, resolution) = (self.severity(), self.resolution());
        let Self { serial, since_index, summary, columns, .. } = self;
        let columns = columns.into_iter().filter_map(|(name, Moved { value, expected, .. })| {
            Some(AlertColumn { name, value: value?, expected: expected? })
        });
        Alert { serial, severity, resolution, since: None, since_index, columns: columns.collect(), summary }
    }

    fn severity(&self) -> Severity {
        if self.severity == Severity::Page.label() { Severity::Page } else { Severity::Warning }
    }

    pub fn resolution(&self) -> Option<Resolution> {
        let is_new_normal = self.reason.as_ref()? == Resolution::NewNormal.label();
        Some(if is_new_normal { Resolution::NewNormal } else { Resolution::Recovered })
    }
}

/// A card with these `records` of `feed`, newest first. On a key's own page they need not name it.
pub fn card(stream: &Stream, feed: Feed, records: &[RecentRecord], names_keys: bool) -> Markup {
    let (heading, silence, outcome): (_, _, fn(&Stream, &RecordFields) -> Markup) = match (feed, classifies(stream)) {
        (Feed::Alerts, true) => return html! {},
        (Feed::Alerts, false) => ("Alerts", "No alert lately. One is raised when a series is not as expected.", alert),
        (Feed::Changes, true) => ("Labels", "No sequence has been labelled lately.", class),
        (Feed::Changes, false) => {
            ("Changes", "No change lately. One is announced when a series leaves its regime and stays away.", change)
        }
    };
    html! {
        section.card.feed {
            header { h2 { (heading) } }
            @if records.is_empty() { p.empty { (silence) } }
            ol {
                @for kept in records.iter().rev() {
                    @let fields = RecordFields::of(kept);
                    @let outcome = outcome(stream, &fields);
                    li {
                        div.line {
                            @if names_keys { a href=(key_address(stream, &kept.key)) { (labels(&kept.key)) } }
                            @else { (outcome) }
                            span.when { (ago(kept.time)) }
                        }
                        p { @if names_keys { (outcome) } (fields.summary) }
                    }
                }
            }
        }
    }
}

fn alert(_: &Stream, fields: &RecordFields) -> Markup {
    html! { @if fields.resolution().is_some() { span.badge.good { "resolved" } } @else { (severity(fields.severity())) } }
}

fn change(stream: &Stream, fields: &RecordFields) -> Markup {
    let chip = |state| regime(state, stream.config.plan.settings.state_name(state));
    html! {
        span.move { (chip(fields.from)) span.faint { " → " } (chip(fields.to)) }
        @if fields.novel && fields.learning { span.badge.info title="A new regime, found while learning" { "learnt" } }
        @else if fields.novel { span.badge.info title="A regime that it had not been in before" { "new" } }
    }
}

fn class(stream: &Stream, fields: &RecordFields) -> Markup {
    let mut names = (0..).map_while(|number| stream.config.plan.settings.state_name(number));
    html! {
        @if let Some(number) = names.position(|name| Some(name) == fields.label.as_deref()) {
            (regime(number as u32, fields.label.as_deref()))
            span.faint { (format!("{:.0}%", 100.0 * fields.probability.unwrap_or_default())) }
        } @else {
            span.chip.none { (fields.label.as_deref().unwrap_or("fits no class")) }
        }
    }
}
