//! What `regimed detect` costs on generated files: `cargo bench --bench detect`.

#[path = "support/process.rs"]
mod process;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use support::Scratch;

/// Each file's keys, columns and rows.
const FILES: [(usize, usize, usize); 8] = [
    (1, 1, 100),
    (1, 1, 1_000_000),
    (1, 1, 10_000_000),
    (1000, 1, 4_000_000),
    (100_000, 1, 10_000_000),
    (1, 64, 100),
    (1, 64, 20_000),
    (1, 64, 200_000),
];
const MODES: [&str; 4] = ["", "--emit all", "--plot out.svg", "--hindsight"];
/// The chance that a key moves to another of its three levels at any one row.
const MOVE: f64 = 1.0 / 500.0;

fn main() {
    let folder = Scratch::new();
    println!("   keys  columns      rows  flags           CPU ms  rows a CPU-second    MiB");
    for (keys, columns, rows) in FILES {
        write(&folder, keys, columns, rows);
        let key = if keys > 1 { "--key host" } else { "" };
        for mode in MODES {
            let cost = process::cost(&mut folder.command(&format!("detect data.csv {key} {mode}")));
            let (milliseconds, rate, mib) = (1e3 * cost.cpu_seconds, rows as f64 / cost.cpu_seconds, cost.peak_mib);
            println!("{keys:7}  {columns:7}  {rows:8}  {mode:14}  {milliseconds:6.0}  {rate:17.0}  {mib:5.0}");
        }
        if keys > 1 {
            let [one, two] = ["0", "0,1"].map(|cores| wall_seconds(&folder, cores));
            println!("         two cores are {:.2} times as fast as one", one / two);
        }
    }
}

fn wall_seconds(folder: &Scratch, cores: &str) -> f64 {
    let mut command = Command::new("taskset");
    command.args(["-c", cores, env!("CARGO_BIN_EXE_regimed"), "detect", "data.csv", "--key", "host"]);
    process::cost(command.current_dir(folder.path(""))).wall_seconds
}

/// Keys take turns, and have times only if there are several.
fn write(folder: &Scratch, keys: usize, columns: usize, rows: usize) {
    let mut file = BufWriter::new(File::create(folder.path("data.csv")).unwrap());
    let (mut random, mut levels) = (StdRng::seed_from_u64(1), vec![0; keys]);
    let names: Vec<_> = (0..columns).map(|column| format!("x{column}")).collect();
    writeln!(file, "{}{}", if keys > 1 { "ts,host," } else { "" }, names.join(",")).unwrap();
    for row in 0..rows {
        let level = &mut levels[row % keys];
        if random.random_bool(MOVE) {
            *level = (*level + random.random_range(1..3)) % 3;
        }
        if keys > 1 {
            write!(file, "{},web{},", 1_700_000_000 + 15 * (row / keys), row % keys).unwrap();
        }
        for column in 1..=columns {
            let value = 50.0 + 5.0 * f64::from(*level) + random.sample::<f64, _>(StandardNormal);
            write!(file, "{value:.3}{}", if column < columns { ',' } else { '\n' }).unwrap();
        }
    }
    file.flush().unwrap();
}
