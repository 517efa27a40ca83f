//! The streams' health, and one stream's keys, alerts and changes.

use indicatif::HumanCount;
use maud::{Markup, html};

use super::parts::{PageQuery, ago, classifies, key_address, labels, open_alert, present_state, query, status};
use super::recent;
use super::sparkline::sparkline;
use super::welcome::{self, RequestOrigin};
use crate::runtime::{Feed, Stream};
use crate::web::view::{self, KeyDetail, KeyList, StreamView};
use regimed_data::{DropReason, counted};

const KEYS_A_PAGE: usize = 25;
/// Each feed, and how many of its records are shown.
const FEEDS: [(Feed, usize); 2] = [(Feed::Alerts, 6), (Feed::Changes, 15)];

pub fn view(streams: &[StreamView], shown: &Stream, asked: &PageQuery, origin: &RequestOrigin) -> Markup {
    let is_shown = |stream: &StreamView| stream.name == shown.config.name;
    html! {
        h1.unseen { "Stream " (shown.config.name) }
        nav.streams aria-label="Streams" { @for stream in streams { (health(stream, is_shown(stream))) } }
        @if streams.iter().any(|stream| is_shown(stream) && stream.keys == 0) {
            (welcome::card(shown, origin))
        } @else {
            div.columns {
                (keys(shown, asked))
                div.feeds {
                    @for (feed, limit) in FEEDS {
                        (recent::card(shown, feed, &view::recent(shown, feed, limit, |_| true), true))
                    }
                }
            }
        }
    }
}

fn health(stream: &StreamView, is_shown: bool) -> Markup {
    let drops = stream.dropped.iter().filter(|(reason, _)| **reason != DropReason::Unselected.label());
    html! {
        a.card.stream href=(query(&[("stream", &stream.name)])) aria-current=[is_shown.then_some("page")] {
            div.line {
                strong { (stream.name) }
                span.faint { (stream.source) }
                @if !stream.problems.is_empty() { span.badge.bad { "not ready" } }
                @else if stream.alerting_keys > 0 { span.badge.warn { (HumanCount(stream.alerting_keys)) " alerting" } }
                @else if stream.unusual_keys > 0 { span.badge.info { (HumanCount(stream.unusual_keys)) " unusual" } }
                @else if stream.keys == 0 { span.badge { "waiting" } }
                @else { span.badge.good { "ready" } }
            }
            dl {
                div { dt { "Keys" } dd { (HumanCount(stream.keys)) } }
                div { dt { "Rows since start" } dd { (HumanCount(stream.observations)) } }
                div title="Messages that are waiting" { dt { "Lag" } dd { (HumanCount(stream.lag)) } }
            }
            p.faint {
                @if stream.last_observation.is_some() { "Last row " (ago(stream.last_observation)) }
                @else { "No rows yet" }
                @for (reason, &count) in drops { " · " span.drop { (HumanCount(count)) " dropped (" (reason) ")" } }
            }
        }
    }
}

fn keys(stream: &Stream, asked: &PageQuery) -> Markup {
    let KeyList { total, keys } = KeyList::of(stream, &asked.search, (asked.offset, KEYS_A_PAGE), KeyDetail::of);
    let detects = !classifies(stream);
    html! {
        section.card.keys {
            header {
                h2 { "Keys" }
                span.faint { "most unusual first" }
                form role="search" {
                    input type="hidden" name="stream" value=(stream.config.name);
                    input #search type="search" name="search" value=(asked.search) placeholder="Search keys"
                        aria-label="Search keys" aria-keyshortcuts="/" autocomplete="off" spellcheck="false";
                    kbd aria-hidden="true" { "/" }
                }
            }
            @if keys.is_empty() {
                p.empty { "No key matches." }
            } @else {
                table {
                    thead { tr {
                        th { "Key" }
                        @if detects {
                            th.roomy { "Recent rows" } th { "Regime" } th { "Status" }
                            th.number.wide { "Surprise" } th.number.wide { "Changed" }
                        } @else {
                            th { "Last label" } th.number.wide { "Sequences" } th.number { "Labelled" }
                        }
                    } }
                    tbody { @for key in &keys { (row(stream, key)) } }
                }
                (pager(stream, asked, keys.len(), total))
            }
        }
    }
}

fn row(stream: &Stream, key: &KeyDetail) -> Markup {
    let latest = &key.latest;
    html! {
        tr {
            th scope="row" { a href=(key_address(stream, &latest.key)) { (labels(&latest.key)) } (open_alert(latest)) }
            @if classifies(stream) {
                td { (present_state(stream, latest)) }
                td.number.wide { (HumanCount(latest.changes)) }
                td.number { (ago(latest.last_change)) }
            } @else {
                td.roomy { (sparkline(key)) }
                td { (present_state(stream, latest)) }
                td { (status(latest)) }
                td.number.wide { (format!("{:.1}", latest.surprise)) }
                td.number.wide { (ago(latest.last_change)) }
            }
        }
    }
}

fn pager(stream: &Stream, asked: &PageQuery, shown: usize, total: usize) -> Markup {
    let (first, end) = (asked.offset, asked.offset + shown);
    let from = |offset: usize| {
        query(&[("stream", &stream.config.name), ("search", &asked.search), ("offset", &offset.to_string())])
    };
    html! {
        nav.pager aria-label="Pages" {
            span.faint {
                @if shown < total { (HumanCount(first as u64 + 1)) "–" (HumanCount(end as u64)) " of " }
                (counted(total as u64, "key"))
            }
            @if first > 0 { a.button rel="prev" href=(from(first.saturating_sub(KEYS_A_PAGE))) { "Previous" } }
            @if end < total { a.button rel="next" href=(from(end)) { "Next" } }
        }
    }
}
