//! The commands that train and apply model files.

mod apply;
mod classify;
mod dataset;
mod decode;
mod destination;
mod fit_chain;
mod fit_classifier;
mod fit_hmm;
mod fit_tagger;
mod forecast;
mod numbers;
mod print;
mod recordings;
mod sample;
mod score;
mod show;

use regimed_models::model::Method;

#[derive(clap::Subcommand)]
pub enum ModelCommand {
    /// Train a model and write it to a file
    #[command(subcommand)]
    Fit(FitCommand),
    /// Print the log-likelihood of each sequence; for a tagger, that of its labels
    Score(score::Args),
    /// Print the likeliest state of each row, and how sure it is
    Decode(decode::Args),
    /// Print the label of each recording or sequence
    Classify(classify::Args),
    /// Print the states and values that a model expects after the data
    Forecast(forecast::Args),
    /// Make up data from a model
    Sample(sample::Args),
    /// Describe a model in words
    Show(show::Args),
}

#[derive(clap::Subcommand)]
pub enum FitCommand {
    /// A hidden Markov model: by Baum-Welch, or by counting where the rows have labels
    Hmm(fit_hmm::Args),
    /// One HMM for each label, to classify gestures, words and other whole sequences
    Classifier(fit_classifier::Args),
    /// A plain Markov chain over one column of symbols
    #[command(alias = "markov", mut_arg("label", |arg| arg.hide(true)))]
    MarkovChain(fit_chain::ChainArgs),
    /// A conditional random field: the most accurate tagger
    Crf(fit_tagger::Args),
    /// A maximum-entropy Markov model, which judges each label given the last
    Memm(fit_tagger::Args),
    /// Maximum entropy (logistic regression), which labels each row alone
    Maxent(fit_tagger::Args),
    /// Naive Bayes, the baseline
    NaiveBayes(fit_tagger::FeatureArgs),
}

pub fn run(command: ModelCommand) -> anyhow::Result<()> {
    match command {
        ModelCommand::Fit(FitCommand::Hmm(args)) => fit_hmm::run(&args),
        ModelCommand::Fit(FitCommand::Classifier(args)) => fit_classifier::run(&args),
        ModelCommand::Fit(FitCommand::MarkovChain(args)) => fit_chain::run(&args),
        ModelCommand::Fit(FitCommand::Crf(args)) => fit_tagger::run(Method::Crf, &args.features, Some(&args.search)),
        ModelCommand::Fit(FitCommand::Memm(args)) => fit_tagger::run(Method::Memm, &args.features, Some(&args.search)),
        ModelCommand::Fit(FitCommand::Maxent(args)) => {
            fit_tagger::run(Method::Maxent, &args.features, Some(&args.search))
        }
        ModelCommand::Fit(FitCommand::NaiveBayes(args)) => fit_tagger::run(Method::NaiveBayes, &args, None),
        ModelCommand::Score(args) => score::run(&args),
        ModelCommand::Decode(args) => decode::run(&args),
        ModelCommand::Classify(args) => classify::run(&args),
        ModelCommand::Forecast(args) => forecast::run(&args),
        ModelCommand::Sample(args) => sample::run(&args),
        ModelCommand::Show(args) => show::run(&args),
    }
}
