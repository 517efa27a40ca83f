//! `forecast`.

use std::io::Write;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::{Map, Value};

use super::apply::{ModelArgs, SequenceName, output, write_json};
use super::decode::by_state;
use crate::cli::table::table;
use crate::data::plus_minus;
use crate::model::{AnyEmission, Expectation, Hmm, Model, Workspace};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// How many rows to look ahead from the end of each sequence
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    steps: u32,
}

#[derive(Serialize)]
struct Record<'a> {
    sequence: SequenceName<'a>,
    step: u32,
    /// The likeliest state.
    state: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a String>,
    probability: f64,
    #[serde(serialize_with = "by_state")]
    posterior: &'a [f64],
    #[serde(flatten)]
    row: Row<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Row<'a> {
    Numbers { mean: Map<String, Value>, spread: Map<String, Value> },
    Symbols { symbol: &'a str, symbols: Map<String, Value> },
}

pub fn run(args: &Args) -> Result<()> {
    let (model, data) = args.model.read()?;
    let Model::Hmm(hmm) = &model else { bail!("only an HMM or a Markov chain can forecast") };
    let mut out = output();
    let headings = ["sequence", "step", "state", "probability"].map(String::from);
    let mut lines = vec![[&headings, hmm.columns()].concat()];
    for (sequence, rows) in &data.parts {
        let future = hmm.forecast(data.values(rows), &mut Workspace::default());
        let future = future.with_context(|| format!("the model cannot produce sequence {sequence}"))?;
        for (step, posterior) in (1..=args.steps).zip(future) {
            let (state, expectation) = (greatest(&posterior), hmm.expectation(&posterior));
            let (name, probability) = (hmm.names().get(state), posterior[state]);
            if args.model.json {
                let (sequence, row) = (SequenceName(sequence), Row::of(hmm, &expectation));
                write_json(&mut out, &Record { sequence, step, state, name, probability, posterior: &posterior, row })?;
            } else {
                let state = name.cloned().unwrap_or_else(|| state.to_string());
                let start = vec![sequence.clone(), step.to_string(), state, format!("{probability:.4}")];
                lines.push([start, cells(hmm, &expectation)].concat());
            }
        }
    }
    if !args.model.json {
        table(&lines, 1..usize::MAX, &mut out)?;
    }
    Ok(out.flush()?)
}

impl<'a> Row<'a> {
    fn of(hmm: &'a Hmm, expectation: &Expectation) -> Self {
        let named = |names: &[String], value: &dyn Fn(usize) -> f64| {
            names.iter().enumerate().map(|(at, name)| (name.clone(), value(at).into())).collect()
        };
        match expectation {
            Expectation::Numbers(moments) => Self::Numbers {
                mean: named(hmm.columns(), &|column| moments.mean()[column]),
                spread: named(hmm.columns(), &|column| moments.variance(column).sqrt()),
            },
            Expectation::Symbols(chances) => Self::Symbols {
                symbol: &symbols(hmm)[greatest(chances)],
                symbols: named(symbols(hmm), &|symbol| chances[symbol]),
            },
        }
    }
}

/// For each column its mean and standard deviation, or its likeliest symbols.
pub fn cells(hmm: &Hmm, expectation: &Expectation) -> Vec<String> {
    match expectation {
        Expectation::Numbers(moments) => {
            let cell = |(column, &mean): (usize, &f64)| plus_minus(mean, moments.variance(column));
            moments.mean().iter().enumerate().map(cell).collect()
        }
        Expectation::Symbols(chances) => vec![likeliest(chances, |symbol| symbols(hmm)[symbol].clone())],
    }
}

/// The few likeliest of some things, each with its probability.
pub fn likeliest(chances: &[f64], name: impl Fn(usize) -> String) -> String {
    const SHOWN: usize = 4;
    let mut order: Vec<usize> = (0..chances.len()).filter(|&at| chances[at] >= 5e-4).collect();
    order.sort_by(|&a, &b| chances[b].total_cmp(&chances[a]));
    let shown = order.iter().take(SHOWN).map(|&at| format!("{} ({:.1}%)", name(at), 100.0 * chances[at]));
    shown.collect::<Vec<_>>().join(", ")
}

fn symbols(hmm: &Hmm) -> &[String] {
    if let AnyEmission::Categorical(categorical) = hmm.emission() { categorical.symbols() } else { &[] }
}

fn greatest(chances: &[f64]) -> usize {
    (0..chances.len()).fold(0, |best, at| if chances[at] > chances[best] { at } else { best })
}
