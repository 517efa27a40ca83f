//! The small things that several views show.

use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use crate::plot;
use crate::runtime::Stream;
use crate::web::view::{AlertView, KeyView, Status};
use regimed_data::{Key, Severity, Time, spanned};

/// What the address asks to see.
#[derive(Deserialize)]
pub struct PageQuery {
    pub stream: Option<String>,
    pub key: Option<String>,
    #[serde(default)]
    pub search: String,
    #[serde(default)]
    pub offset: usize,
}

/// The query part of an address, with the parameters that have a value.
pub fn query(parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

pub fn key_address(stream: &Stream, key: &Key) -> String {
    query(&[("stream", &stream.config.name), ("key", key.as_json())])
}

/// Whether the stream's keys have classes in place of regimes.
pub fn classifies(stream: &Stream) -> bool {
    stream.config.plan.settings.classifier().is_some()
}

pub fn labels(key: &Key) -> Markup {
    let labels = key.labels();
    html! {
        span.labels {
            @for (name, value) in &labels { span { bdi.faint { (name) "=" } bdi { (value) } } " " }
            @if labels.is_empty() { "all rows" }
        }
    }
}

/// A regime's name, or else its number, on the colour that it has in plots.
pub fn regime(state: u32, name: Option<&str>) -> Markup {
    html! {
        span.chip style={ "background:" (plot::colour(state)) } {
            @if let Some(name) = name { (name) } @else { (state) }
        }
    }
}

/// A key's present regime, or its last class.
pub fn present_state(stream: &Stream, latest: &KeyView) -> Markup {
    html! {
        @if classifies(stream) && latest.name.is_none() { span.chip.none { "none" } }
        @else { (regime(latest.state, latest.name.as_deref())) }
    }
}

pub fn status(latest: &KeyView) -> Markup {
    let (tone, text, meaning) = match latest.status {
        Status::Alerting => return html! { @if let Some(alert) = &latest.alert { (severity(alert.severity)) } },
        Status::Novel => ("info", "new regime", "On its first visit to a regime that it had not been in before"),
        Status::Surprising => ("info", "surprising", "Its last row was very unlikely"),
        Status::Learning => ("info", "learning", "Too young to raise an alert"),
        Status::Steady => ("good", "steady", "In a regime that it knows"),
        Status::Idle => ("", "idle", "It has sent nothing for a long time"),
    };
    html! { span.badge.(tone) title=(meaning) { (text) } }
}

pub fn severity(severity: Severity) -> Markup {
    let (tone, meaning) = match severity {
        Severity::Warning => ("warn", "Not as expected, but not worth waking anyone for"),
        Severity::Page => ("bad", "Not as expected, and worth waking someone for"),
    };
    html! { span.badge.(tone) title=(meaning) { (severity.label()) } }
}

/// What is wrong with a key, and since when.
pub fn open_alert(latest: &KeyView) -> Markup {
    html! {
        @if let Some(AlertView { summary, since, .. }) = &latest.alert {
            p.open-alert { (summary) span.faint { " · began " (ago(*since)) } }
        }
    }
}

pub fn ago(time: Option<Time>) -> Markup {
    let Some(time) = time else { return html! { span.faint { "–" } } };
    let seconds = Timestamp::now().duration_since(time.timestamp()).as_secs_f64();
    html! {
        time datetime=(time) title=(time.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC")) {
            @if seconds.abs() < 2.0 { "just now" }
            @else if seconds > 0.0 { (spanned(seconds)) " ago" }
            @else { "in " (spanned(-seconds)) }
        }
    }
}
