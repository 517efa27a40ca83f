//! `forecast`, `sample` and `show`, on models whose answers can be worked out by hand.

use serde_json::{Value, json};

use crate::support::Scratch;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let levels = json!({"format": 1, "kind": "hmm", "columns": ["x", "y"], "names": ["idle", "busy"], "start": [1, 0],
        "transitions": [[0.9, 0.1], [0.2, 0.8]], "emission": {"kind": "gaussian", "means": [[0, 0], [100, 0]],
        "covariances": [[[1, 1.6], [1.6, 4]], [[1, 0], [0, 4]]]}});
    // Two of one symbol, and then two of the other.
    let pairs = json!({"format": 1, "kind": "hmm", "columns": ["s"], "order": 2, "start": [1, 0],
        "transitions": [[0, 1], [0, 1], [1, 0], [1, 0]],
        "emission": {"kind": "categorical", "symbols": ["a", "b,c"], "probabilities": [[1, 0], [0, 1]]}});
    scratch.write("levels.json", levels.to_string()).write("pairs.json", pairs.to_string());
    scratch
}

pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() <= tolerance, "{value} is not {expected}");
}

#[test]
fn a_forecast_steps_the_belief_through_the_transitions() {
    let scratch = scratch();
    let steps = scratch.write("d.csv", "x,y\n0,0\n100,0\n").records("forecast levels.json d.csv --steps 200 --json");
    assert_eq!((&steps[0]["step"], &steps[0]["name"], steps.len()), (&json!(1), &json!("busy"), 200));
    assert_near(&steps[0]["mean"]["x"], 80.0, 1e-9);
    assert_near(&steps[0]["spread"]["x"], 1601f64.sqrt(), 1e-9);
    assert_near(&steps[1]["posterior"]["1"], 0.66, 1e-12);
    assert_near(&steps[199]["posterior"]["1"], 1.0 / 3.0, 1e-12);
    assert!(scratch.succeeds("forecast levels.json d.csv --steps 1").0.contains("80 ± 40"));

    let steps = scratch.write("s.csv", "s\na\n").records("forecast pairs.json s.csv --steps 5 --json");
    assert!(steps.iter().map(|step| &step["symbol"]).eq(["b,c", "b,c", "a", "a", "b,c"]), "{steps:?}");
}

#[test]
fn a_model_is_recovered_from_its_own_sample() {
    let scratch = scratch();
    let sample = |seed: u32| scratch.succeeds(&format!("sample levels.json --rows 9000 --seed {seed} --labelled")).0;
    assert!(sample(1) == sample(1) && sample(1) != sample(2));
    scratch.write("d.csv", sample(1)).succeeds("fit hmm d.csv --label label --covariance full -o m.json");
    let model: Value = serde_json::from_str(&scratch.read("m.json")).unwrap();
    assert_eq!(model["names"], json!(["busy", "idle"]));
    assert_near(&model["transitions"][0][1], 0.2, 0.03);
    assert_near(&model["emission"]["means"][0][0], 100.0, 0.1);
    assert_near(&model["emission"]["covariances"][1][0][1], 1.6, 0.15);
    assert_near(&model["emission"]["covariances"][1][1][1], 4.0, 0.3);

    assert_eq!(scratch.succeeds("sample pairs.json --rows 4").0, "s\na\n\"b,c\"\n\"b,c\"\na\n");
    assert_eq!(scratch.records("sample pairs.json --rows 1 --json"), [json!({"s": "a", "state": 0})]);
}

#[test]
fn show_gives_each_state_its_share_its_stay_and_its_values() {
    let scratch = scratch();
    let (text, _) = scratch.succeeds("show levels.json");
    let words =
        |start: &str| text.lines().any(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").starts_with(start));
    assert!(words("busy 0.0000 0.3333 5.0 100.0 ± 1.0") && words("idle idle (90.0%), busy (10.0%)"), "{text}");
    assert!(text.contains("correlation is 0.80, of x with y"), "{text}");
    assert_near(&scratch.records("show levels.json --json")[0]["stationary"][0], 2.0 / 3.0, 1e-12);
    assert!(scratch.succeeds("show pairs.json").0.contains("0 → 1  1 (100.0%)"));
}

#[test]
fn a_classifier_of_format_1_opens_and_scores_as_written() {
    let class = |label: &str, mean: f64| {
        json!({"label": label, "end": [1], "hmm": {"columns": ["x"], "start": [1], "transitions": [[1]],
            "emission": {"kind": "gaussian", "means": [[mean]], "variances": [[1]]}}})
    };
    let model = json!({"format": 1, "kind": "classifier", "least_fit": -4, "variances": [1],
        "features": {"kind": "rows", "jitter": [1], "pause": 4, "settle": 8, "longest": 50},
        "classes": [class("low", 0.0), class("high", 1.0)]});
    let scratch = Scratch::new();
    scratch.write("m.json", model.to_string()).write("d.csv", "sequence,x\na,0\na,0\nb,9\nb,9\n");
    let records = scratch.records("classify m.json d.csv --json");
    assert_eq!((&records[0]["label"], &records[1]["label"]), (&json!("low"), &Value::Null));
    assert_near(&records[0]["log_likelihoods"]["high"], -1.0 - std::f64::consts::TAU.ln(), 1e-12);
    assert_near(&records[0]["probability"], 1.0 / (1.0 + (-1f64).exp()), 1e-12);
    assert!(scratch.fails("sample m.json").contains("--class: low, high"));
    assert_eq!(scratch.records("sample m.json --class high --rows 3 --json").len(), 3);
}
