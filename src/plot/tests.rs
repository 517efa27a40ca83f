use super::{Timeline, svg};
use regimed_data::Time;

fn picture(rows: u64, step: i64, value: impl Fn(u64) -> f64) -> String {
    let mut timeline = Timeline::new(&["x".into()]);
    (0..rows).for_each(|row| timeline.add_row(row, Some(Time(row as i64 * step)), &[value(row)], 0, 0.0));
    svg(&[("title".into(), &timeline)], "")
}

#[test]
fn a_million_rows_make_a_small_picture_that_keeps_a_lone_spike() {
    let picture = picture(1_000_000, Time::SECOND, |row| if row == 654_321 { 900.0 } else { 1.0 });
    assert!(picture.len() < 150_000 && picture.contains(">800<"));
}

#[test]
fn odd_series_have_finite_coordinates() {
    let values: [fn(u64) -> f64; 5] =
        [|_| 0.0, |_| f64::NAN, |_| -1e100, |row| row as f64 * 1e-300, |row| 2e9 + row as f64];
    for (rows, step) in [(1, 0), (2, 1), (50, 0), (50, Time::SECOND), (200, 10_i64.pow(16))] {
        for value in values {
            let picture = picture(rows, step, value);
            assert!(!picture.contains("NaN") && !picture.contains("inf"), "{picture}");
        }
    }
}
