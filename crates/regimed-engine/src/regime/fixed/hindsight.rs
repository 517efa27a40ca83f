//! The best path through a whole series.

use super::tuning::HINDSIGHT_ITERATIONS;
use super::{FixedDetector, FixedScratch, switch};
use crate::plan::Settings;
use crate::regime::relabel::{Numbering, Pass};
use crate::regime::step::{Label, Step, Switch};
use regimed_models::model::{Hmm, Model, Prior, Training};

/// An online pass that keeps its rows.
pub struct FixedHindsight<'a> {
    settings: &'a Settings,
    columns: &'a [String],
    detector: FixedDetector,
    values: Vec<f64>,
    /// The state that was announced at each row.
    online: Vec<usize>,
    scratch: FixedScratch,
}

impl<'a> FixedHindsight<'a> {
    pub fn new(settings: &'a Settings, columns: &'a [String], width: usize) -> Self {
        let (detector, scratch) = (FixedDetector::new(width), FixedScratch::default());
        Self { settings, columns, detector, values: Vec::new(), online: Vec::new(), scratch }
    }

    /// The live model, refitted on all rows if it may be. Under `states`, that has all of them.
    fn final_model(&self) -> Option<Hmm> {
        let (live, sequences) = (self.detector.hmm(self.settings)?, [&self.values[..]]);
        let prior = Prior::new(Prior::CONCENTRATION, live.columns().len(), &sequences);
        let training = Training { sequences: &sequences, prior, iterations: HINDSIGHT_ITERATIONS, seed: 0 };
        let fit = match self.settings.states() {
            Some(states) => {
                training.gaussian(live.columns().to_vec(), states).and_then(|blank| training.search(&blank)).ok()
            }
            None if self.settings.refits() => training.refine(live.clone()).ok(),
            None => None,
        };
        Some(fit.map_or_else(|| live.clone(), |fit| fit.hmm))
    }
}

impl Pass for FixedHindsight<'_> {
    fn step(&mut self, row: &[f64]) -> Step {
        self.values.extend_from_slice(row);
        let step = self.detector.step(self.settings, self.columns, row, &[], &mut self.scratch);
        self.online.extend(self.detector.stays.last().map(|stay| stay.regime as usize));
        step
    }

    fn version(&self) -> u64 {
        self.detector.version()
    }

    /// Under `states`, the states are numbered in the order in which they first appear.
    fn relabel(mut self, mut emit: impl FnMut(Label)) {
        let fitted = self.final_model().map(Model::Hmm);
        let hmm = if let Some(Model::Hmm(hmm)) = &fitted { Some(hmm) } else { None };
        let (rows, workspace) = (&self.values[..], &mut self.scratch.model);
        let model = fitted.as_ref().or(self.settings.model()).filter(|_| !rows.is_empty());
        // Too few rows to fit, or rows that the model cannot produce, keep their online labels.
        let path = model.and_then(|model| model.viterbi(rows, workspace)).map_or(self.online, <[_]>::to_vec);
        let mut posteriors = model.and_then(|model| model.posteriors(rows, workspace));

        let states = posteriors.as_mut().map_or(0, |posteriors| posteriors.row(0).len());
        let states = path.iter().fold(states, |states, state| states.max(state + 1));
        let (renumbers, mut numbering) = (self.settings.states().is_some(), Numbering::default());
        if renumbers {
            path.chunk_by(usize::eq).for_each(|stay| _ = numbering.number(stay[0]));
        }
        let numbers: Vec<u32> = (0..states).map(|state| numbering.number(state).0).collect();

        let (mut reported, mut beliefs) = (0, Vec::new());
        for (row, &state) in path.iter().enumerate() {
            let (from, to) = (row.checked_sub(1).map(|before| path[before]), numbers[state]);
            let novel = renumbers && to >= reported;
            let switch = (from != Some(state)).then(|| Switch { to, ..switch(hmm, from, state, row as u64, novel) });
            reported = reported.max(to + 1);
            beliefs.clear();
            match &mut posteriors {
                Some(posteriors) => beliefs.extend(numbers.iter().copied().zip(posteriors.row(row).iter().copied())),
                None => beliefs.push((to, 1.0)),
            }
            emit(Label { switch, beliefs: &beliefs });
        }
    }
}
