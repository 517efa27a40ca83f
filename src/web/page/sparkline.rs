//! A key's recent rows in the space of a word.

use maud::{Markup, html};

use crate::plot;
use crate::web::view::KeyDetail;

const WIDTH: usize = 132;
const HEIGHT: f64 = 30.0;
const MARGIN: f64 = 4.0;

/// The column in which the key's regimes differ most, over their colours.
pub fn sparkline(key: &KeyDetail) -> Markup {
    let Some(column) = (0..key.columns.len()).rev().max_by(|&a, &b| contrast(key, a).total_cmp(&contrast(key, b)))
    else {
        return html! {};
    };
    let values = || key.rows.iter().map(|row| row.values[column]);
    let (least, most) = (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max));
    let across = |row: usize| row * WIDTH / key.rows.len();
    let down = |value: f64| {
        MARGIN + (HEIGHT - 2.0 * MARGIN) * if most > least { (most - value) / (most - least) } else { 0.5 }
    };
    let step = key.rows.len().div_ceil(WIDTH / 2).max(1);
    let points = key.rows.chunks(step).enumerate().map(|(place, rows)| {
        let mean = rows.iter().map(|row| row.values[column]).sum::<f64>() / rows.len() as f64;
        (across(place * step) + 1, down(mean))
    });
    let mut end = 0;
    html! {
        svg.sparkline viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" {
            title { (key.columns[column]) }
            @for stay in key.rows.chunk_by(|a, b| a.state == b.state) {
                @let start = across(end);
                @let () = end += stay.len();
                rect x=(start) width=(across(end) - start) height=(HEIGHT) fill=(plot::colour(stay[0].state)) {}
            }
            polyline points={ @for (x, y) in points.filter(|(_, y)| y.is_finite()) { (format!("{x},{y:.1} ")) } } {}
        }
    }
}

/// How far the regimes' means lie from the present regime's, in spreads.
fn contrast(key: &KeyDetail, column: usize) -> f64 {
    let present = key.regimes.iter().filter(|regime| regime.state == key.latest.state);
    let pairs = present.flat_map(|present| key.regimes.iter().map(move |other| (present, other)));
    let gaps = pairs.map(|(a, b)| (a.means[column] - b.means[column]).abs() / (a.spreads[column] + b.spreads[column]));
    gaps.fold(0.0, f64::max)
}
