//! `score`.

use std::io::Write;

use anyhow::{Context, Result};
use serde::Serialize;

use super::apply::{ModelArgs, best_paths, report_accuracy};
use super::dataset::{Dataset, Part};
use super::print::{SequenceName, note, output, write_json};
use regimed_models::model::{Model, Tagger, Workspace};

pub type Args = ModelArgs;

#[derive(Serialize)]
struct ScoreLine<'a> {
    sequence: SequenceName<'a>,
    rows: usize,
    /// Null for a sequence that the model cannot produce.
    log_likelihood: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let (model, data) = args.read()?;
    let (mut out, workspace) = (output(), &mut Workspace::default());
    let labels = if let Model::Tagger(tagger) = &model { given_labels(tagger, &data)? } else { Vec::new() };
    let width = data.name_width();
    if !args.json {
        writeln!(out, "{:width$}  {:>8}  {:>16}", "sequence", "rows", "log_likelihood")?;
    }
    for part @ Part { name, rows } in &data.parts {
        let log_likelihood = match &model {
            Model::Hmm(hmm) => hmm.log_likelihood(data.values(part), workspace),
            Model::Tagger(tagger) => tagger.log_likelihood(data.values(part), &labels[rows.clone()], workspace),
            Model::Classifier(_) => unreachable!("reading refuses a classifier"),
        };
        if args.json {
            write_json(&mut out, &ScoreLine { sequence: SequenceName(name), rows: rows.len(), log_likelihood })?;
        } else {
            writeln!(out, "{name:width$}  {:>8}  {log_likelihood:>16.4}", rows.len())?;
        }
    }
    out.flush()?;
    if data.labels.is_some()
        && let Ok(states) = best_paths(&model, &data, workspace)
    {
        report_accuracy(&model, &data, states);
    }
    Ok(())
}

/// The data's labels as the tagger numbers them. One that it lacks gets a number past its last.
fn given_labels(tagger: &Tagger, data: &Dataset) -> Result<Vec<usize>> {
    let labels = data.labels.as_ref().context("a tagger scores given labels: name their column with --label")?;
    let number = |name: &String| {
        tagger.labels().iter().position(|known| known == name).unwrap_or_else(|| {
            note(format!("warning: the model has no label {name:?}, so sequences with it have no probability"));
            usize::MAX
        })
    };
    let numbers: Vec<usize> = labels.names.iter().map(number).collect();
    Ok(labels.rows.iter().map(|&label| numbers[label]).collect())
}
