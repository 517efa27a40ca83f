//! The adaptive detector, which docs/detector.md explains.
//!
//! It is an online HMM that starts from one state, in three layers:
//!
//! - `model` is the HMM and its filter;
//! - `learning` adds, refits, splits and merges states;
//! - `policy` groups states into regimes, and decides which moves of the belief are announced.
//!
//! `learning` and `policy` each import `model`, and never each other: this module and `hindsight` join them. All three
//! take their numbers from `regime::tuning`.

mod figures;
mod hindsight;
mod learning;
mod model;
mod policy;
#[cfg(test)]
mod tests;

use regimed_data::prefetch;
use regimed_models::model::Em;
use serde::{Deserialize, Serialize};

use self::figures::RegimeFigures;
pub(super) use self::hindsight::AdaptiveHindsight;
use self::learning::{Refit, RefitScratch, proven_candidate, prune, schedule, shifted_candidate};
use self::model::{
    AdaptiveHmm, Candidate, CandidateColumn, Column, ErrorHistogram, FilterScratch, HiddenState, MOST_CANDIDATES,
    Predictor, SufficientStatistics,
};
use self::policy::{AnnouncedChange, Announcer, LevelShift, merge_memberships, profiles};
use super::ring::{RING_ROWS, Ring};
use super::step::{RecentRegimes, Step, Switch};
use super::tuning::{FIRST_REFIT_ROWS, MOST_STATES, NEARBY_ROWS, Tuning, VISIBLE_SPREADS};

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
    /// Of the rows before `first_open`.
    #[serde(default)]
    figures: RegimeFigures,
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
            figures: RegimeFigures::default(),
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
        let state =
            size_of::<HiddenState>() + 2 * BLOCK + width * (size_of::<Predictor>() + ARCHIVE + RegimeFigures::BYTES);
        let candidate = size_of::<Candidate>() + BLOCK + width * size_of::<CandidateColumn>();
        let columns = width * (size_of::<Column>() + size_of::<usize>() + RING_ROWS * size_of::<f64>());
        (MOST_STATES + 1) * state + MOST_CANDIDATES * candidate + columns + 32 * BLOCK
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// Forgets one column, whose values have changed their meaning.
    pub fn restart_column(&mut self, index: usize) {
        self.ring.blank(index);
        self.figures.forget_column(index, self.hmm.columns.len());
        self.hmm.columns[index] = Column::default();
        self.hmm.choose_partners(self.ring.rows());
        self.hmm.reset_column(index, Predictor::plain(0.0, 1.0));
    }

    /// Takes the next row.
    pub fn step(&mut self, row: &[f64], tuning: &Tuning, scratch: &mut AdaptiveScratch) -> Step {
        let now = self.ring.end();
        self.start_scoring(row, &mut scratch.values);
        self.note_steps(row);
        if schedule::ends_block(now) {
            self.hmm.measure_columns(self.ring.rows().from(now / 2), &mut scratch.values);
        }
        if tuning.refits && now >= self.next_refit {
            self.refit(tuning, scratch);
        }
        let fit = self.hmm.filter(row, now, &tuning.thresholds, &mut scratch.filter);
        self.ring.push(row);
        if let Some(candidate) = proven_candidate(&self.hmm, now, tuning.thresholds.birth_rows) {
            self.add_state(&candidate, tuning, scratch);
            self.tidy(tuning, scratch);
        }
        let change =
            self.announcer.review(&mut self.hmm, self.ring.rows(), tuning, &mut scratch.values).or_else(|| {
                let shift = self.announcer.missed_shift(&self.hmm, self.ring.rows(), tuning, &mut scratch.values)?;
                let state = self.state_after(shift, tuning, scratch);
                self.announcer.announce(&mut self.hmm, state, shift.since, now)
            });
        Step {
            log_likelihood: if fit.columns > 0 { fit.log_likelihood } else { 0.0 },
            surprise: self.errors.surprise(&fit),
            switch: change.map(|change| self.describe(&change)),
        }
    }

    /// Prefetches what the next row needs: at `depth` 0 the lists, and then what their items point to.
    #[inline]
    pub fn prefetch(&self, depth: usize) {
        let AdaptiveHmm { columns, states, candidates, .. } = &self.hmm;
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
        let (rows, mut figures) = (self.ring.rows(), self.figures.clone());
        self.announcer.stays_in(rows.from(self.first_open)).for_each(|(stay, rows)| figures.add(stay.regime, rows));
        let regimes = self.hmm.states.iter().enumerate().filter_map(|(at, state)| {
            let own = state.membership.own_regime?;
            let regime = if state.membership.is_primary() { self.announcer.shown_as(state) } else { own };
            // A key from an older release has no figures for a regime that it has not been in since.
            let profiles = figures.profiles(regime).unwrap_or_else(|| profiles(&self.hmm, at, rows.from(rows.end())));
            Some((regime, state.stays.leave().recip(), profiles))
        });
        RecentRegimes {
            start: rows.start,
            values: rows.values,
            stays: &self.announcer.stays,
            regimes: regimes.collect(),
        }
    }

    /// Starts to score each column that is ready with `row`.
    #[inline]
    fn start_scoring(&mut self, row: &[f64], values: &mut Vec<f64>) {
        for (index, &value) in row.iter().enumerate() {
            let column = &mut self.hmm.columns[index];
            if column.is_scored() || value.is_nan() || !column.note(value) {
                continue;
            }
            values.clear();
            values.extend(self.ring.rows().column(index));
            if let Some((level, variance)) = column.start_scoring(values, value) {
                let rows = values.len() as f64;
                self.hmm.reset_column(index, Predictor { rows, ..Predictor::plain(level, variance) });
                self.next_refit = self.ring.end();
            }
        }
    }

    #[inline]
    fn note_steps(&mut self, row: &[f64]) {
        let values = self.ring.rows().values;
        let Some(start) = values.len().checked_sub(2 * row.len()) else { return };
        let (first, second) = values[start..].split_at(row.len());
        for (index, column) in self.hmm.columns.iter_mut().enumerate() {
            column.note_step([first[index], second[index], row[index]]);
        }
    }

    fn add_state(&mut self, candidate: &Candidate, tuning: &Tuning, scratch: &mut AdaptiveScratch) -> usize {
        let rows = self.ring.rows().from(self.first_open);
        self.last_birth = rows.end();
        Refit { hmm: &mut self.hmm, rows, tuning, scratch: &mut scratch.refit }.add_state(candidate)
    }

    /// The state that leads after a missed shift. If the leader has only followed it, its belief goes to the state
    /// of another regime that fits best, or else to a new one.
    fn state_after(&mut self, shift: LevelShift, tuning: &Tuning, scratch: &mut AdaptiveScratch) -> usize {
        let (leader, floor) = (self.hmm.leader(), self.hmm.columns[shift.column].floor());
        let is_other = |at: &usize| self.announcer.other_regime(&self.hmm.states[*at]).is_some();
        if is_other(&leader) {
            return leader;
        }
        let entry = |at: usize| self.hmm.states[at].predictors[shift.column].entry(floor);
        let fitting =
            (0..self.hmm.states.len()).filter(is_other).filter(|&at| entry(at).z2(shift.to) < VISIBLE_SPREADS.powi(2));
        let best = fitting.max_by(|&a, &b| entry(a).density(shift.to).total_cmp(&entry(b).density(shift.to)));
        let state = best.unwrap_or_else(|| {
            let candidate = shifted_candidate(&self.hmm, leader, shift.column, shift.to, shift.since);
            self.next_refit = self.next_refit.min(self.ring.end() + FIRST_REFIT_ROWS);
            self.add_state(&candidate, tuning, scratch)
        });
        self.hmm.hand_over(leader, state, shift.since);
        state
    }

    fn refit(&mut self, tuning: &Tuning, scratch: &mut AdaptiveScratch) {
        self.hmm.choose_partners(self.ring.rows());
        let (rows, leader) = (self.ring.rows().from(self.first_open), self.hmm.leader());
        let mut refit = Refit { hmm: &mut self.hmm, rows, tuning, scratch: &mut scratch.refit };
        refit.expect();
        refit.split(leader);
        let archived = schedule::rows_to_archive(rows.len());
        refit.maximise_and_archive(archived);
        self.first_open = rows.start + archived as u64;
        for (stay, rows) in self.announcer.stays_in(rows.between(0, self.first_open)) {
            self.figures.add(stay.regime, rows);
        }
        self.tidy(tuning, scratch);
    }

    /// Follows a birth or a refit: merges and prunes states, and sets the next refit.
    fn tidy(&mut self, tuning: &Tuning, scratch: &mut AdaptiveScratch) {
        let (rows, current) = (self.ring.rows().from(self.first_open), &mut self.announcer.current_regime);
        let mut refit = Refit { hmm: &mut self.hmm, rows, tuning, scratch: &mut scratch.refit };
        if let Some((kept, removed)) = refit.merge_duplicates() {
            merge_memberships(&mut self.hmm.states, kept, removed, current);
        }
        prune(&mut self.hmm, tuning.most_states, rows.end(), |state| state.membership.is_primary_of(*current));
        let (states, announced) = (&self.hmm.states, self.announcer.announced().regime);
        self.figures.retain(|regime| {
            regime == announced || states.iter().any(|state| state.membership.own_regime == Some(regime))
        });
        self.next_refit = schedule::next_refit(&self.hmm, self.ring.rows(), self.first_open, self.last_birth);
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
