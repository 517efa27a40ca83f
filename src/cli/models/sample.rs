//! `sample`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::print::{output, state_name};
use crate::model_file::read_model;
use regimed_models::model::{Draw, Model, Sampler};

#[derive(clap::Args)]
pub struct Args {
    /// An HMM, a Markov chain or a classifier
    model: PathBuf,
    /// How many rows to make up
    #[arg(long, value_name = "N", default_value_t = 100)]
    rows: u64,
    /// The same seed gives the same rows
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// For a classifier, the class to draw from
    #[arg(long, value_name = "LABEL")]
    class: Option<String>,
    /// Add each row's hidden state to the CSV, as a `label` column
    #[arg(long)]
    labelled: bool,
    /// Print one JSON object per line, with the hidden state, in place of CSV
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let model = read_model(&args.model)?;
    let hmm = match (&model, &args.class) {
        (Model::Hmm(hmm), None) => hmm,
        (Model::Classifier(classifier), wanted) => {
            let labels: Vec<&str> = classifier.classes().iter().map(|class| &*class.label).collect();
            let class = classifier.classes().iter().find(|class| Some(&class.label) == wanted.as_ref());
            &class.with_context(|| format!("choose a class with --class: {}", labels.join(", ")))?.hmm
        }
        (Model::Hmm(_), Some(_)) => bail!("--class is for a classifier"),
        _ => bail!("a tagger labels rows, and has no model of the rows themselves"),
    };
    let (mut sampler, mut out) = (Sampler::new(hmm, args.seed), output());
    let labels: Vec<String> = (0..hmm.states()).map(|state| cell(&state_name(hmm, state))).collect();
    let state_key = if hmm.columns().iter().any(|column| column == "state") { "hidden_state" } else { "state" };
    let keys = hmm.columns().iter().map(String::as_str).chain([state_key]);
    let keys: Vec<String> = keys.map(|name| format!("{}:", serde_json::Value::from(name))).collect();
    if !args.json {
        let names = hmm.columns().iter().map(String::as_str).chain(args.labelled.then_some("label"));
        writeln!(out, "{}", names.map(cell).collect::<Vec<_>>().join(","))?;
    }
    for _ in 0..args.rows {
        let (state, draw) = sampler.draw();
        if args.json {
            write_object(&mut out, &keys, state, draw)?;
        } else {
            write_row(&mut out, draw, args.labelled.then(|| &*labels[state]))?;
        }
    }
    Ok(out.flush()?)
}

fn write_row(out: &mut impl Write, draw: Draw, label: Option<&str>) -> io::Result<()> {
    match draw {
        Draw::Symbol(symbol) => out.write_all(cell(symbol).as_bytes())?,
        Draw::Numbers(values) => {
            for (column, &value) in values.iter().enumerate() {
                out.write_all(if column == 0 { b"" } else { b"," })?;
                out.write_all(zmij::Buffer::new().format(value).as_bytes())?;
            }
        }
    }
    label.map_or(Ok(()), |label| write!(out, ",{label}"))?;
    out.write_all(b"\n")
}

/// `text` as a CSV cell. A spreadsheet would run one that begins like a formula, so that gets an apostrophe.
fn cell(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.len() > 1 && text.parse::<f64>().is_err();
    let text = if is_formula { format!("'{text}") } else { text.to_owned() };
    if text.is_empty() || text.contains([',', ';', '"', '\t', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

/// `keys` has the JSON of each column's name and then of the state's, each with its colon.
fn write_object(out: &mut impl Write, keys: &[String], state: usize, draw: Draw) -> io::Result<()> {
    out.write_all(b"{")?;
    let (state_key, keys) = keys.split_last().expect("the state has a key");
    for (column, key) in keys.iter().enumerate() {
        out.write_all(key.as_bytes())?;
        match draw {
            Draw::Symbol(symbol) => serde_json::to_writer(&mut *out, symbol)?,
            Draw::Numbers(values) => serde_json::to_writer(&mut *out, &values[column])?,
        }
        out.write_all(b",")?;
    }
    writeln!(out, "{state_key}{state}}}")
}
