//! `fit hmm` and `fit markov-chain`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::dataset::{DataArgs, Dataset, Labels, Want, natural_order};
use super::{apply, non_negative};
use crate::cli::output::ensure_spares;
use crate::model::{
    AnyEmission, Categorical, Covariance, Ending, Fit, Gaussians, Hmm, Invalid, Model, Prior, Training, Workspace,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chain: ChainArgs,
    /// The number of hidden states [default: the one with the best BIC, up to 16]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=1024), conflicts_with = "label")]
    states: Option<u16>,
    /// What a state emits [default: gaussian, or categorical where there are only symbols]
    #[arg(long, value_enum)]
    emission: Option<EmissionKind>,
    /// The number of Gaussians in each state of a mixture [default: the one with the best BIC, from 2 to 6]
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u8).range(1..=64))]
    components: Option<u8>,
    /// Whether the columns of a Gaussian state are correlated [default: diag]
    #[arg(long, value_enum)]
    covariance: Option<Covariance>,
    /// Start Baum-Welch from this model, whose zeros stay zero
    #[arg(long, value_name = "MODEL", conflicts_with = "label")]
    init: Option<PathBuf>,
    /// The most iterations of Baum-Welch
    #[arg(long, value_name = "N", default_value_t = 200)]
    iterations: usize,
    /// Chooses among the random first guesses
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(clap::Args)]
pub struct ChainArgs {
    #[command(flatten)]
    data: DataArgs,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// On how many states the next one depends [default: 1]
    #[arg(long, value_name = "N")]
    order: Option<u32>,
    /// The Dirichlet prior on transitions
    #[arg(long, value_enum, default_value = "symmetric")]
    prior: PriorKind,
    /// The imagined count added to each transition and symbol [default: 0.01, or learned by a hierarchical prior]
    #[arg(long, value_name = "COUNT", value_parser = non_negative)]
    concentration: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum EmissionKind {
    /// Numbers around a mean
    Gaussian,
    /// Numbers around several means
    Mixture,
    /// One symbol a row
    Categorical,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PriorKind {
    /// Every next state is equally expected
    Symmetric,
    /// The rows share a learned base distribution, which helps where counts are few
    Hierarchical,
}

pub fn run(args: &Args) -> Result<()> {
    let is_mixture = args.emission.map_or(args.components.is_some(), |kind| kind == EmissionKind::Mixture);
    ensure!(is_mixture || args.components.is_none(), "--components needs --emission mixture");
    let components = args.components.map(usize::from);
    let init = args.init.as_deref().map(Model::read).transpose()?;
    let want = match (&init, args.emission) {
        (Some(model), _) => Want::Like(model),
        (_, Some(EmissionKind::Categorical)) => Want::Symbols,
        (_, None) if args.covariance.is_none() && args.components.is_none() => Want::Either,
        _ => Want::Numbers,
    };
    let data = args.chain.read(want)?;
    let sequences = data.sequences();
    let mut training =
        Training { iterations: args.iterations, seed: args.seed, ..args.chain.training(&data, &sequences) };
    let prior = training.prior.clone();
    let blank = |states: usize| args.blank(states, &data, &sequences, &prior);

    let counts = args.chain.data.label.is_some() || (data.conll.is_some() && args.states.is_none() && init.is_none());
    if let Some(labels) = data.labels.as_ref().filter(|_| counts) {
        eprintln!("{}", labels.describe());
        let blank = blank(labels.names.len())?.named(labels.names.clone())?.trained_on(labels.column.clone());
        let mut hmm = args.chain.count(&mut training, blank, &labels.rows);
        if is_mixture {
            hmm = training.count_mixtures(&hmm, &labels.rows, components)?;
        }
        return args.chain.write(hmm, &data, "by counting");
    }
    if let Some(Labels { column: Some(column), .. }) = &data.labels {
        eprintln!("not using `{column}`; add --label {column} to learn the states from it");
    }
    let mut fit = match (init, args.states) {
        (Some(model), _) => {
            apply::check_symbols(&model, &data)?;
            training.refine(args.check_init(model)?)?
        }
        (None, Some(states)) if usize::from(states) > data.rows() => {
            bail!("{} row(s) are too few for {states} states", data.rows());
        }
        (None, states) if is_mixture => training.search_mixtures(blank, states.map(usize::from), components)?,
        (None, Some(states)) => training.search(&blank(states.into())?)?,
        (None, None) => training.choose_states(blank)?,
    };
    if args.chain.prior == PriorKind::Hierarchical {
        training.learn_prior(&mut fit.hmm, None, args.chain.concentration);
        fit = training.refine(fit.hmm)?;
    }
    let Fit { hmm, progress } = fit;
    let ending = match progress.ending {
        Ending::Converged => "converged",
        Ending::OutOfIterations => "still improving",
        Ending::Fell | Ending::Impossible => "stopped by rounding errors",
    };
    args.chain.write(hmm, &data, &format!("{ending} after {} iteration(s)", progress.iterations))
}

pub fn run_chain(args: &ChainArgs) -> Result<()> {
    ensure!(args.data.label.is_none(), "a Markov chain has no labels; choose its column with --columns");
    let mut data = args.read(Want::Symbols)?;
    Hmm::check_size(data.vocabulary.len(), args.order.unwrap_or(1))?;
    data.vocabulary.sort_by(|a, b| natural_order(a, b));
    let symbols = Categorical::revealing(data.vocabulary.clone())?;
    // A row without a symbol ends a run of known states.
    let runs: Vec<&[f64]> = data
        .sequences()
        .iter()
        .flat_map(|rows| rows.split(|value| value.is_nan()))
        .filter(|run| !run.is_empty())
        .collect();
    let states: Vec<usize> =
        runs.iter().flat_map(|run| run.iter().filter_map(|&value| symbols.position(value))).collect();
    let blank = Hmm::uniform(data.columns.clone(), args.order.unwrap_or(1), AnyEmission::Categorical(symbols))?;
    let hmm = args.count(&mut args.training(&data, &runs), blank.named(data.vocabulary.clone())?, &states);
    args.write(hmm, &data, "by counting")
}

impl Args {
    fn blank(&self, states: usize, data: &Dataset, sequences: &[&[f64]], prior: &Prior) -> Result<Hmm, Invalid> {
        let order = self.chain.order.unwrap_or(1);
        Hmm::check_size(states, order)?;
        let emission = if data.has_symbols {
            AnyEmission::Categorical(Categorical::blank(states, data.vocabulary.clone())?)
        } else {
            AnyEmission::Gaussian(Gaussians::blank(states, self.covariance.unwrap_or_default(), sequences, prior))
        };
        Hmm::uniform(data.columns.clone(), order, emission)
    }

    /// The initial model, unless a flag contradicts it.
    fn check_init(&self, model: Model) -> Result<Hmm> {
        let Model::Hmm(hmm) = model else { bail!("--init needs an HMM") };
        let shape = hmm.emission().gaussians().map(Gaussians::shape);
        let (kind, components) = match hmm.emission() {
            AnyEmission::Gaussian(_) => (EmissionKind::Gaussian, 1),
            AnyEmission::Mixture(mixtures) => (EmissionKind::Mixture, mixtures.weights(0).len()),
            AnyEmission::Categorical(_) => (EmissionKind::Categorical, 1),
        };
        let contradictions = [
            ("--states", self.states.is_some_and(|states| usize::from(states) != hmm.states())),
            ("--order", self.chain.order.is_some_and(|order| order != hmm.order())),
            ("--covariance", self.covariance.zip(shape).is_some_and(|(asked, has)| asked != has)),
            ("--emission", self.emission.is_some_and(|asked| asked != kind)),
            ("--components", self.components.is_some_and(|asked| usize::from(asked) != components)),
        ];
        if let Some((flag, _)) = contradictions.iter().find(|(_, contradicts)| *contradicts) {
            bail!("{flag} differs from what the model given to --init has");
        }
        Ok(hmm)
    }
}

impl ChainArgs {
    fn read(&self, want: Want) -> Result<Dataset> {
        ensure_spares(&self.output, &self.data.data)?;
        let mut data = Dataset::read(&self.data, want)?;
        if data.conll.is_some() && self.data.columns.is_empty() {
            data.keep_first_column();
        }
        let (columns, is_one) = (data.columns.join(", "), data.columns.len() == 1);
        ensure!(is_one || !data.has_symbols, "a state emits one symbol a row; choose among {columns} with --columns");
        let values = data.values(&(0..data.rows()));
        for (at, column) in data.columns.iter().enumerate() {
            let is_empty = values[at..].iter().step_by(data.columns.len()).all(|value| value.is_nan());
            ensure!(!is_empty, "the column `{column}` has no values; choose the others with --columns");
        }
        Ok(data)
    }

    fn training<'a>(&self, data: &Dataset, sequences: &'a [&'a [f64]]) -> Training<'a> {
        let prior = Prior::new(self.concentration.unwrap_or(Prior::CONCENTRATION), data.columns.len(), sequences);
        Training { sequences, prior, iterations: 1, seed: 0 }
    }

    fn count(&self, training: &mut Training, mut blank: Hmm, labels: &[usize]) -> Hmm {
        if self.prior == PriorKind::Hierarchical {
            training.learn_prior(&mut blank, Some(labels), self.concentration);
        }
        training.count(blank, labels)
    }

    fn write(&self, hmm: Hmm, data: &Dataset, how: &str) -> Result<()> {
        let mut workspace = Workspace::default();
        let total: f64 = data.sequences().iter().map(|rows| hmm.log_likelihood(rows, &mut workspace)).sum();
        let (states, rows, sequences) = (hmm.states(), data.rows(), data.parts.len());
        Model::Hmm(hmm).write(&self.output)?;
        eprintln!("{states} state(s) from {rows} row(s) in {sequences} sequence(s), {how}; log-likelihood {total:.4}");
        Ok(())
    }
}
