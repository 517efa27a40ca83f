//! One key: its recent rows, its regimes, its alerts and its changes.

use indicatif::HumanCount;
use maud::{Markup, html};

use super::parts::{ago, classifies, labels, open_alert, present_state, query, regime, status};
use super::recent::{self, RecordFields};
use crate::plot::{self, Timeline};
use crate::runtime::{Feed, RecentRecord, Stream};
use crate::web::api::no_such_key;
use crate::web::error::ApiError;
use crate::web::view::{self, KeyDetail, KeyView};
use regimed_data::{Key, Time, counted, rounded};
use regimed_engine::Settings;

const ALERTS_SHOWN: usize = 10;
const CHANGES_SHOWN: usize = 50;
/// More rows than any series has: a given model never leaves such a state.
const ENDLESS_STAY: f64 = 1e12;
/// A drawing that is only scaled down cannot be read on a phone, so the style sheet chooses among these.
const PLOT_WIDTHS: [(&str, f64); 3] = [("large", 1200.0), ("medium", 760.0), ("small", 400.0)];

pub fn view(stream: &Stream, key: &Key) -> Result<Markup, ApiError> {
    let detail = stream.with_series(key, KeyDetail::of).ok_or_else(|| no_such_key(stream, key))?;
    let (name, latest) = (&stream.config.name, &detail.latest);
    // The key may have had an earlier life, with other rows and regimes under the same numbers.
    let is_own =
        |kept: &RecentRecord| kept.key == *key && RecordFields::of(kept).born == latest.born.map(Time::timestamp);
    let alerts = view::recent(stream, Feed::Alerts, ALERTS_SHOWN, is_own);
    let changes = view::recent(stream, Feed::Changes, CHANGES_SHOWN, is_own);
    let api = |part: &str| format!("api/streams/{name}/{part}{}", query(&[("key", key.as_json())]));
    Ok(html! {
        header.subject {
            a.back href=(query(&[("stream", name)])) { "← " (name) }
            div.line {
                h1 { (labels(key)) }
                (status(latest))
                span.actions {
                    a.button href=(api("key")) { "JSON" }
                    @if !detail.regimes.is_empty() {
                        a.button href=(api("model")) download="model.json" { "Export model" }
                    }
                }
            }
            (open_alert(latest))
        }
        (overview(stream, latest))
        @if detail.rows.len() > 1 { (recent_rows(&detail, &changes, &alerts, &stream.config.plan.settings)) }
        div.columns.alone[detail.regimes.is_empty()] {
            @if !detail.regimes.is_empty() { (regimes(&detail)) }
            div.feeds {
                (recent::card(stream, Feed::Alerts, &alerts, false))
                (recent::card(stream, Feed::Changes, &changes, false))
            }
        }
    })
}

fn overview(stream: &Stream, latest: &KeyView) -> Markup {
    let classifies = classifies(stream);
    html! {
        dl.card.facts {
            div { dt { @if classifies { "Last label" } @else { "Regime" } } dd { (present_state(stream, latest)) } }
            div { dt { "Since" } dd { (ago(latest.last_change.or(latest.born))) } }
            div { dt { "Probability" } dd { (format!("{:.1}%", 100.0 * latest.probability)) } }
            @if classifies {
                div { dt { "Sequences" } dd { (HumanCount(latest.changes)) } }
            } @else {
                div title="Chance gives a surprise over 3 once in 1,000 rows" {
                    dt { "Surprise" } dd { (format!("{:.1}", latest.surprise)) }
                }
            }
            div { dt { "Rows" } dd { (HumanCount(latest.observations)) } }
            div { dt { "Last row" } dd { (ago(latest.ts)) } }
        }
    }
}

fn recent_rows(detail: &KeyDetail, changes: &[RecentRecord], alerts: &[RecentRecord], settings: &Settings) -> Markup {
    let changes = changes.iter().map(|kept| RecordFields::of(kept).into_change());
    let mut changes = changes.filter(|change| change.since_index > detail.rows[0].index).peekable();
    // Rows that came in batches share the time of their arrival, and would be drawn on top of each other.
    let is_timed = 4 * detail.rows.chunk_by(|a, b| a.ts == b.ts).count() > 3 * detail.rows.len();
    let mut timeline = Timeline::new(&detail.columns);
    for row in &detail.rows {
        timeline.name(row.state, settings.state_name(row.state));
        timeline.add_row(row.index, row.ts.filter(|_| is_timed), &row.values, row.state, f64::NAN);
        while let Some(change) = changes.next_if(|change| change.since_index <= row.index) {
            timeline.add_change(&change);
        }
    }
    let mut alerts: Vec<_> = alerts.iter().map(RecordFields::of).collect();
    let ended_earlier =
        alerts.iter().rposition(|alert| alert.resolution().is_some() && alert.index <= detail.rows[0].index);
    for alert in alerts.drain(ended_earlier.map_or(0, |last| last + 1)..) {
        timeline.add_alert(alert.index, &alert.into_alert());
    }
    html! {
        section.card.plot {
            header { h2 { "Recent rows" } span.faint { "▼ new regime · ▽ seen before" } }
            @for (size, width) in PLOT_WIDTHS { div.(size) { (plot::figure(&timeline, width)) } }
        }
    }
}

fn regimes(detail: &KeyDetail) -> Markup {
    html! {
        section.card.regimes {
            header { h2 { "Regimes" } span.faint { "mean ± standard deviation" } }
            div.scroll tabindex="0" role="region" aria-label="Regimes" {
                table {
                    thead { tr {
                        th { "Regime" }
                        @for column in &detail.columns { th.number { (column) } }
                        th.number { "Expected stay" }
                    } }
                    tbody {
                        @for known in &detail.regimes {
                            @let is_present = known.state == detail.latest.state;
                            tr aria-current=[is_present.then_some("true")] {
                                th scope="row" {
                                    (regime(known.state, known.name.as_deref()))
                                    @if is_present { span.faint { " now" } }
                                }
                                @for (&mean, &spread) in known.means.iter().zip(&known.spreads) {
                                    td.number {
                                        @if mean.is_nan() { "–" } @else {
                                            (rounded(mean, spread)) span.faint { " ± " (rounded(spread, spread)) }
                                        }
                                    }
                                }
                                td.number {
                                    @if detail.regimes.len() == 1 { "–" }
                                    @else if known.expected_stay > ENDLESS_STAY { "for good" }
                                    @else { (counted(known.expected_stay.round() as u64, "row")) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
