//! From labelled examples to a classifier, with every choice made on those examples alone.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::validation::Validation;
use super::{Classifier, ClassifierFile, Design, Study};
use crate::features::FeatureSpec;
use crate::features::motion::Stillness;
use crate::model::Invalid;
use crate::model::invalid::require;

/// If the usual design for sound labels this part of the held-out examples rightly, no other is tried.
const GOOD_ENOUGH: f64 = 0.93;
/// Designs whose doubts differ by less than this many sequences label equally well.
const TIE: f64 = 0.25;
/// About how much of the work is the choice of a design.
const SEARCH_SHARE: f64 = 0.6;

/// A trained classifier, and how it was chosen.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Trained on all the examples.
    pub classifier: Classifier,
    /// The shape of its HMMs.
    pub design: Design,
    /// How many designs were tried.
    pub tried: usize,
    /// How many examples were held out to judge this one.
    pub held_out: usize,
    /// How many of those it labelled rightly.
    pub right: usize,
}

impl Study<'_> {
    /// Chooses a design and trains it. `progress` is told how far that has come, from 0 to 1.
    pub fn run(&self, progress: impl Fn(f64) + Sync) -> Result<Selection, Invalid> {
        require!(!self.classes.is_empty(), "there are no labelled sequences");
        let (candidates, sample, mut tried) = (self.candidates(), self.sample(), Vec::<Validation>::new());
        for &design in &candidates {
            progress(SEARCH_SHARE * tried.len() as f64 / candidates.len() as f64);
            let validation = self.validate(design, &sample)?;
            let is_good = validation.right as f64 >= GOOD_ENOUGH * validation.fits.len() as f64;
            tried.push(validation);
            if self.rate.is_some() && tried.len() == 1 && is_good {
                break;
            }
        }
        let best = choose(&tried);

        let sequences: Vec<_> = self.classes.iter().map(|class| class.sequences.clone()).collect();
        let done = AtomicUsize::new(1);
        let each_done = || {
            progress(SEARCH_SHARE + (1.0 - SEARCH_SHARE) * done.fetch_add(1, Relaxed) as f64 / sequences.len() as f64)
        };
        let (classes, variances) = best.design.train(self, &sequences, each_done)?;
        let features = match self.rate {
            Some(rate) => FeatureSpec::for_sound(rate, &sequences.concat()),
            None => FeatureSpec::Rows(Stillness::of(&sequences.concat(), self.columns.len())),
        };
        let least_fit = best.least_fit(self.columns.len(), self.rate.is_some());
        let classifier = ClassifierFile { features, least_fit, variances, classes }.try_into()?;
        Ok(Selection {
            classifier,
            design: best.design,
            tried: tried.len(),
            held_out: best.fits.len(),
            right: best.right,
        })
    }
}

/// Of the designs with the least doubt, the one under which held-out sequences are likeliest. Where none could be held
/// out, the simplest that knows the order of events.
fn choose(tried: &[Validation]) -> &Validation {
    let least = tried.iter().map(|each| each.doubt).fold(f64::INFINITY, f64::min);
    let fit = |each: &Validation| each.fit(0.5).unwrap_or(f64::from(each.design.states > 1));
    let equals = tried.iter().filter(|each| each.doubt <= least + TIE);
    equals.reduce(|best, next| if fit(next) > fit(best) { next } else { best }).expect("a design was tried")
}
