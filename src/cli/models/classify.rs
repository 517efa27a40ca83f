//! `classify`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::apply::ModelArgs;
use super::dataset::{DataArgs, natural_order};
use super::print::{SequenceName, output, write_json};
use super::recordings::{Recording, Recordings};
use crate::cli::table::table;
use crate::model_file::read_model;
use regimed_data::Verdict;
use regimed_models::model::classifier::Classifier;
use regimed_models::model::{Model, Workspace};

const NO_LABEL: &str = "(none)";
const DATA: &str = "A WAV file, a table of sequences, or a folder of either, whose subfolders name the true labels";

#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.index(1).help("A model file from `fit classifier`")))]
#[command(mut_arg("data", |arg| arg.index(2).help(DATA)))]
#[command(mut_arg("label", |arg| arg.help("The column that holds each sequence's true class [default: label]")))]
#[command(mut_arg("columns", |arg| arg.help("The columns to observe, in the model's order [default: the model's]")))]
#[command(mut_arg("format", |arg| arg.hide(true)))]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// More files or folders
    #[arg(index = 3)]
    more: Vec<PathBuf>,
}

#[derive(Serialize)]
struct ClassLine<'a> {
    sequence: SequenceName<'a>,
    label: Option<&'a str>,
    probability: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<&'a str>,
    #[serde(serialize_with = "by_label")]
    log_likelihoods: &'a [(&'a str, f64)],
}

fn by_label<S: Serializer>(scores: &[(&str, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(scores.iter().copied())
}

pub fn run(Args { model: args, more }: &Args) -> Result<()> {
    let model = read_model(&args.model)?;
    let Model::Classifier(classifier) = &model else {
        let path = args.model.display();
        bail!("{path} is not a classifier: use `decode` or `score`, or train one with `fit classifier`");
    };
    let mut recordings = Vec::new();
    for (number, path) in [&args.data.data].into_iter().chain(more).enumerate() {
        let data = DataArgs { data: path.clone(), is_quiet: number > 0, ..args.data.clone() };
        recordings.extend(Recordings::to_classify(&data, &model, classifier.features().rate())?.all);
    }
    let classify = |workspace: &mut Workspace, recording: &Recording| classifier.classify(&recording.rows, workspace);
    let verdicts: Vec<Verdict> = recordings.par_iter().map_init(Workspace::default, classify).collect();

    let mut out = output();
    let mut rows = vec![["sequence", "label", "probability", ""].map(String::from).to_vec()];
    for (recording, &Verdict { label, probability, ref log_likelihoods }) in recordings.iter().zip(&verdicts) {
        let (sequence, expected) = (SequenceName(&recording.name), recording.label.as_deref());
        if args.json {
            write_json(&mut out, &ClassLine { sequence, label, probability, expected, log_likelihoods })?;
        } else {
            let remark = expected.filter(|_| expected != label).map(|expected| format!("expected {expected}"));
            let probability = label.map(|_| format!("{probability:.4}")).unwrap_or_default();
            let label = label.unwrap_or(NO_LABEL).into();
            rows.push(vec![recording.name.clone(), label, probability, remark.unwrap_or_default()]);
        }
    }
    if !args.json {
        table(&rows, 2..3, &mut out)?;
    }
    out.flush()?;
    Ok(report_accuracy(classifier, &recordings, &verdicts)?)
}

/// The confusion table and the accuracy. A recording whose label the model lacks is right if it gets none.
fn report_accuracy(classifier: &Classifier, recordings: &[Recording], verdicts: &[Verdict]) -> io::Result<()> {
    let answers: Vec<Option<&str>> =
        classifier.classes().iter().map(|class| Some(&*class.label)).chain([None]).collect();
    let place = |label: Option<&str>| answers.iter().position(|&answer| answer == label).unwrap_or(answers.len() - 1);
    let mut counts = BTreeMap::<&str, Vec<usize>>::new();
    for (recording, verdict) in recordings.iter().zip(verdicts) {
        if let Some(label) = &recording.label {
            counts.entry(label).or_insert_with(|| vec![0; answers.len()])[place(verdict.label)] += 1;
        }
    }
    if counts.is_empty() {
        return Ok(());
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by(|a, b| natural_order(a.0, b.0));

    let headings = ["true \\ given"].into_iter().chain(answers.iter().map(|answer| answer.unwrap_or(NO_LABEL)));
    let mut rows = vec![headings.map(String::from).collect::<Vec<_>>()];
    // Right and all, among the model's labels and among others.
    let mut tallies = [(0, 0); 2];
    for (label, counts) in &counts {
        let cells = counts.iter().map(|&count| if count == 0 { ".".into() } else { count.to_string() });
        rows.push([label.to_string()].into_iter().chain(cells).collect());
        let (right, all) = &mut tallies[usize::from(!answers.contains(&Some(label)))];
        (*right, *all) = (*right + counts[place(Some(label))], *all + counts.iter().sum::<usize>());
    }
    let mut err = io::BufWriter::new(io::stderr());
    table(&rows, 1..usize::MAX, &mut err)?;
    if let (right, all @ 1..) = tallies[0] {
        writeln!(err, "accuracy {:.2}% ({right} of {all} sequences)", 100.0 * right as f64 / all as f64)?;
    }
    if let (rejected, all @ 1..) = tallies[1] {
        writeln!(err, "{rejected} of {all} sequences of classes that the model lacks got no label")?;
    }
    err.flush()
}
