//! Judges a design on examples that it was not trained on.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::{Design, Examples, Study, fit};
use crate::chain::likeliest;
use crate::model::{Invalid, Workspace};

const FOLDS: usize = 5;
/// On more values than this, designs are judged on some of the examples.
const MOST_VALUES: usize = 1 << 20;
/// A longer example is judged by evenly spread slices, which keep both the order of its phases and its texture.
const SLICES: usize = 16;
/// They are shorter where even the smallest sample would have too many values.
const SLICE_ROWS: RangeInclusive<usize> = 32..=128;
/// No more folds are run once they have trained on this many values, if enough sequences have been judged.
const VALUES_PER_DESIGN: usize = 1 << 18;
const ENOUGH_SEQUENCES: usize = 100;
/// Neighbouring rows are far from independent, so doubt is measured as if a sequence had only this many.
const INDEPENDENT_ROWS: f64 = 2.0;

/// How a design did on held-out sequences.
#[derive(Clone, Debug)]
pub struct Validation {
    pub design: Design,
    /// How many got their own label.
    pub right: usize,
    /// The belief in wrong labels, summed. It tells designs apart long before their counts of errors do.
    pub doubt: f64,
    /// The fit of each under its likeliest class, from the lowest.
    pub fits: Vec<f64>,
}

impl<'a> Study<'a> {
    /// The examples of each class on which designs are judged.
    pub(super) fn sample(&self) -> Vec<Vec<Cow<'a, [f64]>>> {
        let columns = self.columns.len();
        let affordable = MOST_VALUES / (self.classes.len() * FOLDS * SLICES * columns);
        let slice_rows = affordable.clamp(*SLICE_ROWS.start(), *SLICE_ROWS.end());
        let all = self.classes.iter().flat_map(|class| &class.sequences);
        let values: usize = all.map(|rows| rows.len().min(SLICES * slice_rows * columns)).sum();
        let sample = |class: &Examples<'a>| {
            let step = values.div_ceil(MOST_VALUES).min(class.sequences.len() / FOLDS).max(1);
            class.sequences.iter().step_by(step).map(|rows| abridged(rows, columns, slice_rows)).collect()
        };
        self.classes.iter().map(sample).collect()
    }

    /// Cross-validation on a [`Study::sample`]. A class with one example is always trained on, and never judged.
    pub(super) fn validate(&self, design: Design, classes: &[Vec<Cow<[f64]>>]) -> Result<Validation, Invalid> {
        let (mut validation, mut spent) = (Validation { design, right: 0, doubt: 0.0, fits: Vec::new() }, 0);
        for fold in 0..FOLDS {
            let (mut kept, mut held) = (vec![Vec::new(); classes.len()], Vec::new());
            for (class, sequences) in classes.iter().enumerate() {
                for (number, rows) in sequences.iter().map(|rows| &rows[..]).enumerate() {
                    if number % FOLDS == fold && sequences.len() > 1 {
                        held.push((class, rows));
                    } else {
                        kept[class].push(rows);
                        spent += rows.len();
                    }
                }
            }
            if held.is_empty() {
                break;
            }
            let (models, variances) = design.train(self, &kept, || {})?;
            let judge = |workspace: &mut Workspace, &(class, rows): &(usize, &[f64])| {
                let scores: Vec<f64> = models.iter().map(|model| model.log_likelihood(rows, workspace)).collect();
                let best = likeliest(&scores);
                let weight = INDEPENDENT_ROWS * variances.len() as f64 / rows.len() as f64;
                let odds: f64 = scores.iter().map(|score| (weight * (score - scores[class])).exp()).sum();
                (best == class, 1.0 - odds.recip(), fit(scores[best], rows, &variances))
            };
            for (is_right, doubt, fit) in held.par_iter().map_init(Workspace::default, judge).collect::<Vec<_>>() {
                validation.right += usize::from(is_right);
                validation.doubt += doubt.min(1.0);
                validation.fits.push(if fit.is_finite() { fit } else { f64::MIN });
            }
            if spent >= if validation.fits.len() >= ENOUGH_SEQUENCES { VALUES_PER_DESIGN } else { 2 * MOST_VALUES } {
                break;
            }
        }
        validation.fits.sort_by(f64::total_cmp);
        Ok(validation)
    }
}

fn abridged(rows: &[f64], columns: usize, slice_rows: usize) -> Cow<'_, [f64]> {
    let length = rows.len() / columns;
    if length <= SLICES * slice_rows {
        return rows.into();
    }
    let firsts = (0..SLICES).map(|slice| slice * (length - slice_rows) / (SLICES - 1));
    firsts.flat_map(|first| &rows[first * columns..][..slice_rows * columns]).copied().collect()
}

impl Validation {
    /// The fit that this `part` of the sequences fell short of.
    pub fn fit(&self, part: f64) -> Option<f64> {
        self.fits.get((part * self.fits.len() as f64) as usize).copied()
    }

    /// The fit below which a sequence is of no class: well beyond the worst 5% of real ones, and never so high as to
    /// turn away a sequence that its class explains nearly as well as it explains itself. A microphone hears much that
    /// is not meant for it, so sound gets less room.
    pub fn least_fit(&self, columns: usize, is_sound: bool) -> Option<f64> {
        let beyond = if is_sound { 1.0 } else { 2.0 };
        let (poor, usual) = (self.fit(0.05)?, self.fit(0.5)?);
        let lenient = -(columns as f64 / 4.0).max(4.0);
        Some((poor - beyond * (usual - poor)).min(lenient)).filter(|least| least.is_finite())
    }
}
