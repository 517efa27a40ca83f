//! The alerts of a chart. A page is a tall solid bar under a diamond, and a warning a low hollow one.

use std::cmp::Reverse;
use std::ops::Range;

use maud::{Markup, html};

use super::captions::captions;
use super::chart::Chart;
use super::drawing::{LEFT, px};
use super::timeline::AlertMarker;
use regimed_data::{Severity, counted};

const LANE_HEIGHT: f64 = 14.0;
const CAPTION_LANES: usize = 3;
/// An alert of one row is still this wide.
const LEAST_WIDTH: f64 = 3.0;
/// With more warnings than this, they would hide the data, and only the lane shows them.
const MAX_SHADED_WARNINGS: u64 = 30;

impl Chart<'_> {
    /// The pages in words, the longest first where not all fit, above a bar for each alert.
    pub(super) fn alert_lane(&self, y: &mut f64) -> Markup {
        let mut pages: Vec<_> = self.timeline.alert_markers(Severity::Page).collect();
        pages.sort_by_key(|alert| Reverse((alert.until_index - alert.since_index, alert.since_index)));
        let summaries = pages.iter().map(|alert| (self.extent(alert).start, &*alert.summary));
        let captions = captions(summaries, CAPTION_LANES, self.right, y);
        *y += LANE_HEIGHT;
        html! {
            (captions)
            text.faint x=(LEFT - 8.0) y=(*y - 3.0) text-anchor="end" { "alerts" }
            path.grid d={ "M" (LEFT) " " (*y) "H" (self.right) } {}
            @for severity in [Severity::Warning, Severity::Page] {
                @for alert in self.timeline.alert_markers(severity) {
                    g { (tooltip(alert)) (bar(severity, self.extent(alert), *y)) }
                }
            }
        }
    }

    /// Each alert's stretch of the panel of `column`, paler where the alert did not name it.
    pub(super) fn alert_shading(&self, column: usize, top: f64, height: f64) -> Markup {
        html! {
            @for alert in self.shaded_alerts() {
                @let Range { start, end } = self.extent(alert);
                @let is_named = alert.columns.iter().any(|named| named.0 == column);
                rect class={ "during-" (alert.severity.label()) @if !is_named { " unnamed" } } x=(start) y=(top)
                    width=(px(end - start)) height=(height) { (tooltip(alert)) }
            }
        }
    }

    /// A stem and a dot at the furthest value of each alert that named `column`. The line of means may hide it.
    pub(super) fn alert_peaks(&self, column: usize, down: impl Fn(f64) -> f64) -> Markup {
        let (timeline, spans) = (self.timeline, self.timeline.tracks[column].spans());
        let peak = |alert: &AlertMarker| {
            let &(_, is_above) = alert.columns.iter().find(|named| named.0 == column)?;
            let buckets = timeline.bucket_of(alert.since_index)..=timeline.bucket_of(alert.until_index);
            let filled = buckets.filter(|&at| spans.get(at).is_some_and(|span| span.count > 0));
            let reach = |at: &usize| if is_above { spans[*at].most } else { -spans[*at].least };
            let at = filled.max_by(|a, b| reach(a).total_cmp(&reach(b)))?;
            Some((self.edges[at], spans[at].mean(), if is_above { spans[at].most } else { spans[at].least }))
        };
        html! {
            @for alert in [Severity::Warning, Severity::Page].into_iter().flat_map(|each| timeline.alert_markers(each)) {
                @if let Some((x, mean, value)) = peak(alert) {
                    path.line stroke-width="0.9" d={ "M" (x) " " (down(mean)) "V" (down(value)) } {}
                    circle class={ "alert-" (alert.severity.label()) } cx=(x) cy=(down(value)) r="2.5" {
                        (tooltip(alert))
                    }
                }
            }
        }
    }

    fn shaded_alerts(&self) -> impl Iterator<Item = &AlertMarker> {
        let are_few = self.timeline.alerts - self.timeline.pages <= MAX_SHADED_WARNINGS;
        let warnings = self.timeline.alert_markers(Severity::Warning).filter(move |_| are_few);
        warnings.chain(self.timeline.alert_markers(Severity::Page))
    }

    /// Where an alert lies across the page.
    fn extent(&self, alert: &AlertMarker) -> Range<f64> {
        let from = self.edges[self.timeline.bucket_of(alert.since_index)];
        let last = self.timeline.bucket_of(alert.until_index);
        let to = self.edges[if alert.is_open() { last + 1 } else { last }];
        let margin = (LEAST_WIDTH - (to - from)).max(0.0) / 2.0;
        px(from - margin)..px(to + margin)
    }
}

/// An alert's bar, which stands on `base`.
pub(super) fn bar(severity: Severity, Range { start, end }: Range<f64>, base: f64) -> Markup {
    let height = if severity == Severity::Page { LANE_HEIGHT - 4.0 } else { 6.0 };
    html! {
        path class={ "alert-" (severity.label()) } d={
            "M" (start) " " (base) "H" (end) "v" (-height) "H" (start) "z"
            @if severity == Severity::Page { "M" (px(start + LEAST_WIDTH / 2.0)) " " (base - height) "l-4-4 4-4 4 4z" }
        } {}
    }
}

fn tooltip(alert: &AlertMarker) -> Markup {
    html! {
        title {
            (alert.severity.label()) ": " (alert.summary)
            @if alert.is_open() { " (still open)" }
            @if alert.others > 0 { " (and " (counted(alert.others, "other")) " nearby)" }
        }
    }
}
