//! How fast each format is decoded, in megabytes for each second of CPU time: `cargo bench --bench decode`.

#[path = "support/clock.rs"]
mod clock;

use std::hint::black_box;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use regimed::format::{Decoder, FileReader, Format, Input, Layout, Message};

const ROWS: usize = 200_000;
const REPEATS: usize = 5;

/// A line of each format. `{t}`, `{d}` and `{s}` stand for a time, `{h}` for a host and `{v}` for a value.
const MESSAGES: [(&str, Format, &str); 5] = [
    ("json", Format::Json, r#"{"ts":{t},"host":"{h}","latency_ms":{v}}"#),
    ("json, nested", Format::Json, r#"{"ts":"{d}","host":"{h}","cpu":{"user":{v},"system":{v}},"load":{v}}"#),
    ("influx", Format::Influx, "cpu,cpu=cpu-total,host={h} usage_user={v},usage_system={v},procs=311i {t}000000000"),
    (
        "telegraf-json",
        Format::TelegrafJson,
        concat!(
            r#"{"fields":{"usage_system":{v},"usage_user":{v}},"name":"cpu","#,
            r#""tags":{"cpu":"cpu-total","host":"{h}"},"timestamp":{t}}"#
        ),
    ),
    (
        "prometheus-adapter",
        Format::PrometheusAdapter,
        concat!(
            r#"{"labels":{"__name__":"node_load1","host":"{h}","job":"node"},"#,
            r#""name":"node_load1","timestamp":"{d}","value":"{v}"}"#
        ),
    ),
];
const TABLES: [(&str, &str, &str); 4] = [
    ("csv, one column", "x", "{v}"),
    ("csv", "time,host,a,b,c", "{d},{h},{v},{v},{v}"),
    ("csv, decimal commas", "time;host;a;b;c", "{d};{h};{v};{v};{v}"),
    ("csv, spelled dates", "time,host,a,b,c", "{s},{h},{v},{v},{v}"),
];

fn main() {
    for (name, format, template) in MESSAGES {
        let lines = lines(template);
        let key = if format == Format::Json { vec!["host".into()] } else { Vec::new() };
        let mut decoder = Decoder::new(Layout { format: Some(format), key, ..Layout::default() });
        measure(name, lines.iter().map(String::len).sum(), || {
            let mut rows = 0;
            for line in &lines {
                let message = Message { payload: line.as_bytes(), ..Message::default() };
                decoder.decode(message, |_, row| rows += usize::from(black_box(row).is_ok()));
            }
            rows
        });
    }
    for (name, header, template) in TABLES {
        let mark = if header.contains(';') { "," } else { "." };
        let file = format!("{header}\n{}", lines(template).join("\n").replace('.', mark));
        let layout =
            Layout { key: header.contains("host").then(|| "host".into()).into_iter().collect(), ..Layout::default() };
        measure(name, file.len(), || {
            let (mut reader, mut rows) = (FileReader::new(Input::from_bytes(&file), &layout).unwrap(), 0);
            while reader.read_some(|_, row| rows += usize::from(black_box(row).is_ok())).unwrap() {}
            rows
        });
    }
}

fn lines(template: &str) -> Vec<String> {
    let mut random = StdRng::seed_from_u64(1);
    let line = |row: usize| {
        let time = jiff::Timestamp::from_second(1_700_000_000 + row as i64).unwrap();
        let mut line = template.replace("{t}", &time.as_second().to_string()).replace("{d}", &time.to_string());
        line = line.replace("{s}", &time.strftime("%d/%m/%Y %H:%M:%S").to_string());
        while line.contains("{v}") {
            line = line.replacen("{v}", &format!("{:.4}", random.random_range(0.0..100.0)), 1);
        }
        line.replace("{h}", &format!("web{}", row % 100))
    };
    (0..ROWS).map(line).collect()
}

/// Prints the best of some runs. The time is that of all threads.
fn measure(name: &str, bytes: usize, mut decode: impl FnMut() -> usize) {
    let run = |_| {
        let start = clock::cpu_seconds();
        assert_eq!(decode(), ROWS);
        clock::cpu_seconds() - start
    };
    let seconds = (0..REPEATS).map(run).fold(f64::INFINITY, f64::min);
    println!("{name:22}{:6.0} MB/s{:6.0} ns a row", bytes as f64 / 1e6 / seconds, 1e9 * seconds / ROWS as f64);
}
