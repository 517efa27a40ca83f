//! A series and its regimes as one SVG timeline, light or dark as its viewer prefers.
//!
//! A [`Timeline`] takes any number of rows in bounded memory, and [`svg`] draws some timelines one below another.

mod axis;
mod chart;
mod panel;
mod timeline;

use maud::{Markup, PreEscaped, html};

pub use timeline::Timeline;

use chart::Chart;

const WIDTH: f64 = 1100.0;
/// The margins on either side of the data.
const LEFT: f64 = 68.0;
const RIGHT_MARGIN: f64 = 28.0;
/// The rules for the classes that drawings use.
pub const STYLE: &str = include_str!("style.css");
/// Okabe and Ito's colours, which the common kinds of colour blindness tell apart. Regimes carry their numbers too.
const COLOURS: [&str; 8] = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#3d8fd1", "#a6a6a6"];

/// The colour of a regime, the same in every plot.
pub fn colour(state: u32) -> &'static str {
    COLOURS[state as usize % COLOURS.len()]
}

/// An SVG document of these timelines under their titles, with a `note` at the foot. It can also stand inside HTML.
pub fn svg(timelines: &[(String, &Timeline)], note: &str) -> String {
    let mut height = 8.0;
    let drawn = timelines.iter().filter(|(_, timeline)| !timeline.buckets.is_empty());
    let draw = |(title, timeline): &(String, &Timeline)| {
        let chart = Chart::new(timeline, timelines.len(), WIDTH);
        html! { (chart.heading(title, &mut height)) (chart.draw(&mut height)) }
    };
    let charts: Vec<_> = drawn.map(draw).collect();
    height += if note.is_empty() { 0.0 } else { 20.0 };
    let titles: Vec<_> = timelines.iter().map(|(title, _)| title.as_str()).collect();
    let document = html! {
        svg xmlns="http://www.w3.org/2000/svg" class="regimed-plot" role="img" width=(WIDTH) height=(height)
            viewBox={ "0 0 " (WIDTH) " " (height) } {
            title { "The regimes of " (label(&titles.join(", "), 200)) }
            style { (PreEscaped(STYLE)) }
            rect.page width=(WIDTH) height=(height) rx="8" {}
            @for chart in charts { (chart) }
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
        svg.regimed-plot role="img" aria-label="Recent rows, shaded by regime" viewBox={ "0 0 " (width) " " (height) } {
            (chart)
        }
    }
}

/// A user's text cut to `letters`, without the characters that XML forbids.
fn label(text: &str, letters: usize) -> String {
    let is_forbidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    let kept = text.chars().take(letters).map(|letter| if is_forbidden(letter) { '\u{fffd}' } else { letter });
    kept.chain(text.chars().nth(letters).map(|_| '…')).collect()
}

/// About how wide small text is. Fonts differ, so this errs on the wide side.
fn text_width(text: &str) -> f64 {
    text.chars().map(|letter| if letter < '\u{2e80}' { 6.6 } else { 12.0 }).sum()
}

/// A coordinate, to the tenth of a pixel that keeps files small.
fn px(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}
