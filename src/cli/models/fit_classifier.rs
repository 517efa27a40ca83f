//! `fit classifier`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::dataset::{DataArgs, natural_order};
use super::destination::Destination;
use super::print::note;
use super::recordings::Recordings;
use crate::cli::choices;
use regimed_data::{Sound, counted};
use regimed_models::features::sound::FRAMES_A_SECOND;
use regimed_models::model::classifier::{Constraints, Examples, Selection, Study, Topology};
use regimed_models::model::{Covariance, Model};

const EXAMPLES: &str = "\
Examples:
  regimed fit classifier words/ -o words.json          words/yes/1.wav, words/no/1.wav, ...
  regimed fit classifier gestures.csv -o wand.json     sequence,label,x,y,z

What is not given is chosen by cross-validation on the examples.";
const DATA: &str =
    "A table with `sequence` and `label` columns, or a folder with a subfolder of WAV or CSV files for each label";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("data", |arg| arg.help(DATA)))]
#[command(mut_arg("label", |arg| arg.help("The column that holds each sequence's class [default: label]")))]
#[command(mut_arg("columns", |arg| arg.help("The columns to observe [default: every numeric one]")))]
#[command(mut_arg("format", |arg| arg.hide(true)))]
pub struct Args {
    #[command(flatten)]
    output: Destination,
    /// The number of hidden states in each class
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=256))]
    states: Option<u16>,
    /// Which states can follow which
    #[arg(long, value_parser = choices::topology())]
    topology: Option<Topology>,
    /// What a state emits
    #[arg(long, value_enum)]
    emission: Option<ClassEmission>,
    /// The number of Gaussians in a mixture
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u8).range(1..=64))]
    components: Option<u8>,
    /// Whether the columns of a Gaussian are correlated
    #[arg(long, value_parser = choices::covariance())]
    covariance: Option<Covariance>,
    /// The sample rate at which sound is analysed [default: the files' lowest, up to 16000]
    #[arg(long, value_name = "HZ", value_parser = rate)]
    rate: Option<u32>,
    /// The most iterations of Baum-Welch
    #[arg(long, value_name = "N", default_value_t = Study::ITERATIONS)]
    iterations: usize,
    /// Chooses among the random first guesses
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    data: DataArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ClassEmission {
    /// One Gaussian
    Gaussian,
    /// Several Gaussians, as for several speakers
    Mixture,
}

fn rate(text: &str) -> Result<u32, String> {
    let rate = text.parse().ok().filter(|rate| Sound::RATES.contains(rate));
    let (least, most) = Sound::RATES.into_inner();
    rate.map(|rate| rate - rate % FRAMES_A_SECOND).ok_or_else(|| format!("it must be from {least} to {most}"))
}

pub fn run(args: &Args) -> Result<()> {
    let is_single = args.emission == Some(ClassEmission::Gaussian);
    ensure!(!is_single || args.components.is_none_or(|count| count == 1), "--components needs --emission mixture");
    args.output.check(&args.data.data)?;
    let recordings = Recordings::to_learn_from(&args.data, args.rate)?;
    ensure!(args.rate.is_none() || recordings.rate.is_some(), "--rate is for WAV files");
    let classes = examples(&recordings)?;
    let constraints = Constraints {
        topology: args.topology,
        states: args.states.map(usize::from),
        covariance: args.covariance,
        mixture: args.emission.map(|_| !is_single),
        components: args.components.map(usize::from),
    };
    let (rate, iterations, seed) = (recordings.rate, args.iterations, args.seed);
    let study = Study { rate, constraints, iterations, seed, ..Study::new(&recordings.columns, &classes) };

    let style = ProgressStyle::with_template("training {wide_bar} {percent}%, {elapsed}")?;
    let bar = ProgressBar::new(1000).with_style(style).with_finish(ProgressFinish::AndClear);
    let Selection { classifier, design, tried, held_out, right } =
        study.run(|done| bar.set_position((1000.0 * done) as u64))?;
    bar.finish_and_clear();

    let can_reject = classifier.can_reject();
    args.output.write(Model::Classifier(classifier))?;
    let sequences = counted(classes.iter().map(|class| class.sequences.len() as u64).sum(), "sequence");
    let at_rate = rate.map(|rate| format!(" at {rate} Hz")).unwrap_or_default();
    eprintln!("{} from {sequences}{at_rate}, each with {design}", counted(classes.len() as u64, "label"));
    if held_out > 0 {
        let best = if tried > 1 { format!(", the best of {tried} designs") } else { String::new() };
        eprintln!("cross-validation: {right} of {held_out} held-out sequences right{best}");
    }
    if !can_reject {
        note("warning: with one example of each label, the model cannot tell when a sequence fits none");
    }
    Ok(())
}

/// The recordings of each label, in the labels' natural order.
fn examples(recordings: &Recordings) -> Result<Vec<Examples<'_>>> {
    let mut by_label = BTreeMap::<&str, Vec<&[f64]>>::new();
    for recording in &recordings.all {
        let label =
            recording.label.as_deref().context("the table needs a `label` column; name another with --label")?;
        let sequences = by_label.entry(label).or_default();
        if recording.rows.iter().all(|value| value.is_nan()) {
            note(format!("warning: skipping {}, which is silent or empty", recording.name));
        } else {
            sequences.push(&recording.rows);
        }
    }
    let mut classes = Vec::new();
    for (label, sequences) in by_label {
        ensure!(!sequences.is_empty(), "the label {label:?} has no recording to learn from");
        classes.push(Examples { label, sequences });
    }
    classes.sort_by(|a, b| natural_order(a.label, b.label));
    Ok(classes)
}
