//! The panels of a chart: one for each column, and one for the surprise.

use maud::{Markup, html};

use super::axis::number_ticks;
use super::chart::Chart;
use super::drawing::{LEFT, label, px};
use super::timeline::Span;

const NAME_HEIGHT: f64 = 24.0;
const SURPRISE_HEIGHT: f64 = 44.0;
/// Surprise is cut off here: one wild row must not flatten the rest.
const MOST_SURPRISE: f64 = 10.0;
/// A line is broken where a step across is this many times the usual one, and wide enough to see.
const GAP_STEPS: f64 = 10.0;
const GAP_PIXELS: f64 = 6.0;

impl Chart<'_> {
    /// The mean of each bucket as a line, on a band from its least value to its most.
    pub(super) fn column_panel(&self, column: usize, height: f64, y: &mut f64) -> Markup {
        let spans = self.timeline.spans(column);
        let points: Vec<_> = self.edges.iter().copied().zip(spans).filter(|(_, span)| span.count > 0).collect();
        let least = points.iter().map(|(_, span)| span.least).reduce(f64::min).unwrap_or(0.0);
        let most = points.iter().map(|(_, span)| span.most).reduce(f64::max).unwrap_or(0.0);
        let margin = if most - least > 1e-12 * most.abs() { 0.06 * (most - least) } else { 0.1 * most.abs().max(1.0) };
        let (least, most) = (least - margin, most + margin);
        let top = *y + NAME_HEIGHT;
        *y = top + height;
        let down = |value: f64| px(top + height * (most - value) / (most - least));
        let ticks = number_ticks(least, most, (height / 24.0).clamp(4.0, 7.0) as usize);
        let ticks = ticks.into_iter().map(|(at, text)| (down(at), text));

        let widest_step = widest_step(&points);
        let runs: Vec<_> = points.chunk_by(|a, b| b.0 - a.0 <= widest_step).collect();
        html! {
            (self.frame(&self.timeline.columns[column], top, height, ticks))
            @if self.timeline.rows_per_bucket > 1 {
                path.range d={
                    @for run in &runs {
                        "M"
                        @for (x, span) in *run { (x) " " (down(span.most)) " " }
                        @for (x, span) in run.iter().rev() { (x) " " (down(span.least)) " " }
                        "z"
                    }
                } {}
            }
            path.line stroke-width=(if points.len() > 400 { 0.9 } else { 1.4 }) d={
                @for run in &runs {
                    "M" @for (x, span) in *run { (x) " " (down(span.mean())) " " }
                    // A lone point shows as a dot.
                    "h0.1"
                }
            } {}
        }
    }

    /// The greatest surprise in each bucket.
    pub(super) fn surprise_panel(&self, y: &mut f64) -> Markup {
        let top = *y + NAME_HEIGHT;
        *y = top + SURPRISE_HEIGHT;
        let down = |surprise: f64| px(*y - SURPRISE_HEIGHT * surprise.clamp(0.0, MOST_SURPRISE) / MOST_SURPRISE);
        let ticks = [(0.0, "0".to_owned()), (3.0, "3".to_owned()), (MOST_SURPRISE, format!("{MOST_SURPRISE}+"))];
        html! {
            (self.frame("surprise", top, SURPRISE_HEIGHT, ticks.into_iter().map(|(at, text)| (down(at), text))))
            path.surprise d={
                @for (edges, bucket) in self.edges.windows(2).zip(&self.timeline.buckets) {
                    @let width = px((edges[1] - edges[0]).clamp(0.8, GAP_PIXELS));
                    "M" (edges[0]) " " (*y) "V" (down(bucket.surprise)) "h" (width) "V" (*y)
                }
            } {}
        }
    }

    /// A panel's name, shading, grid and scale.
    fn frame(&self, name: &str, top: f64, height: f64, ticks: impl Iterator<Item = (f64, String)>) -> Markup {
        html! {
            text.name x=(LEFT) y=(top - 6.0) { (label(name, 120)) }
            g.shade { (self.shading(top, height)) }
            path.grid d={ @for (x, _) in &self.ticks { "M" (x) " " (top) "v" (height) } } {}
            @for (y, text) in ticks {
                path.grid d={ "M" (LEFT) " " (y) "H" (self.right) } {}
                text.faint x=(LEFT - 8.0) y=(px(y + 4.0)) text-anchor="end" { (text) }
            }
        }
    }
}

fn widest_step(points: &[(f64, &Span)]) -> f64 {
    let mut steps: Vec<_> = points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    steps.sort_by(f64::total_cmp);
    steps.get(steps.len() / 2).map_or(0.0, |usual| GAP_STEPS * usual).max(GAP_PIXELS)
}
