//! Judges a design on examples that it was not trained on.

use rayon::prelude::*;

use super::{Design, Study, fit, likeliest};
use crate::model::{Invalid, Workspace};

const FOLDS: usize = 5;
/// On more values than this, designs are judged on some of the examples.
const MOST_VALUES: usize = 1 << 20;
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

impl Study<'_> {
    /// Cross-validation. A class with one example is always trained on, and never judged.
    pub(super) fn validate(&self, design: Design) -> Result<Validation, Invalid> {
        let values: usize = self.classes.iter().flat_map(|class| &class.sequences).map(|rows| rows.len()).sum();
        let sample = |sequences: &[_]| values.div_ceil(MOST_VALUES).min(sequences.len() / FOLDS).max(1);
        let classes: Vec<Vec<&[f64]>> = (self.classes.iter())
            .map(|class| class.sequences.iter().copied().step_by(sample(&class.sequences)).collect())
            .collect();

        let (mut validation, mut spent) = (Validation { design, right: 0, doubt: 0.0, fits: Vec::new() }, 0);
        for fold in 0..FOLDS {
            let (mut kept, mut held) = (vec![Vec::new(); classes.len()], Vec::new());
            for (class, sequences) in classes.iter().enumerate() {
                for (number, &rows) in sequences.iter().enumerate() {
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
                let (best, weight) =
                    (likeliest(&scores), INDEPENDENT_ROWS * variances.len() as f64 / rows.len() as f64);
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
