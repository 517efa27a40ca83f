//! A series with its expected band, alerts and regimes as one SVG timeline, light or dark as its viewer prefers.
//!
//! A [`Timeline`] takes any number of rows in bounded memory, and [`svg`] draws some timelines one below another.

mod alerts;
mod axis;
mod captions;
mod chart;
mod drawing;
mod legend;
mod panel;
#[cfg(test)]
mod tests;
mod timeline;
mod track;

use maud::{Markup, PreEscaped, html};

pub use drawing::colour;
pub use timeline::Timeline;

use chart::Chart;
use drawing::{LEFT, label};

const WIDTH: f64 = 1100.0;
/// The rules for the classes that drawings use.
pub const STYLE: &str = include_str!("style.css");

/// An SVG document of these timelines under their titles, with a `note` at the foot. It can also stand inside HTML.
pub fn svg(timelines: &[(String, &Timeline)], note: &str) -> String {
    let mut height = 8.0;
    let drawn = timelines.iter().filter(|(_, timeline)| !timeline.buckets.is_empty());
    let charts: Vec<_> = drawn.map(|(title, timeline)| (title, Chart::new(timeline, timelines.len(), WIDTH))).collect();
    let mut parts: Vec<_> = charts
        .iter()
        .map(|(title, chart)| html! { (chart.heading(title, &mut height)) (chart.draw(&mut height)) })
        .collect();
    parts.push(legend::legend(charts.iter().map(|(_, chart)| chart), &mut height));
    height += if note.is_empty() { 0.0 } else { 20.0 };
    let titles: Vec<_> = timelines.iter().map(|(title, _)| title.as_str()).collect();
    let document = html! {
        svg xmlns="http://www.w3.org/2000/svg" class="regimed-plot" role="img" width=(WIDTH) height=(height)
            viewBox={ "0 0 " (WIDTH) " " (height) } {
            title { "The alerts and regimes of " (label(&titles.join(", "), 200)) }
            style { (PreEscaped(STYLE)) }
            rect.page width=(WIDTH) height=(height) rx="8" {}
            @for part in parts { (part) }
            @if !note.is_empty() { text.faint x=(LEFT) y=(height - 16.0) { (note) } }
        }
    };
    document.into_string()
}

/// A timeline that has rows, laid out for `width` pixels of a web page that has its own heading and [`STYLE`].
pub fn figure(timeline: &Timeline, width: f64) -> Markup {
    let mut height = 0.0;
    let chart = Chart::new(timeline, 1, width).draw(&mut height);
    html! {
        svg.regimed-plot role="img" aria-label="Recent rows, with their alerts and regimes" viewBox={ "0 0 " (width) " " (height) } {
            (chart)
        }
    }
}
