//! From labelled sequences to a tagger.

use rayon::prelude::*;

use super::features::{Features, check_columns};
use super::likelihood::{Example, Likelihood};
use super::{Method, Tagger, Template};
use crate::chain::Transitions;
use crate::chain::simd::{Lanes, flat_mut};
use crate::model::Invalid;
use crate::model::invalid::require;
use crate::model::lbfgs::Lbfgs;
use crate::model::linear::Activations;

pub const MOST_LABELS: usize = 1024;
/// Training keeps about twenty numbers for each weight: 8 GB at this limit.
pub const MOST_WEIGHTS: usize = 50_000_000;

/// Most rare features occur where the label is clear anyway, and end with no weight above this. They are dropped.
const NEGLIGIBLE: f64 = 0.02;

/// Which features to make.
#[derive(Clone, Debug)]
pub enum Recipe {
    /// Combinations of symbols.
    Templates {
        /// What to combine.
        templates: Vec<Template>,
        /// Features that occur less often are dropped.
        least: u32,
    },
    /// Each column's value.
    Numeric {
        /// And its values in so many rows on each side.
        neighbours: usize,
        /// And its square, which tells spreads apart but misleads outside the range of the training data.
        squares: bool,
    },
}

/// Labelled data, with how to learn a tagger from it.
///
/// ```
/// use regimed_models::model::{Method, Recipe, TaggerTraining, Workspace};
///
/// let (light, occupied) = ([0.0, 5.0, 410.0, 395.0, 420.0, 3.0], [0, 0, 1, 1, 1, 0]);
/// let sequences = [&light[..]];
/// let recipe = Recipe::Numeric { neighbours: 0, squares: false };
/// let training = TaggerTraining::new(Method::Crf, recipe, &sequences, &occupied);
/// let (crf, _converged) = training.fit(vec!["light".into()], vec!["empty".into(), "busy".into()], |_loss| ())?;
/// assert_eq!(crf.viterbi(&[2.0, 1.0, 400.0, 405.0], &mut Workspace::default()), [0, 0, 1, 1]);
/// # Ok::<(), regimed_models::model::Invalid>(())
/// ```
#[derive(Clone, Debug)]
pub struct TaggerTraining<'a> {
    /// The kind of tagger.
    pub method: Method,
    /// Its features.
    pub recipe: Recipe,
    /// The sequences, none of them empty.
    pub sequences: &'a [&'a [f64]],
    /// The label of each row of one sequence after another.
    pub labels: &'a [usize],
    /// The penalty on the sum of the weights' sizes, which sets many to zero.
    pub l1: f64,
    /// The penalty on half the sum of their squares.
    pub l2: f64,
    /// The most iterations of L-BFGS.
    pub iterations: usize,
}

impl<'a> TaggerTraining<'a> {
    /// The usual [`TaggerTraining::l2`].
    pub const L2: f64 = 1.0;
    /// The usual [`TaggerTraining::iterations`].
    pub const ITERATIONS: usize = 500;

    /// Training with the usual penalties.
    pub fn new(method: Method, recipe: Recipe, sequences: &'a [&'a [f64]], labels: &'a [usize]) -> Self {
        Self { method, recipe, sequences, labels, l1: 0.0, l2: Self::L2, iterations: Self::ITERATIONS }
    }

    /// Trains a tagger on these `columns` with these `names` for the labels, and tells whether it converged. `report`
    /// is told the loss after each iteration.
    pub fn fit(
        &self,
        columns: Vec<String>,
        names: Vec<String>,
        report: impl FnMut(f64),
    ) -> Result<(Tagger, bool), Invalid> {
        let mut tagger = self.blank(columns, names)?;
        let mut converged = true;
        if self.method == Method::NaiveBayes {
            self.naive_bayes(&mut tagger)?;
        } else {
            let examples = self.examples(&tagger);
            let scales = &Self::scales(&tagger, &examples);
            let lbfgs = Lbfgs { l1: self.l1, l2: self.l2, iterations: self.iterations, scales };
            converged = lbfgs.minimise(&mut Likelihood::new(&mut tagger, &examples), report);
        }
        tagger.compact(NEGLIGIBLE / self.l2.max(1.0));
        tagger.refresh_shared();
        Ok((tagger, converged))
    }

    pub(super) fn blank(&self, columns: Vec<String>, labels: Vec<String>) -> Result<Tagger, Invalid> {
        let (states, width) = (labels.len(), columns.len());
        require!(states <= MOST_LABELS, "the data has {states} different labels, and the limit is {MOST_LABELS}");
        let (features, layout) = match self.recipe.clone() {
            Recipe::Templates { mut templates, least } => {
                check_columns(&templates, width)?;
                templates.retain(|template| matches!(self.method, Method::Crf | Method::Memm) || !template.is_bigram());
                Features::from_templates(templates, least, width, self.sequences, self.labels, states)
            }
            Recipe::Numeric { .. } if self.method == Method::NaiveBayes => {
                Features::numeric(0, true, width, self.sequences, states)
            }
            Recipe::Numeric { neighbours, squares } => {
                Features::numeric(neighbours, squares, width, self.sequences, states)
            }
        };
        features.check(width, &layout)?;
        let size = layout.sparse().end;
        require!(
            size <= MOST_WEIGHTS,
            "the features need {size} weights, and the limit is {MOST_WEIGHTS}: drop the rare ones"
        );
        let (weights, shared) = (layout.zeros(), Transitions::default());
        Ok(Tagger { method: self.method, columns, labels, label: None, features, layout, weights, shared })
    }

    /// Each sequence with its labels.
    pub(super) fn labelled(&self, columns: usize) -> impl Iterator<Item = (&'a [f64], &'a [usize])> {
        let mut left = self.labels;
        self.sequences
            .iter()
            .map(move |&rows| (rows, left.split_off(..rows.len() / columns).expect("each row has a label")))
    }

    pub(super) fn examples(&self, tagger: &Tagger) -> Vec<Example<'a>> {
        let columns = tagger.columns.len();
        let labelled: Vec<_> = self.labelled(columns).collect();
        let example = |(rows, labels): (&[f64], &'a [usize])| {
            let mut active = Activations::default();
            tagger.features.activate(&tagger.layout, rows, columns, 0..labels.len(), &mut active);
            active.shrink_to_fit();
            Example { active, labels }
        };
        labelled.into_par_iter().map(example).collect()
    }

    /// The loss curves more sharply along a weight the more often its symbols meet its label. Telling L-BFGS so saves
    /// iterations. Numbers are standardised, and need no such help.
    fn scales(tagger: &Tagger, examples: &[Example]) -> Vec<Lanes> {
        let mut counts = tagger.layout.zeros();
        if tagger.templates().is_some() {
            examples.iter().for_each(|example| example.count(tagger, &mut counts));
        }
        flat_mut(&mut counts).iter_mut().for_each(|count| *count = (1.0 + *count / 10.0).sqrt().recip());
        counts
    }
}
