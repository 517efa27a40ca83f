//! Labels a whole series again, with every state that the online pass found and with the rows after each row known.

use std::ops::Range;

use super::learning::Refit;
use super::policy::{Announcer, merge_memberships, profiles};
use super::{AdaptiveDetector, AdaptiveScratch};
use crate::regime::relabel::{Numbering, Pass};
use crate::regime::ring::{RING_ROWS, RowSlice, blank};
use crate::regime::step::{Label, Step, Switch};
use crate::regime::tuning::{
    HINDSIGHT_BLOCK_ROWS, MOST_HINDSIGHT_STATES, NEARBY_ROWS, OPEN_ROWS, TRAINING_ROUNDS, Tuning,
};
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
        let (mut numbering, mut beliefs, mut present) = (Numbering::default(), Vec::new(), 0);
        hmm.candidates.clear();
        for start in (0..all.end()).step_by(HINDSIGHT_BLOCK_ROWS as usize) {
            let block = start..all.end().min(start + HINDSIGHT_BLOCK_ROWS);
            // With a margin on both sides, the block's edges are smoothed like any other row.
            let rows = all.between(start.saturating_sub(OPEN_ROWS), block.end + OPEN_ROWS);
            fit_block(Refit { hmm: &mut hmm, rows, tuning: &tuning, scratch: &mut scratch.refit }, &mut announcer);
            if start == 0 {
                // The very first rows have no past, and may go to any state.
                let early =
                    stays(&scratch.refit.path, 0).take_while(|(_, stay)| stay.start < tuning.thresholds.birth_rows);
                announcer.rewind(&mut hmm.states[early.last().map_or(0, |(state, _)| state)]);
                numbering.number(announcer.announced().regime);
            }
            for (state, stay) in stays(&scratch.refit.path, rows.start) {
                let (since, mut switch) = (stay.start, None);
                // The visit is tested as it would be online, from its whole length down.
                let mut passes = |end| {
                    let seen = all.between(since.saturating_sub(RING_ROWS as u64), end);
                    announcer.test(&mut hmm, state, since, seen, &tuning, &mut scratch.values)
                };
                if block.contains(&since)
                    && (since + 1..=stay.end).rev().any(&mut passes)
                    && let Some(change) = announcer.announce(&mut hmm, state, since, since)
                {
                    let (to, novel) = numbering.number(change.stay.regime);
                    let before =
                        profiles(&hmm, change.old_state, all.between(since.saturating_sub(NEARBY_ROWS), since));
                    let after = profiles(&hmm, state, all.between(since, stay.end.min(since + NEARBY_ROWS)));
                    (present, switch) = (to, Some(Switch { to, novel, since, before, after }));
                }
                for index in stay.start.max(block.start)..stay.end.min(block.end) {
                    let responsibilities =
                        &scratch.refit.responsibilities[(index - rows.start) as usize * hmm.states.len()..];
                    beliefs.clear();
                    beliefs.extend(hmm.states.iter().zip(responsibilities).map(|(state, responsibility)| {
                        let regime = numbering.of(&announcer.shown_as(state)).unwrap_or(present);
                        (regime, responsibility.stayed + responsibility.entered)
                    }));
                    emit(Label { switch: switch.take(), beliefs: &beliefs });
                }
            }
        }
    }
}

/// Fits all states to a block, and leaves the responsibilities and path in the scratch space.
fn fit_block(mut refit: Refit, announcer: &mut Announcer) {
    refit.hmm.states.iter_mut().for_each(|state| (state.last_seen, state.entered) = (refit.rows.end(), 0));
    refit.improve(TRAINING_ROUNDS, 0.0);
    for state in 0..refit.hmm.states.len() {
        if refit.hmm.states.len() < MOST_HINDSIGHT_STATES && refit.split(state).is_some() {
            refit.maximise();
            refit.improve(TRAINING_ROUNDS, 0.0);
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
}

/// Each run of one state in `path`, whose first row is `start`.
fn stays(path: &[usize], start: u64) -> impl Iterator<Item = (usize, Range<u64>)> {
    path.chunk_by(|a, b| a == b).scan(start, |end, run| {
        *end += run.len() as u64;
        Some((run[0], *end - run.len() as u64..*end))
    })
}
