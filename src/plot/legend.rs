//! What the marks on a page of charts mean.

use maud::{Markup, html};

use super::alerts::bar;
use super::chart::{Chart, triangle};
use super::drawing::{LEFT, px, text_width};
use regimed_data::Severity;

const MARK_WIDTH: f64 = 14.0;

/// One line at `y`, with the marks that these charts use.
pub(super) fn legend<'a>(charts: impl Iterator<Item = &'a Chart<'a>> + Clone, y: &mut f64) -> Markup {
    let mut entries = Vec::new();
    if charts.clone().any(|chart| chart.timeline.alerts > 0) {
        entries.extend([Severity::Page, Severity::Warning].map(|each| (bar(each, 0.0..MARK_WIDTH, 0.0), each.label())));
    }
    if charts.clone().any(Chart::has_bands) {
        entries.push((html! { rect.expected y="-10" width=(MARK_WIDTH) height="10" {} }, "expected range"));
    }
    if charts.clone().any(|chart| chart.timeline.changes > 0) {
        let middle = MARK_WIDTH / 2.0;
        entries.extend([(triangle(middle, 0.0, true), "new regime"), (triangle(middle, 0.0, false), "seen before")]);
    }
    *y += if entries.is_empty() { 0.0 } else { 26.0 };
    let mut x = LEFT;
    html! {
        @for (mark, name) in entries {
            g transform={ "translate(" (px(x)) " " (*y - 14.0) ")" } { (mark) text.faint x=(MARK_WIDTH + 5.0) { (name) } }
            @let () = x += MARK_WIDTH + text_width(name) + 20.0;
        }
    }
}
