//! Choosing how flexible a tagger of numbers may be, from its training data alone.
//!
//! Neighbouring rows of a recording are nearly copies of each other and sensors drift, so a flexible model can fit the
//! past perfectly and fail tomorrow. Whole stretches are therefore held out, never single rows.

use rayon::prelude::*;

use super::{Recipe, TaggerTraining};
use crate::model::{Invalid, Workspace};

const FOLDS: usize = 3;
/// The data is cut into slices, of which at most so many, evenly spread, are used.
const SLICE_ROWS: usize = 64;
const MOST_SLICES: usize = 256;
/// The cautious penalty is 1 for each so many rows.
const ROWS_PER_PENALTY: f64 = 100.0;
/// A more flexible candidate must make no more than this part of the errors.
const CLEARLY_FEWER: f64 = 0.8;
const TRIAL_ITERATIONS: usize = 100;

impl TaggerTraining<'_> {
    /// For numeric features, this training with or without squares and, if `choose_l2`, with the usual penalty or a
    /// heavier one: whichever labels held-out rows best, and the simpler where there is little between them.
    pub fn validated(self, columns: &[String], names: &[String], choose_l2: bool) -> Result<Self, Invalid> {
        let Recipe::Numeric { neighbours, .. } = self.recipe else { return Ok(self) };
        let cautious =
            Some((self.labels.len() as f64 / ROWS_PER_PENALTY).round()).filter(|&l2| choose_l2 && l2 > self.l2);
        let mut best: Option<(usize, Self)> = None;
        for squares in [false, true] {
            for l2 in cautious.into_iter().chain([self.l2]) {
                let candidate = Self { recipe: Recipe::Numeric { neighbours, squares }, l2, ..self.clone() };
                let folds = (0..FOLDS).into_par_iter().map(|fold| candidate.errors(fold, columns, names));
                let errors = folds.sum::<Result<usize, _>>()?;
                if best.as_ref().is_none_or(|(least, _)| (errors as f64) < CLEARLY_FEWER * *least as f64) {
                    best = Some((errors, candidate));
                }
            }
        }
        Ok(best.map_or(self, |(_, training)| training))
    }

    /// The wrong labels in one stretch of the data, after training on the rest.
    fn errors(&self, fold: usize, columns: &[String], names: &[String]) -> Result<usize, Invalid> {
        let slice_rows = SLICE_ROWS.min(self.labels.len().div_ceil(FOLDS));
        let slices = self
            .labelled(columns.len())
            .flat_map(|(rows, labels)| rows.chunks(slice_rows * columns.len()).zip(labels.chunks(slice_rows)));
        let mut slices: Vec<_> = slices.step_by(self.labels.len().div_ceil(SLICE_ROWS * MOST_SLICES)).collect();
        let held_out: Vec<_> = slices.drain(fold * slices.len() / FOLDS..(fold + 1) * slices.len() / FOLDS).collect();
        if slices.is_empty() {
            return Ok(0);
        }
        let (sequences, labels): (Vec<_>, Vec<_>) = slices.into_iter().unzip();
        let labels = labels.concat();
        let share = labels.len() as f64 / self.labels.len() as f64;
        let (l1, l2, iterations) = (self.l1 * share, self.l2 * share, TRIAL_ITERATIONS);
        let trial = TaggerTraining { sequences: &sequences, labels: &labels, l1, l2, iterations, ..self.clone() };
        let (tagger, mut workspace) = (trial.fit(columns.to_vec(), names.to_vec(), |_| ())?.0, Workspace::default());
        let wrong = |&(rows, truth): &(&[f64], &[usize])| {
            tagger.viterbi(rows, &mut workspace).iter().zip(truth).filter(|(found, truth)| found != truth).count()
        };
        Ok(held_out.iter().map(wrong).sum())
    }
}
