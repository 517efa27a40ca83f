//! The algorithms against brute force, and the commands that train and apply models.

mod chain;
mod files;
mod gaussian;
mod public_paths;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod symbols;
mod taggers;

use proptest::test_runner::{Config, RngSeed};
use rand::prelude::*;
use rand_distr::StandardNormal;
use serde_json::{Value, json};
use support::Scratch;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(found == expected || (found - expected).abs() <= tolerance, "{found} is not {expected}");
}

#[track_caller]
fn assert_all_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(&found, &expected)| assert_close(found, expected, tolerance));
}

/// All the numbers in a value, in order.
fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Object(fields) => fields.values().flat_map(numbers).collect(),
        Value::String(_) => Vec::new(),
        other => vec![other.as_f64().expect("a finite number")],
    }
}

/// The numbers in one field of each record.
fn field(records: &[Value], name: &str) -> Vec<f64> {
    records.iter().flat_map(|record| numbers(&record[name])).collect()
}

/// A model of the column `x` whose states have these means and variance 1.
fn levels(start: &[f64], transitions: Value, means: &[f64]) -> Value {
    let (variances, means): (Vec<_>, Vec<_>) = means.iter().map(|mean| ([1], [mean])).unzip();
    json!({"format": 1, "kind": "hmm", "columns": ["x"], "start": start, "transitions": transitions,
           "emission": {"kind": "gaussian", "means": means, "variances": variances}})
}

/// `stay` rows around each level in turn, with noise of variance 1.
fn noisy(levels: &[f64], stay: usize, seed: u64) -> Vec<f64> {
    let noise = StdRng::seed_from_u64(seed).sample_iter::<f64, _>(StandardNormal);
    levels.iter().flat_map(|&level| vec![level; stay]).zip(noise).map(|(level, noise)| level + noise).collect()
}

fn table(header: &str, rows: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    rows.into_iter().fold(format!("{header}\n"), |text, row| text + &format!("{row}\n"))
}

impl Scratch {
    /// The model that `regimed fit` writes to model.json.
    fn fit(&self, arguments: &str) -> Value {
        self.succeeds(&format!("fit {arguments} -o model.json"));
        serde_json::from_str(&self.read("model.json")).unwrap()
    }

    /// The percentage of rows that model.json labels rightly.
    fn accuracy(&self, data: &str) -> f64 {
        let report = self.succeeds(&format!("decode model.json {data}")).1;
        report.split_once("accuracy ").unwrap().1.split_once('%').unwrap().0.parse().unwrap()
    }
}
