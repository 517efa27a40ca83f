//! Each setting of alerts does what its help says.

use crate::alert_series::{Alerts, DAY, HOUR, MINUTE, Series, WEEK, during, every, local, span, steady, traffic};
use crate::series::Dice;

/// A steady column whose level is multiplied by `factor` for 40 minutes of its third day.
fn moved(column: &str, factor: f64) -> Series {
    let draw = |dice: &mut Dice, second| [steady(dice) + 40.0 * (during(&span(2, 9, 40), second, factor) - 1.0)];
    Series::at(5, [column], every(MINUTE, 0..span(2, 12, 0).end), draw)
}

#[test]
fn page_after_is_how_long_an_alert_lasts_before_it_pages() {
    let series = moved("queue", 5.0);
    let minutes = |options| {
        let alerts = series.alerts(options);
        alerts.pages().iter().map(|page| (page.second - span(2, 9, 0).start) / MINUTE).collect::<Vec<_>>()
    };
    assert_eq!(["page_after = '0s'", "", "page_after = '20m'"].map(minutes), [[0], [5], [20]]);
    assert_eq!(series.alerts("page_after = '0s'").kinds(), ["page", "recovered"]);
    series.alerts("page_after = '1h'").assert_only_warns();
}

#[test]
fn moves_outside_page_on_only_warn() {
    // The column rises from 40 to 200, or falls to 4.
    for (column, page_on, pages) in [
        ("queue", "", [true, true]),
        ("latency_ms", "", [true, false]),
        ("error_count", "", [true, false]),
        ("memory_used", "", [true, false]),
        ("memory_free", "", [true, true]),
        ("latency_ms", "direction = 'both'", [true, true]),
        ("queue", "direction = 'up'", [true, false]),
        ("queue", "direction = 'down'", [false, true]),
        ("queue", "direction = 'none'", [false, false]),
        ("queue", "above = 150", [true, false]),
        ("queue", "above = 250", [false, false]),
        ("queue", "below = 20", [false, true]),
        ("queue", "above = 150, below = 20", [true, true]),
    ] {
        let options = format!("page_on.{column} = {{ {page_on} }}");
        for (factor, pages) in [5.0, 0.1].into_iter().zip(pages) {
            let expected: &[_] = if pages { &["warning", "page", "recovered"] } else { &["warning", "recovered"] };
            assert_eq!(moved(column, factor).alerts(&options).kinds(), expected, "{options}, times {factor}");
        }
    }
}

#[test]
fn a_timezone_makes_the_calendar_follow_the_clocks() {
    // The job runs at 04:00 in Lisbon.
    let series = Series::days(6, "requests", 28, |dice, second| {
        let job = if span(0, 4, 30).contains(&(local(second) % DAY)) { 900.0 } else { 0.0 };
        traffic(dice, local(second)) + job
    });
    let alerts = series.alerts("timezone = 'Europe/Lisbon'").after(WEEK + DAY);
    assert_eq!(alerts.kinds(), [""; 0], "{alerts}");

    // Two hours late by the local clock is only one by UTC, where a change of the clocks would explain it.
    let late = Series::days(6, "requests", 22, |dice, second| {
        let hour = if second > 21 * DAY { 6 } else { 4 };
        steady(dice) * during(&span(0, hour, 30), local(second) % DAY, 5.0)
    });
    late.alerts("").after(WEEK).assert_no_page();
    let alerts = late.alerts("timezone = 'Europe/Lisbon'").after(21 * DAY);
    assert!(!alerts.pages().is_empty(), "{alerts}");
}

#[test]
fn sensitivity_sets_how_small_a_move_pages() {
    // From day 8 on, each day has half an hour that is further out than the last.
    let series = Series::days(7, "queue", 28, |dice, second| {
        let is_out = second > 8 * DAY && (second - second / DAY * 5 * HOUR).rem_euclid(DAY) < 30 * MINUTE;
        steady(dice) + if is_out { (second / DAY - 7) as f64 } else { 0.0 }
    });
    let first_page = |alerts: Alerts| alerts.pages().first().unwrap_or_else(|| panic!("no page:\n{alerts}")).second;
    let firsts = ["high", "normal", "low"].map(|level| first_page(series.alerts(&format!("sensitivity = '{level}'"))));
    assert!(8 * DAY < firsts[0] && firsts.is_sorted_by(|a, b| a + HOUR < *b), "{firsts:?}");
}
