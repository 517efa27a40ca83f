//! What the commands that apply a model to data have in common.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use indexmap::IndexSet;

use super::dataset::{DataArgs, Dataset, Labels, Part, Want};
use super::print::note;
use crate::model_file::read_model;
use regimed_data::symbol;
use regimed_models::chain::likeliest;
use regimed_models::model::{Accuracy, AnyEmission, Model, UNKNOWN, Workspace};

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A model file, from `fit` or written by hand
    pub model: PathBuf,
    #[command(flatten)]
    pub data: DataArgs,
    /// Print one JSON object per line
    #[arg(long)]
    pub json: bool,
}

impl ModelArgs {
    pub fn read(&self) -> Result<(Model, Dataset)> {
        let model = read_model(&self.model)?;
        if let Model::Classifier(_) = model {
            bail!("{} is a classifier, which labels whole sequences: use `classify`", self.model.display());
        }
        let data = Dataset::read(&self.data, Want::Like(&model))?;
        check_symbols(&model, &data)?;
        Ok((model, data))
    }
}

/// Refuses a symbol for which a categorical model has no probability.
pub fn check_symbols(model: &Model, data: &Dataset) -> Result<()> {
    if let Model::Hmm(hmm) = model
        && let AnyEmission::Categorical(categorical) = hmm.emission()
        && let Some(text) = data.vocabulary.iter().find(|text| categorical.position(symbol(text)).is_none())
    {
        bail!("the model lists neither the symbol {text:?} nor {UNKNOWN:?}, which would stand for it");
    }
    Ok(())
}

/// The state of each row on its sequence's likeliest path.
pub fn best_paths(model: &Model, data: &Dataset, workspace: &mut Workspace) -> Result<Vec<usize>> {
    let mut states = Vec::with_capacity(data.rows());
    for part in &data.parts {
        states.extend(model.viterbi(data.values(part), workspace).with_context(|| impossible(part))?);
    }
    Ok(states)
}

pub fn impossible(part: &Part) -> String {
    format!("the model cannot produce sequence {}: every path has probability 0", part.name)
}

/// Tells how well `states`, one for each row, agree with the data's labels, if it has any.
pub fn report_accuracy(model: &Model, data: &Dataset, mut states: Vec<usize>) {
    let Some(labels) = &data.labels else { return };
    let mut names: IndexSet<&str> = labels.names.iter().map(String::as_str).collect();
    let meanings: Vec<usize> = match model.names() {
        [] => commonest_labels(labels, &states),
        own if own.iter().any(|name| names.contains(&**name)) => {
            own.iter().map(|name| names.insert_full(name).0).collect()
        }
        _ => return note("no accuracy: none of the data's labels is the name of a state"),
    };
    if model.names().is_empty() {
        let listed: Vec<&str> = meanings.iter().map(|&label| names[label]).collect();
        note(format!("taking each state for the label that it has most often: {}", listed.join(", ")));
    }
    states.iter_mut().for_each(|state| *state = meanings[*state]);
    let mut accuracy = Accuracy::new(&Vec::from_iter(names));
    data.parts.iter().for_each(|Part { rows, .. }| accuracy.add(&labels.rows[rows.clone()], &states[rows.clone()]));
    eprintln!("{accuracy}");
}

fn commonest_labels(labels: &Labels, states: &[usize]) -> Vec<usize> {
    let mut counts = vec![vec![0.0; labels.names.len()]; states.iter().max().map_or(0, |last| last + 1)];
    states.iter().zip(&labels.rows).for_each(|(&state, &label)| counts[state][label] += 1.0);
    counts.iter().map(|counts| likeliest(counts)).collect()
}
