//! What it means for today's output to be the same as a release's.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// SIMD is chosen at run time, so the last digits of a result depend on the type of CPU.
const TOLERANCE: f64 = 1e-9;
/// A key that has been in one regime for this many rows is plainly in it halfway through them.
const LONG_STAY: usize = 60;

/// Records without repeats, in order, under their stream and key.
pub struct Records(BTreeMap<(String, String), Vec<Value>>);

impl Records {
    pub fn parse<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        let (mut seen, mut keys) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        for text in texts.into_iter().filter(|&text| seen.insert(text)) {
            let record: Value = serde_json::from_str(text).unwrap();
            let key = (record["stream"].as_str().unwrap().to_owned(), record["key"].to_string());
            keys.entry(key).or_default().push(record);
        }
        Self(keys)
    }

    /// Succeeds once every key has as many `state` and `class` records as in `released`.
    pub fn have_caught_up_with(&self, released: &Self) -> Result<(), String> {
        let count = |records: &Vec<Value>| of_types(records, &["state", "class"]).len();
        let behind = released.0.iter().find(|(key, records)| self.0.get(key).map_or(0, count) < count(records));
        behind.map_or(Ok(()), |(key, _)| Err(format!("{key:?} lacks records")))
    }

    /// Leaves out the times that come from the clock, in the streams whose rows have none of their own.
    pub fn forget_times(&mut self, is_untimed: impl Fn(&str) -> bool) {
        for record in self.0.iter_mut().filter(|((stream, _), _)| is_untimed(stream)).flat_map(|(_, records)| records) {
            record.as_object_mut().unwrap().retain(|field, _| field != "ts" && field != "since");
        }
    }

    /// Records of a type that the release did not publish are ignored. If the adaptive `detector_has_changed`, its keys
    /// need only have the same history.
    pub fn assert_same_as(&self, released: &Self, detector_has_changed: bool) {
        assert_eq!(Vec::from_iter(self.0.keys()), Vec::from_iter(released.0.keys()));
        let types = released.0.values().flatten().map(|record| record["type"].as_str().unwrap());
        let types = Vec::from_iter(BTreeSet::from_iter(types));
        for (((stream, _), released), today) in released.0.iter().zip(self.0.values()) {
            if detector_has_changed && stream.starts_with("adaptive") {
                assert_same_history(&of_types(today, &["state"]), &of_types(released, &["state"]));
                assert_same_regimes(&of_types(today, &["change"]), &of_types(released, &["change"]));
            } else {
                assert_same_values(stream, &of_types(today, &types), &of_types(released, &types));
            }
        }
    }
}

fn of_types<'a>(records: &'a [Value], types: &[&str]) -> Vec<&'a Value> {
    records.iter().filter(|record| types.iter().any(|&name| record["type"] == name)).collect()
}

/// The key keeps `born`, goes on counting `index`, and knows its regimes by the same numbers.
fn assert_same_history(today: &[&Value], released: &[&Value]) {
    assert_eq!(today.len(), released.len(), "the number of records like {}", released[0]);
    let pairs: Vec<_> = today.iter().zip(released).collect();
    for (today, released) in &pairs {
        assert!(["born", "index", "ts"].iter().all(|field| today[field] == released[field]), "{today} was {released}");
    }
    let stays = pairs.chunk_by(|(_, one), (_, next)| one["state"] == next["state"]);
    for (today, released) in stays.filter(|stay| stay.len() >= LONG_STAY).map(|stay| stay[stay.len() / 2]) {
        assert!(today["state"] == released["state"], "{today} was {released}");
    }
}

/// The key takes no regime for new that the release knew again.
fn assert_same_regimes(today: &[&Value], released: &[&Value]) {
    let count_novel = |changes: &[&Value]| changes.iter().filter(|change| change["novel"] == true).count();
    assert!(count_novel(today) <= count_novel(released), "{today:#?} were {released:#?}");
}

/// Fractions may differ by [`TOLERANCE`], and nothing else at all.
pub fn assert_same_values(what: &str, today: &[&Value], released: &[&Value]) {
    for (today, released) in today.iter().zip(released) {
        assert!(is_close(today, released), "{what} gives\n{today}\nand the release gave\n{released}");
    }
    assert_eq!(today.len(), released.len(), "the number of records from {what}");
}

fn is_close(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() && other.is_f64() => {
            let [one, other] = [one, other].map(|number| number.as_f64().unwrap());
            (one - other).abs() <= TOLERANCE * other.abs().max(1.0)
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_close(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.keys().eq(other.keys()) && one.values().zip(other.values()).all(|(one, other)| is_close(one, other))
        }
        _ => one == other,
    }
}
