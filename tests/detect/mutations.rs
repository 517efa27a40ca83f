//! No damage to good input makes a reader panic or hang. `REGIMED_MUTATIONS` sets how many inputs each one gets.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::rows::{decode, gzip, layout, read_file};

const PIECES: [&str; 24] = [
    "\"",
    "\\",
    ",",
    ";",
    " ",
    "\n",
    "\r",
    "=",
    "{",
    "}",
    "[",
    "]",
    ":",
    ".",
    "-",
    "e308",
    "é",
    "\u{a0}",
    "\0",
    "NaN",
    "null",
    "99999999999999999999",
    "\\ud800",
    "/",
];

/// Gives `read` damaged copies of the samples. It returns how many rows it saw, so that we know that it got far.
fn mutate(samples: &[&[u8]], by_default: usize, read: impl Fn(&[u8]) -> usize + Sync) {
    let count = std::env::var("REGIMED_MUTATIONS").map_or(by_default, |count| count.parse().unwrap());
    let one = |seed: usize| {
        let mut random = StdRng::seed_from_u64(seed as u64);
        let mut bytes = samples.choose(&mut random).unwrap().to_vec();
        for _ in 0..random.random_range(1..5) {
            let from = random.random_range(0..=bytes.len());
            let to = bytes.len().min(from + random.random_range(0..3_usize).pow(4));
            let insert = match random.random_range(0..4) {
                0 => vec![random.random()],
                1 => bytes[from..to].repeat(random.random_range(0..4)),
                _ => PIECES.choose(&mut random).unwrap().as_bytes().to_vec(),
            };
            bytes.splice(from..to, insert);
        }
        let read = std::panic::AssertUnwindSafe(|| read(&bytes));
        std::panic::catch_unwind(read).unwrap_or_else(|_| panic!("on {}", bytes.escape_ascii()))
    };
    let rows: usize = (0..count).into_par_iter().map(one).sum();
    assert!(rows > count / 2, "only {rows} rows came of {count} inputs");
}

fn mutate_messages(format: &str, samples: &[&[u8]]) {
    let layouts = ["", r#"key = ["h"]; columns = ["m.x", "x"]; time_unit = "ms""#];
    let layouts = layouts.map(|rest| layout(&format!("format = {format:?}; {rest}")));
    mutate(samples, 20_000, |bytes| decode(&layouts[bytes.len() % 2], bytes).len());
}

const JSON: &[u8] = br#"[{"ts":1700000000.5,"h":"a\n","m":{"x":-1e3,"y":[1,null]}},
{"time":"2024-03-01T00:00:00+01:00","h":7,"x":true}]"#;
const INFLUX: &[u8] = b"m,h=a\\ b x=1i,s=\"q\\\"\n\",y=t 1700000000000000000\n# note\nm x=2.5\n";

#[test]
fn message_json() {
    mutate_messages("json", &[JSON, b"{\"x\":1}\n{\"x\":2}", &gzip(JSON)]);
}

#[test]
fn message_influx() {
    mutate_messages("influx", &[INFLUX]);
}

#[test]
fn message_telegraf_json() {
    let metric = r#"{"fields":{"x":1.5,"s":"t"},"name":"m","tags":{"h":"a"},"timestamp":1700000000}"#;
    mutate_messages("telegraf-json", &[metric.as_bytes(), format!(r#"{{"metrics":[{metric},{metric}]}}"#).as_bytes()]);
}

#[test]
fn message_prometheus_adapter() {
    let sample = br#"{"labels":{"__name__":"x","h":"a"},"name":"x","timestamp":"2024-03-01T00:00:00Z","value":"1.5"}"#;
    mutate_messages("prometheus-adapter", &[sample]);
}

#[test]
fn file_of_any_kind() {
    let tables = [
        "Title\n\ndate;time;h;x\n13/01/2024;9:30 PM;\"a;b\";1.234,5 ms\n14/01/2024;9:30 AM;é;NA\n",
        "ts,x,y\r\n45352.5416666667,$1,-2e3\r\n45353.5,\"1,000\",\r\n",
        "1 2\n3 4\n",
    ];
    let samples: Vec<_> = tables.iter().map(|table| table.as_bytes()).chain([JSON, INFLUX]).collect();
    let layout = layout("");
    mutate(&samples, 4000, |bytes| read_file(&layout, bytes).map_or(0, |rows| rows.len()));
}
