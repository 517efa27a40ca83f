//! `sample`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::apply::output;
use crate::model::{Draw, Hmm, Model, Sampler};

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
    let model = Model::read(&args.model)?;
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
    let labels: Vec<String> =
        (0..hmm.states()).map(|state| hmm.names().get(state).cloned().unwrap_or(state.to_string())).collect();
    if !args.json {
        let names = hmm.columns().iter().map(String::as_str).chain(args.labelled.then_some("label"));
        writeln!(out, "{}", names.map(cell).collect::<Vec<_>>().join(","))?;
    }
    for _ in 0..args.rows {
        let (state, draw) = sampler.draw();
        if args.json {
            write_object(&mut out, hmm, state, draw)?;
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
    label.map_or(Ok(()), |label| write!(out, ",{}", cell(label)))?;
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

fn write_object(out: &mut impl Write, hmm: &Hmm, state: usize, draw: Draw) -> io::Result<()> {
    let mut separator = "{";
    let mut field = |name: &str, value: serde_json::Value| {
        out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
        serde_json::to_writer(&mut *out, name)?;
        write!(out, ":{value}")
    };
    match draw {
        Draw::Symbol(symbol) => field(&hmm.columns()[0], symbol.into())?,
        Draw::Numbers(values) => {
            hmm.columns().iter().zip(values).try_for_each(|(name, &value)| field(name, value.into()))?
        }
    }
    let is_taken = hmm.columns().iter().any(|column| column == "state");
    field(if is_taken { "hidden_state" } else { "state" }, state.into())?;
    out.write_all(b"}\n")
}
