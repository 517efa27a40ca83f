//! `fit hmm`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::dataset::{Dataset, Labels, Want};
use super::print::note;
use super::{apply, fit_chain};
use crate::cli::choices;
use crate::model_file::read_model;
use regimed_data::counted;
use regimed_models::model::{
    AnyEmission, Categorical, Covariance, FittedHmm, Gaussians, Hmm, Invalid, Model, Prior, StopReason, Training,
};

const EXAMPLES: &str = "\
Examples:
  regimed fit hmm latency.csv -o model.json
  regimed fit hmm hosts.csv --key host --states 3 --covariance full -o model.json
  regimed fit hmm labelled.csv --label state -o model.json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    chain: fit_chain::ChainArgs,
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
    #[arg(long, value_parser = choices::covariance())]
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum EmissionKind {
    /// Numbers around a mean
    Gaussian,
    /// Numbers around several means
    Mixture,
    /// One symbol a row
    Categorical,
}

pub fn run(args: &Args) -> Result<()> {
    let is_mixture = args.emission.map_or(args.components.is_some(), |kind| kind == EmissionKind::Mixture);
    ensure!(is_mixture || args.components.is_none(), "--components needs --emission mixture");
    let components = args.components.map(usize::from);
    let init = args.init.as_deref().map(read_model).transpose()?;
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
        note(labels.describe());
        let blank = blank(labels.names.len())?.named(labels.names.clone())?.trained_on(labels.column.clone());
        let mut hmm = args.chain.count(&mut training, blank, &labels.rows);
        if is_mixture {
            hmm = training.count_mixtures(&hmm, &labels.rows, components)?;
        }
        return args.chain.write(hmm, &data, "by counting");
    }
    if let Some(Labels { column: Some(column), .. }) = &data.labels {
        note(format!("not using `{column}`; add --label {column} to learn the states from it"));
    }
    let mut fit = match (init, args.states) {
        (Some(model), _) => {
            apply::check_symbols(&model, &data)?;
            training.refine(args.check_init(model)?)?
        }
        (None, Some(states)) if usize::from(states) > data.rows() => {
            bail!("the data has {}: too few for {states} states", counted(data.rows() as u64, "row"));
        }
        (None, states) if is_mixture => training.search_mixtures(blank, states.map(usize::from), components)?,
        (None, Some(states)) => training.search(&blank(states.into())?)?,
        (None, None) => training.choose_states(blank)?,
    };
    if args.chain.learn_prior(&mut training, &mut fit.hmm, None) {
        fit = training.refine(fit.hmm)?;
    }
    let FittedHmm { hmm, convergence } = fit;
    let ending = match convergence.stop_reason {
        StopReason::Converged => "converged",
        StopReason::OutOfIterations => "still improving",
        StopReason::Fell | StopReason::Impossible => "stopped by rounding errors",
    };
    args.chain.write(hmm, &data, &format!("{ending} after {}", counted(convergence.iterations as u64, "iteration")))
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
