//! The best path through a whole series.

use super::{Follower, Scratch, switch};
use crate::chain::Grid;
use crate::model::{Hmm, Model, Prior, Training};
use crate::regime::Settings;
use crate::regime::hindsight::Pass;
use crate::regime::method::{Label, Step};

const ITERATIONS: usize = 100;

/// An online pass that keeps its rows.
pub struct Hindsight<'a> {
    settings: &'a Settings,
    columns: &'a [String],
    follower: Follower,
    values: Vec<f64>,
    /// The state that was announced at each row.
    online: Vec<usize>,
    scratch: Scratch,
}

impl<'a> Hindsight<'a> {
    pub fn new(settings: &'a Settings, columns: &'a [String], width: usize) -> Self {
        let (follower, scratch) = (Follower::new(width), Scratch::default());
        Self { settings, columns, follower, values: Vec::new(), online: Vec::new(), scratch }
    }

    /// The live model, refitted on all rows if it may be. Under `states`, that has all of them.
    fn final_model(&self) -> Option<Hmm> {
        let (live, sequences) = (self.follower.hmm(self.settings)?, [&self.values[..]]);
        let prior = Prior::new(Prior::CONCENTRATION, live.columns().len(), &sequences);
        let training = Training { sequences: &sequences, prior, iterations: ITERATIONS, seed: 0 };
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

impl Pass for Hindsight<'_> {
    fn step(&mut self, row: &[f64]) -> Step {
        self.values.extend_from_slice(row);
        let step = self.follower.step(self.settings, self.columns, row, &[], &mut self.scratch);
        self.online.extend(self.follower.stays.last().map(|stay| stay.regime as usize));
        step
    }

    fn version(&self) -> u64 {
        self.follower.version()
    }

    /// Under `states`, the states are numbered in the order in which they first appear.
    fn relabel(mut self, mut emit: impl FnMut(Label)) {
        let (hmm, rows, workspace) = (self.final_model(), &self.values[..], &mut self.scratch.model);
        let found: Option<(Vec<usize>, &Grid)> = match (&hmm, self.settings.model()) {
            _ if rows.is_empty() => None,
            (Some(hmm), _) => hmm.viterbi(rows, workspace).map(<[_]>::to_vec).zip(hmm.posteriors(rows, workspace)),
            (_, Some(Model::Tagger(tagger))) => {
                Some((tagger.viterbi(rows, workspace).to_vec(), tagger.posteriors(rows, workspace)))
            }
            _ => None,
        };
        // Too few rows to fit, or rows that the model cannot produce, keep what was said online.
        let (path, posteriors) = found.map_or((self.online, None), |(path, posteriors)| (path, Some(posteriors)));
        let (renumbers, mut order, mut beliefs) = (self.settings.states().is_some(), Vec::new(), Vec::new());
        let mut firsts = Vec::new();
        for (row, state) in path.iter().enumerate() {
            if renumbers && !order.contains(state) {
                order.push(*state);
                firsts.push(row);
            }
        }
        let states = posteriors.map_or(0, Grid::states);
        order.extend((0..states).filter(|state| !order.contains(state)).collect::<Vec<_>>());
        let number = |state: usize| order.iter().position(|&other| other == state).unwrap_or(state) as u32;

        for (row, &state) in path.iter().enumerate() {
            let from = row.checked_sub(1).map(|before| path[before]);
            let switch = (from != Some(state)).then(|| {
                let mut switch = switch(hmm.as_ref(), from, state, row as u64, firsts.contains(&row));
                switch.to = number(state);
                switch
            });
            beliefs.clear();
            match posteriors {
                Some(posteriors) => beliefs.extend((0..).zip(order.iter().map(|&state| posteriors.row(row)[state]))),
                None => beliefs.push((number(state), 1.0)),
            }
            emit(Label { switch, beliefs: &beliefs });
        }
    }
}
