//! The panels of a chart: one for each column, and one for the surprise.

use maud::{Markup, html};

use super::axis::number_ticks;
use super::chart::Chart;
use super::drawing::{LEFT, label, px};
use super::track::{Span, Track};

const NAME_HEIGHT: f64 = 24.0;
const SURPRISE_HEIGHT: f64 = 44.0;
/// Surprise is cut off here: one wild row must not flatten the rest.
const MOST_SURPRISE: f64 = 10.0;
/// A line is broken where a step across is this many times the usual one, and wide enough to see.
const GAP_STEPS: f64 = 10.0;
const GAP_PIXELS: f64 = 6.0;
/// The expected band widens the scale by at most this part of the values' range on each side, and is cut off there.
const BAND_ROOM: f64 = 0.3;

impl Chart<'_> {
    /// The mean of each bucket as a line, on the range from its least value to its most, on the expected band.
    pub(super) fn column_panel(&self, column: usize, height: f64, y: &mut f64) -> Markup {
        let track = &self.timeline.tracks[column];
        let points: Vec<_> = self.edges.iter().copied().zip(track.spans()).filter(|(_, span)| span.count > 0).collect();
        // What is never negative needs no band below 0.
        let floor = if points.iter().all(|(_, span)| span.least >= 0.0) { 0.0 } else { f64::NEG_INFINITY };
        let (least, most) = scale(&points, floor);
        let top = *y + NAME_HEIGHT;
        *y = top + height;
        let down = |value: f64| px(top + height * (most - value.clamp(least, most)) / (most - least));
        let ticks = number_ticks(least, most, (height / 24.0).clamp(4.0, 7.0) as usize);
        let ticks = ticks.into_iter().map(|(at, text)| (down(at), text));

        let widest_step = widest_step(&points);
        let runs: Vec<_> = points.chunk_by(|a, b| b.0 - a.0 <= widest_step).collect();
        html! {
            (self.frame(&self.panel_name(track), top, height, ticks))
            @if points.iter().any(|(_, span)| span.has_band()) {
                path.expected d={
                    @for run in runs.iter().flat_map(|run| run.split(|(_, span)| !span.has_band())) {
                        (outline(run, |span| down(span.high), |span| down(span.low.max(floor))))
                    }
                } {}
            }
            (self.alert_shading(column, top, height))
            @if self.timeline.rows_per_bucket > 1 {
                path.range d={ @for run in &runs { (outline(run, |span| down(span.most), |span| down(span.least))) } } {}
            }
            path.line stroke-width=(if points.len() > 400 { 0.9 } else { 1.4 }) d={
                @for run in &runs {
                    "M" @for (x, span) in *run { (x) " " (down(span.mean())) " " }
                    // A lone point shows as a dot.
                    "h0.1"
                }
            } {}
            (self.alert_peaks(column, down))
        }
    }

    fn panel_name(&self, track: &Track) -> String {
        let per = track.rate_per.map_or(String::new(), |per| format!(" per {per}"));
        let band =
            if self.timeline.is_windowed { " (the expected range is that of its mean over the window)" } else { "" };
        format!("{}{per}{band}", label(&track.name, 90))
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
            text.name x=(LEFT) y=(top - 6.0) { (name) }
            // Beside the colours of alerts, those of regimes would mislead. The ribbon still has them.
            @if self.timeline.alerts == 0 { g.shade.pale[self.has_bands()] { (self.shading(top, height)) } }
            path.grid d={ @for (x, _) in &self.ticks { "M" (x) " " (top) "v" (height) } } {}
            @for (y, text) in ticks {
                path.grid d={ "M" (LEFT) " " (y) "H" (self.right) } {}
                text.faint x=(LEFT - 8.0) y=(px(y + 4.0)) text-anchor="end" { (text) }
            }
        }
    }
}

/// The values at the foot and at the top of a panel, whose band ends at `floor`.
fn scale(points: &[(f64, &Span)], floor: f64) -> (f64, f64) {
    let spans = || points.iter().map(|point| point.1);
    let least = spans().map(|span| span.least).reduce(f64::min).unwrap_or(0.0);
    let most = spans().map(|span| span.most).reduce(f64::max).unwrap_or(0.0);
    let room = BAND_ROOM * (most - least);
    let least = spans().map(|span| span.low).fold(least, f64::min).max(least - room).max(floor);
    let most = spans().map(|span| span.high).fold(most, f64::max).min(most + room);
    let margin = if most - least > 1e-12 * most.abs() { 0.06 * (most - least) } else { 0.1 * most.abs().max(1.0) };
    (least - margin, most + margin)
}

/// The closed path along `upper` and back along `lower`.
fn outline(run: &[(f64, &Span)], upper: impl Fn(&Span) -> f64, lower: impl Fn(&Span) -> f64) -> Markup {
    html! {
        @if !run.is_empty() {
            "M"
            @for (x, span) in run { (x) " " (upper(span)) " " }
            @for (x, span) in run.iter().rev() { (x) " " (lower(span)) " " }
            "z"
        }
    }
}

fn widest_step(points: &[(f64, &Span)]) -> f64 {
    let mut steps: Vec<_> = points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    steps.sort_by(f64::total_cmp);
    steps.get(steps.len() / 2).map_or(0.0, |usual| GAP_STEPS * usual).max(GAP_PIXELS)
}
