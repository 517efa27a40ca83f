//! `fit crf`, `fit memm`, `fit maxent` and `fit naive-bayes`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::dataset::{DataArgs, Dataset, Want};
use super::destination::Destination;
use super::numbers::non_negative;
use super::print::note;
use regimed_data::counted;
use regimed_models::model::{Method, Model, Recipe, TaggerTraining, Template};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub features: FeatureArgs,
    #[command(flatten)]
    pub search: SearchArgs,
}

#[derive(clap::Args)]
pub struct FeatureArgs {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    output: Destination,
    /// CRF++ feature templates, which read the columns as symbols [default for symbols: those around each token]
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// Drop the template features that occur less often than this
    #[arg(short = 'f', long, value_name = "N", default_value_t = 1)]
    min_count: u32,
}

#[derive(clap::Args)]
pub struct SearchArgs {
    /// For numeric columns, also look at this many rows on each side
    #[arg(long, value_name = "ROWS", default_value_t = 1, conflicts_with = "template")]
    neighbours: usize,
    /// The penalty on half the sum of the squared weights: 1 over the -c of CRF++ [default: 1; chosen for numbers]
    #[arg(long, value_name = "PENALTY", value_parser = non_negative)]
    l2: Option<f64>,
    /// The penalty on the sum of the weights' sizes, which makes the model smaller
    #[arg(long, value_name = "PENALTY", value_parser = non_negative, default_value_t = 0.0)]
    l1: f64,
    /// The most iterations of L-BFGS
    #[arg(long, value_name = "N", default_value_t = TaggerTraining::ITERATIONS)]
    iterations: usize,
}

pub fn run(method: Method, args: &FeatureArgs, search: Option<&SearchArgs>) -> Result<()> {
    args.template.iter().chain([&args.data.data]).try_for_each(|input| args.output.check(input))?;
    let read =
        |path: &Path| read_templates(path).with_context(|| format!("cannot read the templates in {}", path.display()));
    let templates = args.template.as_deref().map(read).transpose()?;
    let data = Dataset::read(&args.data, if templates.is_some() { Want::Symbols } else { Want::Either })?;
    let Some(labels) = &data.labels else {
        bail!("a tagger needs labels: name their column with --label, or put them last in CoNLL text (--format conll)");
    };
    note(labels.describe());
    let recipe = if data.has_symbols {
        let templates = templates.unwrap_or_else(|| Template::usual(data.columns.len()));
        Recipe::Templates { templates, least: args.min_count }
    } else {
        Recipe::Numeric { neighbours: search.map_or(0, |search| search.neighbours), squares: false }
    };
    let sequences = data.sequences();
    let mut training = TaggerTraining::new(method, recipe, &sequences, &labels.rows);
    if let Some(&SearchArgs { l1, l2, iterations, .. }) = search {
        training = TaggerTraining { l1, l2: l2.unwrap_or(training.l2), iterations, ..training };
        training = training.validated(&data.columns, &labels.names, l2.is_none())?;
    }

    if let (Some(_), Recipe::Numeric { squares, .. }) = (search, &training.recipe) {
        note(format!("validation chose {}squares and --l2 {}", if *squares { "" } else { "no " }, training.l2));
    }

    let style = ProgressStyle::with_template("{spinner} iteration {pos}, {msg}, {elapsed}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let mut last_loss = None;
    let (tagger, converged) = training.fit(data.columns.clone(), labels.names.clone(), |loss| {
        last_loss = Some(loss);
        bar.set_message(format!("loss {loss:.2}"));
        bar.inc(1);
    })?;
    bar.finish_and_clear();

    let ending = if converged { "converged" } else { "still improving" };
    let how =
        last_loss.map(|loss| format!(", {ending} after {}; loss {loss:.4}", counted(bar.position(), "iteration")));
    let (weights, names) = (counted(tagger.parameters() as u64, "weight"), counted(labels.names.len() as u64, "label"));
    args.output.write(Model::Tagger(tagger.trained_on(labels.column.clone())))?;
    eprintln!("{weights} for {names} from {}{}", data.size(), how.unwrap_or_default());
    Ok(())
}

fn read_templates(path: &Path) -> Result<Vec<Template>> {
    Ok(Template::parse_all(&encoding_rs::UTF_8.decode(&fs::read(path)?).0)?)
}
