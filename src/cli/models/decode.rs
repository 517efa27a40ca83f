//! `decode`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use serde::{Serialize, Serializer};

use super::apply::{ModelArgs, SequenceName, output, report_accuracy, write_json};
use super::dataset::Dataset;
use crate::chain::Grid;
use crate::format::Conll;
use crate::model::{Model, Workspace};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// CoNLL text is printed with its state as an added column; follow that with /PROBABILITY
    #[arg(long)]
    marginals: bool,
}

#[derive(Serialize)]
struct Record<'a> {
    sequence: SequenceName<'a>,
    index: usize,
    state: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a String>,
    probability: f64,
    #[serde(serialize_with = "by_state")]
    posterior: &'a [f64],
}

pub fn by_state<S: Serializer>(posterior: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(posterior.iter().enumerate())
}

pub fn run(args: &Args) -> Result<()> {
    let (model, data) = args.model.read()?;
    let states = best_paths(&model, &data)?;
    let mut out = output();
    let width = data.name_width();
    match &data.conll {
        _ if args.model.json => for_each_record(&model, &data, &states, |record| write_json(&mut out, &record))?,
        Some(conll) => {
            let mut marginals = Vec::new();
            if args.marginals {
                for_each_record(&model, &data, &states, |record| {
                    marginals.push(record.probability);
                    Ok(())
                })?;
            }
            write_conll(&mut out, conll, model.names(), &states, &marginals)?;
        }
        None => {
            let name = if model.names().is_empty() { "" } else { "  name" };
            writeln!(out, "{:width$}     index  state  posterior{name}", "sequence")?;
            for_each_record(&model, &data, &states, |Record { sequence, index, state, name, probability, .. }| {
                write!(out, "{:width$}  {index:>8}  {state:>5}  {probability:>9.4}", sequence.0)?;
                name.map_or(Ok(()), |name| write!(out, "  {name}"))?;
                writeln!(out)
            })?;
        }
    }
    out.flush()?;
    report_accuracy(&model, &data, &states);
    Ok(())
}

/// The state of each row on its sequence's likeliest path.
pub fn best_paths(model: &Model, data: &Dataset) -> Result<Vec<usize>> {
    let (mut states, workspace) = (Vec::with_capacity(data.rows()), &mut Workspace::default());
    for (name, rows) in &data.parts {
        let path = match model {
            Model::Hmm(hmm) => hmm.viterbi(data.values(rows), workspace),
            Model::Tagger(tagger) => Some(tagger.viterbi(data.values(rows), workspace)),
            Model::Classifier(_) => unreachable!("reading refuses a classifier"),
        };
        states.extend(
            path.with_context(|| format!("the model cannot produce sequence {name}: every path has probability 0"))?,
        );
    }
    Ok(states)
}

fn for_each_record(
    model: &Model,
    data: &Dataset,
    states: &[usize],
    mut visit: impl FnMut(Record) -> io::Result<()>,
) -> io::Result<()> {
    let workspace = &mut Workspace::default();
    for (sequence, rows) in &data.parts {
        let posteriors: &Grid = match model {
            Model::Hmm(hmm) => hmm.posteriors(data.values(rows), workspace).expect("the sequence has a path"),
            Model::Tagger(tagger) => tagger.posteriors(data.values(rows), workspace),
            Model::Classifier(_) => unreachable!("reading refuses a classifier"),
        };
        for (index, &state) in states[rows.clone()].iter().enumerate() {
            let (sequence, name, posterior) = (SequenceName(sequence), model.names().get(state), posteriors.row(index));
            visit(Record { sequence, index, state, name, probability: posterior[state], posterior })?;
        }
    }
    Ok(())
}

/// The input with one more column, as `crf_test` prints it.
fn write_conll(
    out: &mut impl Write,
    conll: &Conll,
    names: &[String],
    states: &[usize],
    marginals: &[f64],
) -> io::Result<()> {
    for (row, (token, &state)) in conll.tokens().zip(states).enumerate() {
        if token.is_first && row > 0 {
            out.write_all(b"\n")?;
        }
        for field in token.fields() {
            out.write_all(field.as_bytes())?;
            out.write_all(b"\t")?;
        }
        match names.get(state) {
            Some(name) => out.write_all(name.as_bytes())?,
            None => write!(out, "{state}")?,
        }
        marginals.get(row).map_or(Ok(()), |marginal| write!(out, "/{marginal:.6}"))?;
        out.write_all(b"\n")?;
    }
    out.write_all(b"\n")
}
