//! CPU time and peak memory of the model commands on generated tables: `cargo bench --bench models [-- SHAPE]`.
//!
//! Only the tables whose title contains `SHAPE` are run.

#[path = "support/process.rs"]
mod process;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use rand::prelude::*;
use rand_distr::StandardNormal;

const STATES: usize = 4;
const STAY: f64 = 0.98;

/// Rows, columns, and rows in a sequence.
const SHAPES: [(usize, usize, usize); 7] = [
    (100, 1, 100),
    (100, 64, 100),
    (1_000_000, 1, 1_000_000),
    (10_000_000, 1, 10_000_000),
    (1_000_000, 1, 10),
    (100_000, 64, 100_000),
    (1_000_000, 64, 1_000_000),
];
/// `classes.csv` is like `data.csv`, but each sequence stays in one state, and there are at least 20.
const COMMANDS: [&str; 20] = [
    "fit hmm data.csv -o chosen.json",
    "fit hmm data.csv --states 4 -o hmm.json",
    "fit hmm data.csv --label label -o counted.json",
    "score hmm.json data.csv",
    "decode hmm.json data.csv",
    "decode hmm.json data.csv --json",
    "forecast hmm.json data.csv --json",
    "sample hmm.json --rows ROWS",
    "show hmm.json",
    "detect data.csv --columns COLUMNS --model hmm.json",
    "detect data.csv --columns COLUMNS --model hmm.json --refit",
    "detect data.csv --columns COLUMNS --states 4",
    "fit crf data.csv -o crf.json",
    "decode crf.json data.csv --json",
    "fit memm data.csv -o memm.json",
    "decode memm.json data.csv --json",
    "fit maxent data.csv -o maxent.json",
    "fit naive-bayes data.csv -o bayes.json",
    "fit classifier classes.csv -o classifier.json",
    "classify classifier.json classes.csv --json",
];

fn main() -> io::Result<()> {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (rows, columns, length) in SHAPES {
        let title = format!("{rows}x{columns} in sequences of {length}");
        if !title.contains(&filter) {
            continue;
        }
        println!("{title}");
        let folder = tempfile::tempdir()?;
        write_table(&folder.path().join("data.csv"), rows, columns, length, STAY)?;
        write_table(&folder.path().join("classes.csv"), rows, columns, length.min(rows / 20), 1.0)?;
        for command in COMMANDS {
            let arguments = command.replace("ROWS", &rows.to_string()).replace("COLUMNS", &names(columns));
            let mut regimed = Command::new(env!("CARGO_BIN_EXE_regimed"));
            let cost = process::cost(regimed.current_dir(folder.path()).args(arguments.split(' ')));
            let (cpu, wall, peak) = (cost.cpu_seconds, cost.wall_seconds, cost.peak_mib);
            println!("  {command:60} {cpu:7.3} CPU s {wall:7.3} s {peak:5.0} MiB");
        }
    }
    Ok(())
}

fn names(columns: usize) -> String {
    (0..columns).map(|column| format!("x{column}")).collect::<Vec<_>>().join(",")
}

/// Labelled sequences of `length` rows, in which a state goes on with the probability `stay`. The states' means lie
/// three standard deviations apart, over all columns together.
fn write_table(path: &Path, rows: usize, columns: usize, length: usize, stay: f64) -> io::Result<()> {
    let (mut out, mut rng, mut state) = (BufWriter::new(File::create(path)?), StdRng::seed_from_u64(0), 0);
    writeln!(out, "sequence,label,{}", names(columns))?;
    for row in 0..rows {
        if row % length == 0 || !rng.random_bool(stay) {
            state = (state + rng.random_range(1..STATES)) % STATES;
        }
        write!(out, "{},s{state}", row / length)?;
        for _ in 0..columns {
            let value = 3.0 * state as f64 / (columns as f64).sqrt() + rng.sample::<f64, _>(StandardNormal);
            write!(out, ",{}", zmij::Buffer::new().format((value * 1e3).round() / 1e3))?;
        }
        writeln!(out)?;
    }
    out.flush()
}
