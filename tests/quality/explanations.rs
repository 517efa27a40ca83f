//! A change record says what moved, in the user's units.

use serde_json::Value;

use crate::series::{Dice, changes, stays};

/// The return to a regime that is already well known.
fn second_visit(header: &str, draw: impl Fn(&mut Dice, f64) -> Vec<f64>) -> Value {
    let changes = changes(header, &stays(&[0, 1, 0, 1], 300, draw), "");
    assert_eq!(changes.len(), 3, "{changes:?}");
    changes[2].clone()
}

fn assert_says(change: &Value, words: &str) {
    assert!(change["summary"].as_str().unwrap().starts_with(words), "{change}");
}

fn assert_near(pair: &Value, expected: [f64; 2]) {
    assert!(
        (0..2).all(|at| (pair[at].as_f64().unwrap() / expected[at] - 1.0).abs() < 0.15),
        "{pair} is not {expected:?}"
    );
}

#[test]
fn a_level_in_one_column_of_several() {
    let change = second_visit("cpu,latency_ms,disk", |dice, regime| {
        vec![
            50.0 + 9.0 * dice.normal(),
            12.0 + 36.0 * regime + (1.0 + 3.0 * regime) * dice.normal(),
            1e9 * dice.normal(),
        ]
    });
    assert_says(&change, "latency_ms rose from 1");
    let column = &change["columns"]["latency_ms"];
    assert_near(&column["mean"], [12.0, 48.0]);
    assert_near(&column["spread"], [1.0, 4.0]);
    assert!(column["share"].as_f64().unwrap() > 0.95);
}

#[test]
fn a_spread() {
    let change = second_visit("jitter", |dice, regime| vec![100.0 + (2.0 + 8.0 * regime) * dice.normal()]);
    assert_says(&change, "the spread of jitter rose from ");
    assert_near(&change["columns"]["jitter"]["spread"], [2.0, 10.0]);
}

#[test]
fn a_correlation() {
    let change = second_visit("requests,cpu", |dice, regime| {
        let requests = dice.normal();
        vec![requests, (1.0 - 2.0 * regime) * 0.9 * requests + 0.436 * dice.normal()]
    });
    assert_says(&change, "the correlation of cpu with requests fell from 0.");
}

#[test]
fn a_rhythm() {
    let change =
        second_visit("shaft", |dice, regime| vec![dice.accumulate(0.3 + 1.3 * regime).sin() + 0.1 * dice.normal()]);
    assert_says(&change, "shaft swings faster");
}

#[test]
fn a_sensor_that_sticks() {
    let change = second_visit("probe", |dice, regime| vec![21.5 + (1.0 - regime) * dice.normal()]);
    assert_says(&change, "probe is stuck at 21.5");
}

#[test]
fn a_rate_per_second() {
    let change = second_visit("timestamp,requests_total", |dice, regime| {
        let requests = dice.count(15.0 * (20.0 + 30.0 * regime));
        vec![1.7e9 + 15.0 * dice.row as f64, dice.accumulate(requests) % 1e5]
    });
    assert_says(&change, "the rate of requests_total rose from ");
    assert!(change["summary"].as_str().unwrap().ends_with(" per second"));
    assert_near(&change["columns"]["requests_total"]["mean"], [20.0, 50.0]);
}

#[test]
fn every_column_that_moved_much() {
    let rows = stays(&[0, 1], 600, |dice, regime| {
        vec![dice.count(0.05 + 9.95 * regime), 40.0 * (1.0 + 4.0 * regime) + 2.0 * dice.normal(), dice.normal()]
    });
    let change = &changes("errors,latency,cpu", &rows, "")[0];
    let summary = change["summary"].as_str().unwrap();
    assert!(
        summary.starts_with("latency rose") && summary.contains("; errors rose") && !summary.contains("cpu"),
        "{change}"
    );
}

#[test]
fn a_step_after_a_long_creep_starts_from_the_rows_just_before() {
    for noise in [0.2, 3.0, 10.0] {
        let rows = stays(&[0, 0, 0, 0, 0, 1], 1000, |dice, regime| {
            vec![1000.0 + 0.1 * dice.row as f64 + 500.0 * regime + noise * dice.normal()]
        });
        let changes = changes("memory", &rows, "");
        let step = changes.iter().find(|change| change["since_index"] == 5000).expect("the step is announced");
        assert!((step["columns"]["memory"]["mean"][0].as_f64().unwrap() - 1500.0).abs() < 10.0, "{step}");
    }
}
