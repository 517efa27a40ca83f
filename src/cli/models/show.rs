//! `show`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::print::{cells, output, shortlist, state_name, write_json};
use crate::cli::table::table;
use crate::model_file::read_model;
use regimed_data::{counted, plus_minus};
use regimed_models::features::FeatureSpec;
use regimed_models::features::sound::{FRAMES_A_SECOND, PAUSE};
use regimed_models::model::classifier::Classifier;
use regimed_models::model::{AnyEmission, Covariance, Gaussians, Hmm, Method, Model, Tagger};

/// Weaker correlations are not worth a line.
const NOTABLE_CORRELATION: f64 = 0.5;

#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// Print the model as one line of JSON, with an HMM's stationary distribution
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let (model, mut out) = (read_model(&args.model)?, output());
    match &model {
        _ if args.json => {
            let mut object: Value = serde_json::from_slice(&model.to_json())?;
            if let Model::Hmm(hmm) = &model {
                object["stationary"] = json!(hmm.stationary());
            }
            write_json(&mut out, &object)?;
        }
        Model::Hmm(hmm) => show_hmm(hmm, &mut out)?,
        Model::Tagger(tagger) => show_tagger(tagger, &mut out)?,
        Model::Classifier(classifier) => show_classifier(classifier, &mut out)?,
    }
    Ok(out.flush()?)
}

fn show_hmm(hmm: &Hmm, out: &mut impl Write) -> io::Result<()> {
    let order = if hmm.order() > 1 { format!(" of order {}", hmm.order()) } else { String::new() };
    writeln!(out, "A hidden Markov model{order} over {}, with {}.\n", hmm.columns().join(", "), shape(hmm))?;

    let headings = ["State", "Start", "Stationary", "Rows a visit"].map(String::from);
    let mut rows = vec![[&headings, hmm.columns()].concat()];
    for (state, share) in hmm.stationary().into_iter().enumerate() {
        let leaving: f64 = (0..hmm.states())
            .filter(|&next| next != state)
            .map(|next| hmm.transitions(hmm.history_of(state))[next])
            .sum();
        let stay = if leaving > 0.0 { format!("{:.1}", leaving.recip()) } else { "for ever".into() };
        let start = vec![state_name(hmm, state), format!("{:.4}", hmm.start()[state]), format!("{share:.4}"), stay];
        rows.push([start, cells(hmm, &hmm.expectation_in(state))].concat());
    }
    table(&rows, 1..4, out)?;

    let mut rows = vec![["After", "Comes"].map(String::from).to_vec()];
    for history in 0..hmm.histories() {
        let states = (0..hmm.order()).rev().map(|age| state_name(hmm, history / hmm.states().pow(age) % hmm.states()));
        rows.push(vec![
            states.collect::<Vec<_>>().join(" → "),
            shortlist(hmm.transitions(history), |next| state_name(hmm, next)),
        ]);
    }
    table(&rows, 0..0, out)?;

    match hmm.emission() {
        AnyEmission::Gaussian(gaussians) => show_correlations(hmm, gaussians, out),
        AnyEmission::Mixture(mixtures) => {
            let mut rows = vec![[&["State", "Weight"].map(String::from), hmm.columns()].concat()];
            let weights =
                (0..hmm.states()).flat_map(|state| mixtures.weights(state).iter().map(move |weight| (state, weight)));
            for (component, (state, weight)) in weights.enumerate() {
                let cell = |(column, &mean): (usize, &f64)| {
                    plus_minus(mean, mixtures.gaussians().covariance(component, column, column))
                };
                let cells = mixtures.gaussians().mean(component).iter().enumerate().map(cell);
                rows.push([state_name(hmm, state), format!("{weight:.4}")].into_iter().chain(cells).collect());
            }
            table(&rows, 1..2, out)
        }
        AnyEmission::Categorical(_) => Ok(()),
    }
}

fn show_correlations(hmm: &Hmm, gaussians: &Gaussians, out: &mut impl Write) -> io::Result<()> {
    let columns = hmm.columns();
    for state in 0..hmm.states() {
        let spread = |column| gaussians.covariance(state, column, column).sqrt();
        let pairs = gaussians.shape().pairs(columns.len()).filter(|(i, j)| i != j);
        let correlations = pairs.map(|(i, j)| (gaussians.covariance(state, i, j) / spread(i) / spread(j), i, j));
        if let Some((strongest, i, j)) = correlations.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()))
            && strongest.abs() >= NOTABLE_CORRELATION
        {
            let (state, first, second) = (state_name(hmm, state), &columns[j], &columns[i]);
            writeln!(out, "In state {state}, the strongest correlation is {strongest:.2}, of {first} with {second}.")?;
        }
    }
    Ok(())
}

fn show_tagger(tagger: &Tagger, out: &mut impl Write) -> io::Result<()> {
    let method = match tagger.method() {
        Method::Crf => "conditional random field",
        Method::Memm => "maximum-entropy Markov model",
        Method::Maxent => "maximum-entropy model",
        Method::NaiveBayes => "naive Bayes model",
    };
    let features = tagger.templates().map_or("numeric features".into(), |all| counted(all.len() as u64, "template"));
    let (columns, weights) = (tagger.columns().join(", "), counted(tagger.parameters() as u64, "weight"));
    writeln!(out, "A {method} over {columns}, with {features} and {weights}.")?;
    writeln!(out, "Its labels are {}.", tagger.labels().join(", "))?;
    writeln!(out, "On a stream, it waits for {} before it labels one.", counted(tagger.wait() as u64, "more row"))
}

fn show_classifier(classifier: &Classifier, out: &mut impl Write) -> io::Result<()> {
    let (input, pause, longest) = match classifier.features() {
        &FeatureSpec::Mfcc { rate, longest } => {
            let seconds = |frames: usize| format!("{} s", frames as f64 / f64::from(FRAMES_A_SECOND));
            (format!("sound, analysed at {rate} Hz"), seconds(PAUSE), seconds(longest))
        }
        FeatureSpec::Rows(stillness) => {
            let rows = |count: usize| counted(count as u64, "row");
            (
                format!("sequences of {}", classifier.columns().join(", ")),
                rows(stillness.pause),
                rows(stillness.longest),
            )
        }
    };
    writeln!(out, "A classifier of {input}, with {}.\n", counted(classifier.classes().len() as u64, "label"))?;
    let classes = classifier.classes().iter().map(|class| vec![class.label.clone(), shape(&class.hmm)]);
    table(&[vec!["Label".into(), "Model".into()]].into_iter().chain(classes).collect::<Vec<_>>(), 0..0, out)?;
    writeln!(out, "In a live feed, activity ends after a pause of {pause}, and is cut after {longest}.")?;
    let rejects = if classifier.can_reject() { "gets no label" } else { "still gets the likeliest label" };
    writeln!(out, "A sequence that fits no class {rejects}.")
}

fn shape(hmm: &Hmm) -> String {
    let kind = |gaussians: &Gaussians| {
        if gaussians.shape() == Covariance::Diag { "diagonal Gaussian" } else { "full-covariance Gaussian" }
    };
    let emission = match hmm.emission() {
        AnyEmission::Gaussian(gaussians) => counted(1, kind(gaussians)),
        AnyEmission::Mixture(mixtures) => counted(mixtures.weights(0).len() as u64, kind(mixtures.gaussians())),
        AnyEmission::Categorical(categorical) => counted(categorical.symbols().len() as u64, "symbol"),
    };
    let never_returns = |state: usize| hmm.transitions(state)[..state].iter().all(|&p| p == 0.0);
    let is_ordered = hmm.states() > 1 && hmm.order() == 1 && (0..hmm.states()).all(never_returns);
    format!("{} of {emission}", counted(hmm.states() as u64, if is_ordered { "left-to-right state" } else { "state" }))
}
