//! What the readers give, in a form that is easy to compare, and some input for them.

use std::fmt::Write as _;
use std::io::Write as _;

use proptest::test_runner::{Config, RngSeed};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use regimed::data::{Observation, Time};
use regimed::format::{Decoder, FileReader, Input, Layout, Message, ReadError, Refusal};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A layout as a configuration would give it.
pub fn layout(toml: &str) -> Layout {
    toml::from_str(&toml.replace(';', "\n")).unwrap()
}

/// `{"host":"a"} 2024-03-01T00:00:00Z x=1 y=NaN`
pub fn show(key: &str, time: Option<Time>, columns: &[String], values: &[f64]) -> String {
    let time = time.map_or("-".into(), |time| time.to_string());
    columns.iter().zip(values).fold(format!("{key} {time}"), |text, (name, value)| format!("{text} {name}={value}"))
}

fn show_outcome(line: u64, row: Result<&Observation, Refusal>) -> String {
    match row {
        Ok(row) => show(row.key, row.stamp.time(), row.columns, row.values),
        Err(refusal) => format!("line {line}: {}", refusal.reason.label()),
    }
}

pub fn decode(layout: &Layout, payload: impl AsRef<[u8]>) -> Vec<String> {
    let (message, mut rows) = (Message { payload: payload.as_ref(), ..Message::default() }, Vec::new());
    Decoder::new(layout.clone()).decode(message, |line, row| rows.push(show_outcome(line, row)));
    rows
}

pub fn read_file(layout: &Layout, contents: impl AsRef<[u8]>) -> Result<Vec<String>, ReadError> {
    let mut reader = FileReader::new(Input::from_bytes(contents), layout)?;
    let mut rows = Vec::new();
    while reader.read_some(|line, row| rows.push(show_outcome(line, row)))? {}
    Ok(rows.into_iter().chain(reader.warning()).collect())
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A long table of `steps` minutes for each of `hosts`, whose latency goes from 12 to 48 half way.
pub fn latency_table(hosts: usize, steps: usize) -> String {
    let (mut table, mut random) = (String::from("ts,host,latency\n"), StdRng::seed_from_u64(7));
    for (step, host) in (0..steps).flat_map(|step| (0..hosts).map(move |host| (step, host))) {
        let latency = if step < steps / 2 { 12.0 } else { 48.0 } + random.sample::<f64, _>(StandardNormal);
        writeln!(table, "{},web{host},{latency:.3}", 1_700_000_000 + 60 * step).unwrap();
    }
    table
}
