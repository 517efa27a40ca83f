//! `forecast`.

use std::io::Write;

use anyhow::{Context, Result, bail};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::apply::{ModelArgs, impossible};
use super::print::{Belief, OrderedMap, SequenceName, cells, output, state_name, write_json};
use crate::cli::table::table;
use regimed_models::chain::likeliest;
use regimed_models::model::{Expectation, Hmm, Model, Workspace};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// How many rows to look ahead from the end of each sequence
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    steps: u32,
}

#[derive(Serialize)]
struct ForecastLine<'a> {
    sequence: SequenceName<'a>,
    step: u32,
    #[serde(flatten)]
    belief: Belief<'a>,
    #[serde(flatten)]
    row: ExpectedRow<'a>,
}

/// The fields that say what a row is expected to hold.
struct ExpectedRow<'a>(&'a Hmm, &'a Expectation);

pub fn run(args: &Args) -> Result<()> {
    let (model, data) = args.model.read()?;
    let Model::Hmm(hmm) = &model else { bail!("only an HMM or a Markov chain can forecast") };
    let (mut out, workspace) = (output(), &mut Workspace::default());
    let headings = ["sequence", "step", "state", "probability"].map(String::from);
    let mut lines = vec![[&headings, hmm.columns()].concat()];
    for part in &data.parts {
        let future = hmm.forecast(data.values(part), workspace).with_context(|| impossible(part))?;
        for (step, posterior) in (1..=args.steps).zip(future) {
            let belief = Belief::new(likeliest(&posterior), hmm.names(), &posterior);
            let expectation = hmm.expectation(&posterior);
            if args.model.json {
                let (sequence, row) = (SequenceName(&part.name), ExpectedRow(hmm, &expectation));
                write_json(&mut out, &ForecastLine { sequence, step, belief, row })?;
            } else {
                let (state, probability) = (state_name(hmm, belief.state), format!("{:.4}", belief.probability));
                let start = [part.name.clone(), step.to_string(), state, probability];
                lines.push(start.into_iter().chain(cells(hmm, &expectation)).collect());
            }
        }
    }
    if !args.model.json {
        table(&lines, 1..usize::MAX, &mut out)?;
    }
    Ok(out.flush()?)
}

impl Serialize for ExpectedRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Self(hmm, expectation), mut fields) = (self, serializer.serialize_map(None)?);
        match expectation {
            Expectation::Numbers(moments) => {
                let spreads = (0..hmm.columns().len()).map(|column| moments.variance(column).sqrt());
                fields.serialize_entry("mean", &OrderedMap(hmm.columns().iter().zip(moments.mean())))?;
                fields.serialize_entry("spread", &OrderedMap(hmm.columns().iter().zip(spreads)))?;
            }
            Expectation::Symbols(chances) => {
                fields.serialize_entry("symbol", &hmm.symbols()[likeliest(chances)])?;
                fields.serialize_entry("symbols", &OrderedMap(hmm.symbols().iter().zip(chances)))?;
            }
        }
        fields.end()
    }
}
