//! Labels a whole series again, with every state that the online pass found and with the rows after each row known.

use std::ops::Range;

use super::learning::Refit;
use super::model::AdaptiveHmm;
use super::policy::{Announcer, group_flickering, merge_memberships, profiles, regime_segments};
use super::tuning::{
    HINDSIGHT_BLOCK_ROWS, HINDSIGHT_ITERATIONS, HINDSIGHT_MARGIN_ROWS, HINDSIGHT_TOLERANCE_NATS, MOST_HINDSIGHT_STATES,
    NEARBY_ROWS, Tuning,
};
use super::{AdaptiveDetector, AdaptiveScratch};
use crate::regime::relabel::{Numbering, Pass};
use crate::regime::ring::{RowSlice, blank};
use crate::regime::step::{Label, Step, Switch};
use regimed_models::model::Em;

/// An online pass that keeps its rows.
pub struct AdaptiveHindsight {
    detector: AdaptiveDetector,
    tuning: Tuning,
    values: Vec<f64>,
    scratch: AdaptiveScratch,
}

impl AdaptiveHindsight {
    pub fn new(width: usize, tuning: Tuning) -> Self {
        let tuning = Tuning { most_states: MOST_HINDSIGHT_STATES, ..tuning };
        Self { detector: AdaptiveDetector::new(width), tuning, values: Vec::new(), scratch: AdaptiveScratch::default() }
    }
}

impl Pass for AdaptiveHindsight {
    fn restart_column(&mut self, index: usize) {
        self.detector.restart_column(index);
        blank(&mut self.values, self.detector.hmm.columns.len(), index);
    }

    fn step(&mut self, row: &[f64]) -> Step {
        self.values.extend_from_slice(row);
        self.detector.step(row, &self.tuning, &mut self.scratch)
    }

    fn version(&self) -> u64 {
        self.detector.version
    }

    /// Regimes are numbered in the order in which they first appear.
    fn relabel(self, mut emit: impl FnMut(Label)) {
        let Self { detector: AdaptiveDetector { mut hmm, mut announcer, .. }, tuning, values, mut scratch } = self;
        let all = RowSlice { start: 0, width: hmm.columns.len(), values: &values };
        let (mut reported, mut beliefs) = (ReportedRegimes::default(), Vec::new());
        hmm.candidates.clear();
        for start in (0..all.end()).step_by(HINDSIGHT_BLOCK_ROWS as usize) {
            let rows = all.between(
                start.saturating_sub(HINDSIGHT_MARGIN_ROWS),
                start + HINDSIGHT_BLOCK_ROWS + HINDSIGHT_MARGIN_ROWS,
            );
            fit_block(Refit { hmm: &mut hmm, rows, scratch: &mut scratch.refit }, &mut announcer, &tuning);
            for segment in regime_segments(&scratch.refit.path, rows.start, &hmm, &tuning) {
                let own = segment.rows.start.max(start)..segment.rows.end.min(start + HINDSIGHT_BLOCK_ROWS);
                let mut switch = (!own.is_empty()).then(|| reported.enter(&hmm, segment.state, all, &own)).flatten();
                for index in own {
                    let responsibilities =
                        &scratch.refit.responsibilities[(index - rows.start) as usize * hmm.states.len()..];
                    beliefs.clear();
                    beliefs.extend(hmm.states.iter().zip(responsibilities).map(|(state, responsibility)| {
                        (
                            reported.numbering.of(&state.membership.regime).unwrap_or(reported.present),
                            responsibility.stayed + responsibility.entered,
                        )
                    }));
                    emit(Label { switch: switch.take(), beliefs: &beliefs });
                }
            }
        }
    }
}

/// Fits all states to a block, and leaves the responsibilities and path in the scratch space.
fn fit_block(mut refit: Refit, announcer: &mut Announcer, tuning: &Tuning) {
    refit.hmm.states.iter_mut().for_each(|state| (state.last_seen, state.entered) = (refit.rows.end(), 0));
    refit.improve(HINDSIGHT_ITERATIONS, HINDSIGHT_TOLERANCE_NATS);
    for state in 0..refit.hmm.states.len() {
        if refit.hmm.states.len() < MOST_HINDSIGHT_STATES
            && let Some(child) = refit.split(state, tuning)
        {
            announcer.assign_regime(&mut refit.hmm.states[child]);
            refit.maximise();
            refit.improve(HINDSIGHT_ITERATIONS, HINDSIGHT_TOLERANCE_NATS);
        }
    }
    refit.maximise();
    // Later, a merge would take away a number that has been reported.
    while refit.rows.start == 0
        && let Some((kept, removed)) = refit.merge_duplicates()
    {
        merge_memberships(&mut refit.hmm.states, kept, removed, &mut announcer.current_regime);
    }
    refit.expect();
    group_flickering(&mut refit.hmm.states, &refit.scratch.path, tuning.min_stay, announcer.current_regime);
}

/// The regimes that have been reported so far, and the one that holds.
#[derive(Default)]
struct ReportedRegimes {
    numbering: Numbering<Option<u32>>,
    present: u32,
    /// The state in which the last segment began.
    last_state: usize,
}

impl ReportedRegimes {
    /// Moves on to a segment of `state`, and describes the change if it is one.
    fn enter(&mut self, hmm: &AdaptiveHmm, state: usize, all: RowSlice, rows: &Range<u64>) -> Option<Switch> {
        let ((to, novel), since) = (self.numbering.number(hmm.states[state].membership.regime), rows.start);
        let old_state = std::mem::replace(&mut self.last_state, state);
        (std::mem::replace(&mut self.present, to) != to).then(|| Switch {
            to,
            novel,
            since,
            before: profiles(hmm, old_state, all.between(since.saturating_sub(NEARBY_ROWS), since)),
            after: profiles(hmm, state, all.between(since, rows.end.min(since + NEARBY_ROWS))),
        })
    }
}
