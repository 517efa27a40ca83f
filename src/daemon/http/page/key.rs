//! One key: its recent rows, its regimes and its changes.

use indicatif::HumanCount;
use maud::{Markup, html};

use super::feed::{self, Told};
use super::parts::{ago, classifies, labels, present_state, query, regime, status};
use crate::daemon::feed::Event;
use crate::daemon::http::Failure;
use crate::daemon::http::api::no_such_key;
use crate::daemon::stream::Stream;
use crate::daemon::view::{self, KeyPortrait, KeyView};
use crate::plot::{self, Timeline};
use regimed_data::{Key, Time, counted, rounded};
use regimed_engine::Settings;

const CHANGES_SHOWN: usize = 50;
/// More rows than any series has: a given model never leaves such a state.
const ENDLESS_STAY: f64 = 1e12;
/// A drawing that is only scaled down cannot be read on a phone, so the style sheet chooses among these.
const PLOT_WIDTHS: [(&str, f64); 3] = [("large", 1200.0), ("medium", 760.0), ("small", 400.0)];

pub fn view(stream: &Stream, key: &Key) -> Result<Markup, Failure> {
    let portrait = stream.with_series(key, KeyPortrait::of).ok_or_else(|| no_such_key(stream, key))?;
    let (name, news) = (&stream.config.name, &portrait.news);
    let mut events = view::changes(stream, CHANGES_SHOWN, |event| event.key == *key);
    // The key may have had an earlier life, with other regimes under the same numbers.
    events.retain(|event| Told::of(event).born == news.born.map(Time::timestamp));
    let api = |part: &str| format!("api/streams/{name}/{part}{}", query(&[("key", key.as_json())]));
    Ok(html! {
        header.subject {
            a.back href=(query(&[("stream", name)])) { "← " (name) }
            div.line {
                h1 { (labels(key)) }
                (status(news.status))
                span.actions {
                    a.button href=(api("key")) { "JSON" }
                    @if !portrait.regimes.is_empty() {
                        a.button href=(api("model")) download="model.json" { "Export model" }
                    }
                }
            }
        }
        (facts(stream, news))
        @if portrait.rows.len() > 1 { (recent_rows(&portrait, &events, &stream.config.plan.settings)) }
        div.columns.alone[portrait.regimes.is_empty()] {
            @if !portrait.regimes.is_empty() { (regimes(&portrait)) }
            (feed::card(stream, &events, false))
        }
    })
}

fn facts(stream: &Stream, news: &KeyView) -> Markup {
    let classifies = classifies(stream);
    html! {
        dl.card.facts {
            div { dt { @if classifies { "Last label" } @else { "Regime" } } dd { (present_state(stream, news)) } }
            div { dt { "Since" } dd { (ago(news.last_change.or(news.born))) } }
            div { dt { "Probability" } dd { (format!("{:.1}%", 100.0 * news.probability)) } }
            @if classifies {
                div { dt { "Sequences" } dd { (HumanCount(news.changes)) } }
            } @else {
                div title="Chance gives a surprise over 3 once in 1,000 rows" {
                    dt { "Surprise" } dd { (format!("{:.1}", news.surprise)) }
                }
            }
            div { dt { "Rows" } dd { (HumanCount(news.observations)) } }
            div { dt { "Last row" } dd { (ago(news.ts)) } }
        }
    }
}

fn recent_rows(portrait: &KeyPortrait, events: &[Event], settings: &Settings) -> Markup {
    let changes = events.iter().map(|event| Told::of(event).into_change());
    let mut changes = changes.filter(|change| change.since_index > portrait.rows[0].index).peekable();
    // Rows that came in batches share the time of their arrival, and would be drawn on top of each other.
    let is_timed = 4 * portrait.rows.chunk_by(|a, b| a.ts == b.ts).count() > 3 * portrait.rows.len();
    let mut timeline = Timeline::new(&portrait.columns);
    for row in &portrait.rows {
        timeline.name(row.state, settings.state_name(row.state));
        timeline.add_row(row.index, row.ts.filter(|_| is_timed), &row.values, row.state, f64::NAN);
        while let Some(change) = changes.next_if(|change| change.since_index <= row.index) {
            timeline.add_change(&change);
        }
    }
    html! {
        section.card.plot {
            header { h2 { "Recent rows" } span.faint { "shaded by regime · ▼ new regime · ▽ seen before" } }
            @for (size, width) in PLOT_WIDTHS { div.(size) { (plot::figure(&timeline, width)) } }
        }
    }
}

fn regimes(portrait: &KeyPortrait) -> Markup {
    html! {
        section.card.regimes {
            header { h2 { "Regimes" } span.faint { "mean ± standard deviation" } }
            div.scroll tabindex="0" role="region" aria-label="Regimes" {
                table {
                    thead { tr {
                        th { "Regime" }
                        @for column in &portrait.columns { th.number { (column) } }
                        th.number { "Expected stay" }
                    } }
                    tbody {
                        @for known in &portrait.regimes {
                            @let is_present = known.state == portrait.news.state;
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
                                    @if portrait.regimes.len() == 1 { "–" }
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
