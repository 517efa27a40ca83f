//! Alerts in the records, the report and the plot of `regimed detect`, and the flags that decide what pages.

use std::fmt::Write;
use std::ops::Range;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use crate::support::Scratch;

const DAY: usize = 1440;
/// The latency is five times as high for two minutes, and twice for forty. Then it is a fifth for forty.
const BLIP: Range<usize> = 2 * DAY..2 * DAY + 2;
const OUTAGES: [Range<usize>; 2] = [2 * DAY + 600..2 * DAY + 640, 3 * DAY + 200..3 * DAY + 240];
const RELIEF: Range<usize> = 3 * DAY + 900..3 * DAY + 940;

/// A row a minute from `start` on.
fn table(start: &str, rows: usize, level: impl Fn(usize) -> f64) -> String {
    let (start, mut random) = (start.parse::<jiff::Timestamp>().unwrap().as_second(), StdRng::seed_from_u64(3));
    (0..rows).fold("ts,latency_ms,queue\n".into(), |mut table, row| {
        let [latency, queue] = [level(row), 20.0].map(|level| level + random.sample::<f64, _>(StandardNormal));
        writeln!(table, "{},{latency:.2},{queue:.2}", start + 60 * row as i64).unwrap();
        table
    })
}

/// Four days with those events in `in.csv`.
fn scratch() -> Scratch {
    let level = |row| match row {
        _ if BLIP.contains(&row) || OUTAGES.iter().any(|outage| outage.contains(&row)) => 200.0,
        _ if RELIEF.contains(&row) => 8.0,
        _ => 40.0,
    };
    let scratch = Scratch::new();
    scratch.write("in.csv", table("2027-03-01T00:00Z", 4 * DAY + 1, level));
    scratch
}

/// The first row of each alert that paged, and how many rows later it did.
fn pages(scratch: &Scratch, flags: &str) -> Vec<(usize, usize)> {
    let records = scratch.records(&format!("detect in.csv --emit alerts {flags}"));
    let row = |record: &Value, field: &str| record[field].as_u64().unwrap() as usize;
    let pages = records.iter().filter(|record| record["status"] == "firing" && record["severity"] == "page");
    pages.map(|page| (row(page, "since_index"), row(page, "index") - row(page, "since_index"))).collect()
}

#[test]
fn alert_records_have_the_documented_fields_and_course() {
    let scratch = scratch();
    let alerts = scratch.records("detect in.csv --emit alerts");
    let all = scratch.records("detect in.csv --emit all");
    assert!(all.iter().filter(|record| record["type"] == "alert").eq(&alerts));

    let (warning, page) = (json!(["firing", "warning", null]), json!(["firing", "page", null]));
    let [mild, grave] = ["warning", "page"].map(|severity| json!(["resolved", severity, "recovered"]));
    let course = alerts.iter().map(|alert| json!([alert["status"], alert["severity"], alert["reason"]]));
    assert_eq!(
        Value::from_iter(course),
        json!([warning, mild, warning, page, grave, warning, page, grave, warning, mild])
    );
    assert!(alerts.iter().zip(0..).all(|(alert, serial)| alert["serial"] == serial));

    let page = &alerts[3];
    assert_eq!(
        page.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" "),
        "born columns index key serial severity since since_index status stream summary ts type"
    );
    assert_eq!([&page["since"], &page["ts"]], ["2027-03-03T10:00:00Z", "2027-03-03T10:05:00Z"]);
    let [value, expected] = ["value", "expected"].map(|field| page["columns"]["latency_ms"][field].as_f64().unwrap());
    assert!((value - 200.0).abs() < 5.0 && (expected - 40.0).abs() < 5.0 && page["columns"]["queue"].is_null());
}

#[test]
fn the_report_begins_with_the_alerts_and_counts_only_pages_per_day() {
    let scratch = scratch();
    let report = scratch.succeeds("detect in.csv").0;
    assert!(report.starts_with("2 pages and 2 warnings:\n"), "{report}");
    let line = report.lines().find(|line| line.contains("2027-03-03 10:00:00")).unwrap();
    assert!(["page", "recovered", "latency_ms is "].iter().all(|words| line.contains(words)), "{line}");
    assert!(report.ends_with("Of 4 alerts, 2 would have paged: 0.50 pages per day.\n"), "{report}");

    // The new regimes are the same, and count for nothing.
    let muted = scratch.succeeds("detect in.csv --page-on latency_ms=none").0;
    assert!(muted.contains("  new  ") && muted.ends_with("0.00 pages per day.\n"), "{muted}");
    let young = scratch.succeeds("detect in.csv --learn-for 5d").0;
    assert!(young.starts_with("No alerts: the input ends while still learning"), "{young}");
}

#[test]
fn page_after_is_how_long_an_alert_only_warns() {
    let (scratch, [first, second]) = (scratch(), OUTAGES.map(|outage| outage.start));
    assert_eq!(pages(&scratch, ""), [(first, 5), (second, 5)]);
    assert_eq!(pages(&scratch, "--page-after 20m"), [(first, 20), (second, 20)]);
    assert_eq!(pages(&scratch, "--page-after 0s"), [(BLIP.start, 0), (first, 0), (second, 0)]);
    assert_eq!(pages(&scratch, "--page-after 2h"), []);
}

#[test]
fn page_on_chooses_the_moves_that_page_and_overrides_a_configured_column() {
    let (scratch, [first, second]) = (scratch(), OUTAGES.map(|outage| outage.start));
    let stream = "[[stream]]\nname = 's'\nsource = { kind = 'http' }\ndetector.page_on.latency_ms.direction = 'down'";
    scratch.write("c.toml", stream);
    for (flags, expected) in [
        ("--page-on latency_ms=both", &[first, second, RELIEF.start][..]),
        ("--page-on LATENCY_MS=down", &[RELIEF.start]),
        ("--page-on latency_ms=above=150", &[first, second]),
        ("--page-on latency_ms=up,above=250", &[]),
        ("--page-on latency_ms=both,above=250,below=20", &[RELIEF.start]),
        ("-c c.toml --page-on queue=none", &[RELIEF.start]),
        ("-c c.toml --page-on latency_ms=up", &[first, second]),
    ] {
        assert_eq!(Vec::from_iter(pages(&scratch, flags).iter().map(|page| page.0)), expected, "{flags}");
    }
}

#[test]
fn a_nightly_job_that_follows_the_clocks_raises_no_alert_in_its_timezone() {
    // In Berlin the clocks go forward at 01:00 UTC on the 28th, so the job at 04:00 comes an hour earlier.
    let runs = |row: usize| (row % DAY / 60) == if row < 16 * DAY { 3 } else { 2 };
    let scratch = Scratch::new();
    scratch.write("in.csv", table("2027-03-12T00:00Z", 19 * DAY, |row| if runs(row) { 200.0 } else { 40.0 }));
    assert_eq!(scratch.records("detect in.csv --emit alerts --timezone Europe/Berlin"), Vec::<Value>::new());
}

#[test]
fn rows_without_times_count_as_minutes() {
    let scratch = scratch();
    let table = scratch.read("in.csv");
    scratch.write("in.csv", String::from_iter(table.lines().flat_map(|row| [row.split_once(',').unwrap().1, "\n"])));
    let after_a_day = pages(&scratch, "").into_iter().filter(|page| page.0 >= DAY);
    assert_eq!(Vec::from_iter(after_a_day), OUTAGES.map(|outage| (outage.start, 5)));
    let report = scratch.succeeds("detect in.csv").0;
    assert!(report.contains(" rows  page") && report.ends_with(" would have paged.\n"), "{report}");
}

#[test]
fn the_plot_shows_the_expected_band_and_each_alert_on_the_column_that_it_names() {
    let scratch = scratch();
    scratch.succeeds("detect in.csv --plot out.svg");
    let picture = scratch.read("out.svg");
    let count = |start: &str| picture.matches(start).count();
    assert_eq!(count(r#"<path class="expected""#), 2);
    for shading in ["page", "page unnamed", "warning", "warning unnamed"] {
        assert_eq!(count(&format!(r#"<rect class="during-{shading}""#)), 2, "{shading}");
    }
    assert!(picture.contains("2 pages · 2 warnings") && picture.contains(">latency_ms is "), "{picture}");

    scratch.succeeds("detect in.csv --plot beside.svg --emit alerts");
    assert!(scratch.read("beside.svg") == picture);
}
