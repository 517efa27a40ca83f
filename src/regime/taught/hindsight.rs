//! Labels a whole series again, with every state that the online pass found and with the rows after each row known.

use super::announcer::is_large;
use super::hmm::Hmm;
use super::profiles::NEARBY_ROWS;
use super::refit::Refit;
use super::ring::{Rows, blank};
use super::standing::regroup;
use super::{Learner, Rules, Scratch};
use crate::model::Em;
use crate::regime::hindsight::Pass;
use crate::regime::method::{Label, Step, Switch};

/// With the whole series in memory anyway, no state need be forgotten so soon.
const MOST_STATES: usize = 48;
/// The series is relabelled in blocks, which bounds the memory of the smoother. Each also reads a margin on both sides.
const BLOCK_ROWS: u64 = 16_384;
const MARGIN_ROWS: u64 = 128;
const ITERATIONS: usize = 6;

/// An online pass that keeps its rows.
pub struct Hindsight {
    learner: Learner,
    rules: Rules,
    values: Vec<f64>,
    scratch: Scratch,
}

impl Hindsight {
    pub fn new(width: usize, rules: Rules) -> Self {
        let rules = Rules { most_states: MOST_STATES, ..rules };
        Self { learner: Learner::new(width), rules, values: Vec::new(), scratch: Scratch::default() }
    }
}

impl Pass for Hindsight {
    fn restart_column(&mut self, index: usize) {
        self.learner.restart_column(index);
        blank(&mut self.values, self.learner.hmm.columns.len(), index);
    }

    fn step(&mut self, row: &[f64]) -> Step {
        self.values.extend_from_slice(row);
        self.learner.step(row, &self.rules, &mut self.scratch)
    }

    fn version(&self) -> u64 {
        self.learner.version
    }

    /// Regimes are numbered in the order in which they first appear.
    fn relabel(self, mut emit: impl FnMut(Label)) {
        let Self { learner: Learner { mut hmm, mut announcer, .. }, rules, values, mut scratch } = self;
        let all = Rows { start: 0, width: hmm.columns.len(), values: &values };
        let mut labeller = Labeller { order: Vec::new(), spokesman: 0, beliefs: Vec::new() };
        hmm.candidates.clear();
        for start in (0..all.end()).step_by(BLOCK_ROWS as usize) {
            let rows = all.between(start.saturating_sub(MARGIN_ROWS), start + BLOCK_ROWS + MARGIN_ROWS);
            hmm.states.iter_mut().for_each(|state| (state.last_seen, state.entered) = (all.end(), 0));
            let mut refit = Refit { hmm: &mut hmm, rows, scratch: &mut scratch.refit };
            refit.improve(ITERATIONS, 1.0);
            for state in 0..refit.hmm.states.len().min(MOST_STATES) {
                if refit.split(state) {
                    refit.maximise();
                    refit.improve(ITERATIONS, 1.0);
                    announcer.found(refit.hmm.states.last_mut().expect("a state has just been added"));
                }
            }
            refit.maximise();
            while start == 0 && refit.merge_twins(&mut announcer.home) {}
            refit.expect();
            regroup(&mut refit.hmm.states, &refit.scratch.path, rules.min_stay, announcer.home);

            let mut index = rows.start;
            for stay in scratch.refit.path.chunk_by(|a, b| a == b) {
                let (state, end) = (stay[0], index + stay.len() as u64);
                for index in index.max(start)..end.min(start + BLOCK_ROWS) {
                    let switch = labeller.enter(&hmm, state, all, index, end, &rules);
                    let shares = &scratch.refit.shares[(index - rows.start) as usize * hmm.states.len()..];
                    labeller.beliefs.clear();
                    for (at, share) in shares[..hmm.states.len()].iter().enumerate() {
                        let number = labeller.shown_as(&hmm, at);
                        labeller.beliefs.push((number, share.stayed + share.entered));
                    }
                    emit(Label { switch, beliefs: &labeller.beliefs });
                }
                index = end;
            }
        }
    }
}

struct Labeller {
    /// The regimes that have appeared, by the number that they get.
    order: Vec<Option<u32>>,
    /// The state that began the present stay.
    spokesman: usize,
    beliefs: Vec<(u32, f64)>,
}

impl Labeller {
    fn number(&self, regime: Option<u32>) -> Option<u32> {
        self.order.iter().position(|&seen| seen == regime).map(|at| at as u32)
    }

    fn shown_as(&self, hmm: &Hmm, state: usize) -> u32 {
        let number = |state: usize| self.number(hmm.states[state].standing.regime);
        number(state).or(number(self.spokesman)).unwrap_or(0)
    }

    /// The row `index` is in `state`, which lasts until `end`.
    fn enter(&mut self, hmm: &Hmm, state: usize, all: Rows, index: u64, end: u64, rules: &Rules) -> Option<Switch> {
        let (old, new) = (&hmm.states[self.spokesman], &hmm.states[state]);
        if index == 0 {
            self.order.push(new.standing.regime);
            self.spokesman = state;
            return None;
        }
        let least = if new.standing.is_founder() { rules.strictness.least_rows } else { rules.min_stay };
        let differs = new.standing.regime.is_some() && new.standing.regime != old.standing.regime;
        if !(differs && end - index >= least && is_large(old, new, rules.min_change)) {
            return None;
        }
        let known = self.number(new.standing.regime);
        let to = known.unwrap_or(self.order.len() as u32);
        self.order.extend(known.is_none().then_some(new.standing.regime));
        let before = hmm.profiles(self.spokesman, all.between(index.saturating_sub(NEARBY_ROWS), index));
        let after = hmm.profiles(state, all.between(index, end.min(index + NEARBY_ROWS)));
        self.spokesman = state;
        Some(Switch { to, novel: known.is_none(), since: index, before, after })
    }
}
