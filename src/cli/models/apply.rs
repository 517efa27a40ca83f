//! What the commands that apply a model to data have in common.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Serialize, Serializer};

use super::dataset::{DataArgs, Dataset, Labels, Want};
use crate::data::symbol;
use crate::model::{Accuracy, AnyEmission, Model, UNKNOWN};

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
        let model = Model::read(&self.model)?;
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

pub fn output() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

pub fn write_json(out: &mut impl Write, record: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    out.write_all(b"\n")
}

/// A sequence's name, which JSON gives as a number where it is one.
#[derive(Clone, Copy)]
pub struct SequenceName<'a>(pub &'a str);

impl Serialize for SequenceName<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.parse::<u32>() {
            Ok(number) if itoa::Buffer::new().format(number) == self.0 => serializer.serialize_u32(number),
            _ => serializer.serialize_str(self.0),
        }
    }
}

/// Tells how well `states`, one for each row, agree with the data's labels, if it has any.
pub fn report_accuracy(model: &Model, data: &Dataset, states: &[usize]) {
    let Some(labels) = &data.labels else { return };
    let names = match model.names() {
        [] => commonest_labels(labels, states),
        names if names.iter().any(|name| labels.names.contains(name)) => names.iter().map(String::as_str).collect(),
        _ => return eprintln!("no accuracy: none of the data's labels is the name of a state"),
    };
    let mut accuracy = Accuracy::default();
    for (_, rows) in &data.parts {
        let truth: Vec<_> = labels.rows[rows.clone()].iter().map(|&label| labels.names[label].as_str()).collect();
        accuracy.add(&truth, &states[rows.clone()].iter().map(|&state| names[state]).collect::<Vec<_>>());
    }
    if model.names().is_empty() {
        eprintln!("taking each state for the label that it has most often: {}", names.join(", "));
    }
    eprintln!("{accuracy}");
}

fn commonest_labels<'a>(labels: &'a Labels, states: &[usize]) -> Vec<&'a str> {
    let mut counts = vec![vec![0; labels.names.len()]; states.iter().max().map_or(0, |last| last + 1)];
    states.iter().zip(&labels.rows).for_each(|(&state, &label)| counts[state][label] += 1);
    let commonest = |counts: &Vec<usize>| {
        labels.names.iter().zip(counts).max_by_key(|(_, count)| **count).map(|(name, _)| name.as_str())
    };
    counts.iter().filter_map(commonest).collect()
}
