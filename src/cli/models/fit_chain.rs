//! `fit markov-chain`, and what `fit hmm` shares with it.

use anyhow::{Context, Result, ensure};

use super::dataset::{DataArgs, Dataset, Want, natural_order};
use super::destination::Destination;
use super::numbers::non_negative;
use regimed_data::counted;
use regimed_models::model::{AnyEmission, Categorical, Hmm, Model, Prior, Training, Workspace};

#[derive(clap::Args)]
pub struct ChainArgs {
    #[command(flatten)]
    pub data: DataArgs,
    #[command(flatten)]
    output: Destination,
    /// On how many states the next one depends [default: 1]
    #[arg(long, value_name = "N")]
    pub order: Option<u32>,
    /// The Dirichlet prior on transitions
    #[arg(long, value_enum, default_value = "symmetric")]
    prior: PriorKind,
    /// The pseudo-count added to each transition and symbol [default: 0.01, or learned by a hierarchical prior]
    #[arg(long, value_name = "COUNT", value_parser = non_negative)]
    concentration: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PriorKind {
    /// Every next state is equally expected
    Symmetric,
    /// The rows share a learned base distribution, which helps where counts are few
    Hierarchical,
}

pub fn run(args: &ChainArgs) -> Result<()> {
    ensure!(args.data.label.is_none(), "a Markov chain has no labels; choose its column with --columns");
    let mut data = args.read(Want::Symbols)?;
    let (column, symbols) = (&data.columns[0], data.vocabulary.len());
    Hmm::check_size(symbols, args.order.unwrap_or(1))
        .with_context(|| format!("cannot give a state to each of the {symbols} symbols in `{column}`"))?;
    data.vocabulary.sort_by(|a, b| natural_order(a, b));
    let symbols = Categorical::revealing(data.vocabulary.clone())?;
    // A row without a symbol ends a run of known states.
    let runs = data.sequences().into_iter().flat_map(|rows| rows.split(|value| value.is_nan()));
    let runs: Vec<&[f64]> = runs.filter(|run| !run.is_empty()).collect();
    let states: Vec<usize> =
        runs.iter().flat_map(|run| run.iter().filter_map(|&value| symbols.position(value))).collect();
    let blank = Hmm::uniform(data.columns.clone(), args.order.unwrap_or(1), AnyEmission::Categorical(symbols))?;
    let hmm = args.count(&mut args.training(&data, &runs), blank.named(data.vocabulary.clone())?, &states);
    args.write(hmm, &data, "by counting")
}

impl ChainArgs {
    pub fn read(&self, want: Want) -> Result<Dataset> {
        self.output.check(&self.data.data)?;
        let mut data = Dataset::read(&self.data, want)?;
        if data.conll.is_some() && self.data.columns.is_empty() {
            data.keep_first_column();
        }
        let (columns, is_one) = (data.columns.join(", "), data.columns.len() == 1);
        ensure!(is_one || !data.has_symbols, "a state emits one symbol a row; choose among {columns} with --columns");
        for (at, column) in data.columns.iter().enumerate() {
            let is_empty = data.column(at).all(f64::is_nan);
            ensure!(!is_empty, "the column `{column}` has no values; choose the others with --columns");
        }
        Ok(data)
    }

    pub fn training<'a>(&self, data: &Dataset, sequences: &'a [&'a [f64]]) -> Training<'a> {
        let prior = Prior::new(self.concentration.unwrap_or(Prior::CONCENTRATION), data.columns.len(), sequences);
        Training { sequences, prior, iterations: 1, seed: 0 }
    }

    /// Learns the prior on transitions if it is hierarchical, and tells whether it is.
    pub fn learn_prior(&self, training: &mut Training, hmm: &mut Hmm, labels: Option<&[usize]>) -> bool {
        let is_hierarchical = self.prior == PriorKind::Hierarchical;
        if is_hierarchical {
            training.learn_prior(hmm, labels, self.concentration);
        }
        is_hierarchical
    }

    pub fn count(&self, training: &mut Training, mut blank: Hmm, labels: &[usize]) -> Hmm {
        self.learn_prior(training, &mut blank, Some(labels));
        training.count(blank, labels)
    }

    pub fn write(&self, hmm: Hmm, data: &Dataset, how: &str) -> Result<()> {
        let mut workspace = Workspace::default();
        let total: f64 = data.sequences().iter().map(|rows| hmm.log_likelihood(rows, &mut workspace)).sum();
        let states = counted(hmm.states() as u64, "state");
        self.output.write(Model::Hmm(hmm))?;
        eprintln!("{states} from {}, {how}; log-likelihood {total:.4}", data.size());
        Ok(())
    }
}
