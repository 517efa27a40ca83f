//! Labels a whole series again, with every state that the online pass found and with the rows after each row known.

use std::ops::Range;

use super::announcer::{Announcer, is_large};
use super::hmm::Hmm;
use super::profiles::NEARBY_ROWS;
use super::refit::Refit;
use super::standing::regroup;
use super::{AdaptiveDetector, Rules, Scratch};
use crate::regime::relabel::{Numbering, Pass};
use crate::regime::ring::{Rows, blank};
use crate::regime::step::{Label, Step, Switch};
use regimed_models::model::Em;

/// With the whole series in memory anyway, no state need be forgotten so soon.
const MOST_STATES: usize = 48;
/// The series is relabelled in blocks, which bounds the memory of the smoother. Each also reads a margin on both sides.
const BLOCK_ROWS: u64 = 16_384;
const MARGIN_ROWS: u64 = 128;
/// Baum-Welch stops after so many rounds, or when a round gains less than a nat.
const ITERATIONS: usize = 6;

/// An online pass that keeps its rows.
pub struct Hindsight {
    detector: AdaptiveDetector,
    rules: Rules,
    values: Vec<f64>,
    scratch: Scratch,
}

/// Consecutive rows of one regime, and the state in which they begin.
struct Stretch {
    rows: Range<u64>,
    state: usize,
}

impl Stretch {
    fn len(&self) -> u64 {
        self.rows.end - self.rows.start
    }
}

impl Hindsight {
    pub fn new(width: usize, rules: Rules) -> Self {
        let rules = Rules { most_states: MOST_STATES, ..rules };
        Self { detector: AdaptiveDetector::new(width), rules, values: Vec::new(), scratch: Scratch::default() }
    }
}

impl Pass for Hindsight {
    fn restart_column(&mut self, index: usize) {
        self.detector.restart_column(index);
        blank(&mut self.values, self.detector.hmm.columns.len(), index);
    }

    fn step(&mut self, row: &[f64]) -> Step {
        self.values.extend_from_slice(row);
        self.detector.step(row, &self.rules, &mut self.scratch)
    }

    fn version(&self) -> u64 {
        self.detector.version
    }

    /// Regimes are numbered in the order in which they first appear.
    fn relabel(self, mut emit: impl FnMut(Label)) {
        let Self { detector: AdaptiveDetector { mut hmm, mut announcer, .. }, rules, values, mut scratch } = self;
        let all = Rows { start: 0, width: hmm.columns.len(), values: &values };
        let (mut told, mut beliefs) = (Told::default(), Vec::new());
        hmm.candidates.clear();
        for start in (0..all.end()).step_by(BLOCK_ROWS as usize) {
            let rows = all.between(start.saturating_sub(MARGIN_ROWS), start + BLOCK_ROWS + MARGIN_ROWS);
            fit_block(Refit { hmm: &mut hmm, rows, scratch: &mut scratch.refit }, &mut announcer, &rules);
            for stretch in stretches(stays(&scratch.refit.path, rows.start), &hmm, &rules) {
                let own = stretch.rows.start.max(start)..stretch.rows.end.min(start + BLOCK_ROWS);
                let mut switch = (!own.is_empty()).then(|| told.enter(&hmm, stretch.state, all, &own)).flatten();
                for index in own {
                    let shares = &scratch.refit.shares[(index - rows.start) as usize * hmm.states.len()..];
                    beliefs.clear();
                    beliefs.extend(hmm.states.iter().zip(shares).map(|(state, share)| {
                        (
                            told.numbering.of(&state.standing.regime).unwrap_or(told.present),
                            share.stayed + share.entered,
                        )
                    }));
                    emit(Label { switch: switch.take(), beliefs: &beliefs });
                }
            }
        }
    }
}

/// Fits all states to a block, and leaves the smoothed shares and path in the scratch space.
fn fit_block(mut refit: Refit, announcer: &mut Announcer, rules: &Rules) {
    refit.hmm.states.iter_mut().for_each(|state| (state.last_seen, state.entered) = (refit.rows.end(), 0));
    refit.improve(ITERATIONS, 1.0);
    for state in 0..refit.hmm.states.len() {
        if refit.hmm.states.len() < MOST_STATES && refit.split(state, rules) {
            announcer.found(refit.hmm.states.last_mut().expect("a state has just been added"));
            refit.maximise();
            refit.improve(ITERATIONS, 1.0);
        }
    }
    refit.maximise();
    // Later, a merge would take away a number that has been told.
    while refit.rows.start == 0 && refit.merge_twins(&mut announcer.home) {}
    refit.expect();
    regroup(&mut refit.hmm.states, &refit.scratch.path, rules.min_stay, announcer.home);
}

fn stays(path: &[usize], mut end: u64) -> Vec<Stretch> {
    let stay = |run: &[usize]| {
        end += run.len() as u64;
        Stretch { rows: end - run.len() as u64..end, state: run[0] }
    };
    path.chunk_by(|a, b| a == b).map(stay).collect()
}

/// Joins stays into stretches of one regime each. A stay that is no change of its own goes to the stretch before it,
/// and a brief passage between two regimes to the one after.
fn stretches(stays: Vec<Stretch>, hmm: &Hmm, rules: &Rules) -> Vec<Stretch> {
    let regime = |stretch: &Stretch| hmm.states[stretch.state].standing.regime;
    let mut joined: Vec<Stretch> = Vec::new();
    for mut stay in stays {
        let state = &hmm.states[stay.state];
        let least = if state.standing.is_founder() { rules.strictness.least_rows } else { rules.min_stay };
        let is_change = |last: &Stretch| {
            let differs = regime(&stay).is_some() && regime(&stay) != regime(last);
            differs && stay.len() >= least && is_large(&hmm.states[last.state], state, rules.min_change)
        };
        match &mut joined[..] {
            [.., last] if !is_change(last) => {
                last.rows.end = stay.rows.end;
                continue;
            }
            [.., before, last] if last.len() < rules.min_stay && regime(before) != regime(&stay) => {
                stay.rows.start = last.rows.start;
                joined.pop();
            }
            _ => {}
        }
        joined.push(stay);
    }
    joined
}

/// The regimes that have been told so far, and the one that holds.
#[derive(Default)]
struct Told {
    numbering: Numbering<Option<u32>>,
    present: u32,
    /// The state in which the last stretch began.
    spokesman: usize,
}

impl Told {
    /// Moves on to a stretch of `state`, and describes the change if it is one.
    fn enter(&mut self, hmm: &Hmm, state: usize, all: Rows, rows: &Range<u64>) -> Option<Switch> {
        let ((to, novel), since) = (self.numbering.meet(hmm.states[state].standing.regime), rows.start);
        let old_state = std::mem::replace(&mut self.spokesman, state);
        (std::mem::replace(&mut self.present, to) != to).then(|| Switch {
            to,
            novel,
            since,
            before: hmm.profiles(old_state, all.between(since.saturating_sub(NEARBY_ROWS), since)),
            after: hmm.profiles(state, all.between(since, rows.end.min(since + NEARBY_ROWS))),
        })
    }
}
