//! The adaptive detector, which docs/detector.md explains.
//!
//! It is an online HMM that starts from one state, in three layers:
//!
//! - `model` is the HMM and its filter;
//! - `learning` adds, refits, splits and merges states;
//! - `policy` groups states into regimes, and decides which moves of the belief are announced.
//!
//! `learning` and `policy` each import `model`, and never each other: this module and `hindsight` join them. All three
//! take their numbers from `tuning`.

mod hindsight;
mod learning;
mod model;
mod policy;
#[cfg(test)]
mod tests;
mod tuning;

use regimed_data::prefetch;
use regimed_models::model::Em;
use serde::{Deserialize, Serialize};

pub(super) use self::hindsight::AdaptiveHindsight;
use self::learning::{Refit, RefitScratch, is_birth_due, prune, schedule};
use self::model::{
    AdaptiveHmm, Candidate, CandidateColumn, Column, ErrorHistogram, FilterScratch, HiddenState, MOST_CANDIDATES,
    Predictor, SufficientStatistics,
};
use self::policy::{AnnouncedChange, Announcer, group_flickering, merge_memberships, profiles};
pub(super) use self::tuning::Tuning;
use self::tuning::{FIRST_REFIT_ROWS, MOST_STATES, NEARBY_ROWS};
use super::ring::{RING_ROWS, Ring};
use super::step::{RecentRegimes, Step, Switch};

#[derive(Debug, Default)]
pub struct AdaptiveScratch {
    filter: FilterScratch,
    refit: RefitScratch,
    values: Vec<f64>,
}

/// All that the adaptive detector remembers about one key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AdaptiveDetector {
    hmm: AdaptiveHmm,
    ring: Ring,
    announcer: Announcer,
    errors: ErrorHistogram,
    /// The first row that is not in the archives.
    first_open: u64,
    next_refit: u64,
    last_birth: u64,
    version: u64,
}

impl AdaptiveDetector {
    pub fn new(width: usize) -> Self {
        Self {
            hmm: AdaptiveHmm::new(width),
            ring: Ring::new(width),
            announcer: Announcer::new(),
            errors: ErrorHistogram::new(),
            first_open: 0,
            next_refit: FIRST_REFIT_ROWS,
            last_birth: 0,
            version: 0,
        }
    }

    /// The most heap that a key with so many columns takes.
    pub fn most_bytes(width: usize) -> usize {
        /// What the allocator adds to a block, and the moments behind an archive.
        const BLOCK: usize = 16;
        const ARCHIVE: usize = size_of::<SufficientStatistics>() + 21 * size_of::<f64>() + BLOCK;
        let state = size_of::<HiddenState>() + 2 * BLOCK + width * (size_of::<Predictor>() + ARCHIVE);
        let candidate = size_of::<Candidate>() + BLOCK + width * size_of::<CandidateColumn>();
        let columns = width * (size_of::<Column>() + RING_ROWS * size_of::<f64>());
        (MOST_STATES + 1) * state + MOST_CANDIDATES * candidate + columns + 32 * BLOCK
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// Forgets one column, whose values have changed their meaning.
    pub fn restart_column(&mut self, index: usize) {
        self.ring.blank(index);
        self.hmm.columns[index] = Column::new(index);
        self.hmm.reset_column(index, Predictor::plain(0.0, 1.0));
    }

    /// Takes the next row.
    pub fn step(&mut self, row: &[f64], tuning: &Tuning, scratch: &mut AdaptiveScratch) -> Step {
        let now = self.ring.end();
        for (index, &value) in row.iter().enumerate() {
            if !value.is_nan() && self.hmm.columns[index].note(value) {
                self.start_scoring(index, &mut scratch.values);
            }
        }
        if tuning.refits && now >= self.next_refit && schedule::may_refit(&self.hmm, self.first_open, now) {
            self.refit(tuning, scratch);
        }
        let fit = self.hmm.filter(row, now, &tuning.thresholds, &mut scratch.filter);
        self.ring.push(row);
        if is_birth_due(&self.hmm, now, tuning.thresholds.birth_rows) {
            self.add_state(tuning, scratch);
        }
        let change = self.announcer.review(&mut self.hmm, self.ring.rows(), tuning, &mut scratch.values);
        Step {
            log_likelihood: if fit.columns > 0 { fit.log_likelihood } else { 0.0 },
            surprise: self.errors.surprise(&fit),
            switch: change.map(|change| self.describe(&change)),
        }
    }

    /// Prefetches what the next row needs: at `depth` 0 the lists, and then what their items point to.
    #[inline]
    pub fn prefetch(&self, depth: usize) {
        let AdaptiveHmm { columns, states, candidates } = &self.hmm;
        if depth == 0 {
            prefetch(&**columns);
            prefetch(&**states);
            prefetch(&*candidates.0);
            prefetch(&*self.announcer.stays);
            self.errors.prefetch();
            self.ring.prefetch();
        } else {
            states.iter().for_each(|state| prefetch(&*state.predictors));
            candidates.0.iter().for_each(|candidate| prefetch(&*candidate.columns));
        }
    }

    /// Adds the belief in each regime. What no state holds counts for the announced one, until it is proved otherwise.
    #[inline]
    pub fn beliefs(&self, mut add: impl FnMut(u32, f64)) {
        self.hmm.states.iter().for_each(|state| add(self.announcer.shown_as(state), state.belief));
        let known: f64 = self.hmm.states.iter().map(|state| state.belief).sum();
        add(self.announcer.announced().regime, (1.0 - known).max(0.0));
    }

    pub fn recent(&self) -> RecentRegimes<'_> {
        let (rows, states) = (self.ring.rows(), self.hmm.states.iter().enumerate());
        let regimes = states.filter(|(_, state)| state.membership.is_primary()).map(|(at, state)| {
            (
                self.announcer.shown_as(state),
                state.stays.leave().recip(),
                profiles(&self.hmm, at, rows.from(rows.end())),
            )
        });
        RecentRegimes {
            start: rows.start,
            values: rows.values,
            stays: &self.announcer.stays,
            regimes: regimes.collect(),
        }
    }

    fn start_scoring(&mut self, index: usize, values: &mut Vec<f64>) {
        values.clear();
        values.extend(self.ring.rows().column(index));
        let Some((level, variance)) = self.hmm.columns[index].start_scoring(values) else { return };
        self.hmm.reset_column(index, Predictor { rows: values.len() as f64, ..Predictor::plain(level, variance) });
        self.next_refit = self.ring.end();
    }

    fn add_state(&mut self, tuning: &Tuning, scratch: &mut AdaptiveScratch) {
        let rows = self.ring.rows().from(self.first_open);
        let mut refit = Refit { hmm: &mut self.hmm, rows, scratch: &mut scratch.refit };
        refit.add_state();
        regroup_and_merge(refit, &mut self.announcer, tuning);
        self.last_birth = self.ring.end();
        self.finish_update();
    }

    fn refit(&mut self, tuning: &Tuning, scratch: &mut AdaptiveScratch) {
        self.hmm.measure_columns(self.ring.rows(), &mut scratch.values);
        let rows = self.ring.rows().from(self.first_open);
        let leader = self.hmm.leader();
        let mut refit = Refit { hmm: &mut self.hmm, rows, scratch: &mut scratch.refit };
        refit.expect();
        if let Some(child) = refit.split(leader, tuning) {
            refit.hmm.states[child].membership.from_split = true;
        }
        let archived = schedule::rows_to_archive(rows.len());
        refit.maximise_and_archive(archived);
        self.first_open = rows.start + archived as u64;
        refit.rows = rows.from(self.first_open);
        regroup_and_merge(refit, &mut self.announcer, tuning);
        Announcer::shorten_waits(&mut self.hmm.states);
        self.finish_update();
    }

    /// Follows a birth or a refit.
    fn finish_update(&mut self) {
        self.next_refit = schedule::next_refit(self.ring.rows(), self.first_open, self.last_birth);
        self.version += 1;
    }

    fn describe(&self, &AnnouncedChange { state, old_state, stay, novel }: &AnnouncedChange) -> Switch {
        let (rows, ended) = (self.ring.rows(), self.announcer.previous());
        let before = rows.between(stay.since.saturating_sub(NEARBY_ROWS).max(ended.since), stay.since);
        Switch {
            to: stay.regime,
            novel,
            since: stay.since,
            before: profiles(&self.hmm, old_state, before),
            after: profiles(&self.hmm, state, rows.from(stay.since)),
        }
    }
}

/// Brings the set of states and their regimes in line with what a maximisation has found.
fn regroup_and_merge(mut refit: Refit, announcer: &mut Announcer, tuning: &Tuning) {
    group_flickering(&mut refit.hmm.states, &refit.scratch.path, tuning.min_stay, announcer.current_regime);
    if let Some((kept, removed)) = refit.merge_duplicates() {
        merge_memberships(&mut refit.hmm.states, kept, removed, &mut announcer.current_regime);
    }
    prune(refit.hmm, tuning.most_states, refit.rows.end(), |state| {
        state.membership.is_primary_of(announcer.current_regime)
    });
}
