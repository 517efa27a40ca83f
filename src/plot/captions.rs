//! Words above a chart, each on a stem that points at its place.

use std::cmp::Ordering;
use std::ops::Range;

use maud::{Markup, html};

use super::drawing::{label, px, text_width};

const LETTERS: usize = 72;
const LANE_HEIGHT: f64 = 17.0;

/// The first clause of each summary, as many as fit in so many lanes left of `right`. No stem crosses a caption.
pub(super) fn captions<'a>(
    summaries: impl Iterator<Item = (f64, &'a str)>,
    lanes: usize,
    right: f64,
    y: &mut f64,
) -> Markup {
    let mut placed: Vec<(f64, Range<f64>, usize, String)> = Vec::new();
    for (x, summary) in summaries {
        let text = first_clause(summary);
        let width = text_width(&text) + 10.0;
        let span = if x + width <= right { x..x + width } else { x - width..x };
        let is_free = |lane: &usize| {
            placed.iter().all(|(other_x, other, other_lane, _)| match other_lane.cmp(lane) {
                Ordering::Less => x < other.start - 3.0 || x > other.end + 3.0,
                Ordering::Equal => span.end < other.start || span.start > other.end,
                Ordering::Greater => *other_x < span.start - 3.0 || *other_x > span.end + 3.0,
            })
        };
        if let Some(lane) = (0..lanes).find(is_free).filter(|_| span.start >= 0.0) {
            placed.push((x, span, lane, text));
        }
    }
    *y += placed.iter().map(|caption| caption.2 + 1).max().unwrap_or(0) as f64 * LANE_HEIGHT + 16.0;
    html! {
        @for (x, span, lane, text) in &placed {
            @let baseline = *y - 15.0 - *lane as f64 * LANE_HEIGHT;
            @let (shift, anchor) = if span.start == *x { (5.0, "start") } else { (-5.0, "end") };
            path.rule d={ "M" (x) " " (baseline - 10.0) "V" (*y) } {}
            text x=(px(x + shift)) y=(baseline) text-anchor=(anchor) { (text) }
        }
    }
}

/// It is cut between words, since part of a number would mislead.
fn first_clause(summary: &str) -> String {
    let text = label(summary.split("; ").next().unwrap_or_default(), LETTERS);
    match text.strip_suffix('…').and_then(|cut| cut.rsplit_once(' ')) {
        Some((words, _)) => format!("{words} …"),
        None => text,
    }
}
