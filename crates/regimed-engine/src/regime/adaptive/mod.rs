//! The adaptive detector, which docs/detector.md explains.
//!
//! It is an online HMM filter that starts from one state. `candidates` for a new state compete in the `filter` and are
//! given `birth`; a periodic `refit` may `split` and `merge` states; and the `announcer` turns moves of the belief into
//! changes of regime, if they show enough `contrast` and are more than an `excursion`.

mod announcer;
mod birth;
mod candidates;
mod column;
mod contrast;
mod evidence;
mod excursion;
mod filter;
mod hindsight;
mod hmm;
mod merge;
mod partner;
mod predictor;
mod profiles;
mod refit;
mod replay;
mod rules;
mod split;
mod standing;
mod student;
mod surprise;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use self::announcer::{Announcement, Announcer};
use self::column::Column;
pub(super) use self::hindsight::Hindsight;
use self::hmm::Hmm;
use self::predictor::Predictor;
use self::profiles::NEARBY_ROWS;
use self::refit::Refit;

use self::rules::MOST_STATES;
pub(super) use self::rules::{Rules, Strictness};
use self::surprise::Errors;
use super::ring::{RING_ROWS, Ring};
use super::step::{RecentRegimes, Step, Switch};
use regimed_data::prefetch;
use regimed_models::model::Em;

/// A refit comes so many rows after a birth, and then at doubling intervals.
const FIRST_REFIT_ROWS: u64 = 16;
/// The rows that stay open to the next refit when the others are archived.
const OPEN_ROWS: usize = 128;
/// A refit waits while the candidates hold more belief than this, or the old state would swallow their rows.
const CALM: f64 = 0.01;
/// How long it may wait before open rows would leave the ring.
const WAIT_ROWS: u64 = 48;

#[derive(Debug, Default)]
pub struct Scratch {
    filter: filter::Scratch,
    refit: refit::Scratch,
    values: Vec<f64>,
}

/// All that the adaptive detector remembers about one key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AdaptiveDetector {
    hmm: Hmm,
    ring: Ring,
    announcer: Announcer,
    errors: Errors,
    /// The first row that is not in the archives.
    open: u64,
    next_refit: u64,
    last_birth: u64,
    version: u64,
}

impl AdaptiveDetector {
    pub fn new(width: usize) -> Self {
        Self {
            hmm: Hmm::new(width),
            ring: Ring::new(width),
            announcer: Announcer::new(),
            errors: Errors::new(),
            open: 0,
            next_refit: FIRST_REFIT_ROWS,
            last_birth: 0,
            version: 0,
        }
    }

    /// The most heap that a key with so many columns takes.
    pub fn most_bytes(width: usize) -> usize {
        /// What the allocator adds to a block, and the moments behind an archive.
        const BLOCK: usize = 16;
        const ARCHIVE: usize = size_of::<evidence::Evidence>() + 21 * size_of::<f64>() + BLOCK;
        let state = size_of::<hmm::State>() + 2 * BLOCK + width * (size_of::<Predictor>() + ARCHIVE);
        let candidate = size_of::<candidates::Candidate>() + BLOCK + width * size_of::<candidates::Trial>();
        let columns = width * (size_of::<Column>() + RING_ROWS * size_of::<f64>());
        (MOST_STATES + 1) * state + candidates::MOST_CANDIDATES * candidate + columns + 32 * BLOCK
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
    pub fn step(&mut self, row: &[f64], rules: &Rules, scratch: &mut Scratch) -> Step {
        let now = self.ring.end();
        for (index, &value) in row.iter().enumerate() {
            if !value.is_nan() && self.hmm.columns[index].note(value) {
                self.wake(index, &mut scratch.values);
            }
        }
        let is_last_chance = now - self.open >= RING_ROWS as u64;
        if rules.refits && now >= self.next_refit && (is_last_chance || self.hmm.candidates.belief() < CALM) {
            self.refit(rules, scratch);
        }
        let fit = self.hmm.filter(row, now, &rules.strictness, &mut scratch.filter);
        self.ring.push(row);
        if self.hmm.is_birth_due(now, rules.strictness.birth_rows) {
            self.give_birth(rules, scratch);
        }
        let announcement = self.announcer.review(&mut self.hmm, self.ring.rows(), rules, &mut scratch.values);
        Step {
            log_likelihood: if fit.columns > 0 { fit.log_likelihood } else { 0.0 },
            surprise: self.errors.surprise(&fit),
            switch: announcement.map(|announcement| self.describe(&announcement)),
        }
    }

    /// Prefetches what the next row needs: at `depth` 0 the lists, and then what their items point to.
    #[inline]
    pub fn prefetch(&self, depth: usize) {
        let Hmm { columns, states, candidates } = &self.hmm;
        if depth == 0 {
            prefetch(&**columns);
            prefetch(&**states);
            prefetch(&*candidates.0);
            prefetch(&*self.announcer.stays);
            self.errors.prefetch();
            self.ring.prefetch();
        } else {
            states.iter().for_each(|state| prefetch(&*state.predictors));
            candidates.0.iter().for_each(|candidate| prefetch(&*candidate.trials));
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
        let regimes = states.filter(|(_, state)| state.standing.is_founder()).map(|(at, state)| {
            (self.announcer.shown_as(state), state.stays.leave().recip(), self.hmm.profiles(at, rows.from(rows.end())))
        });
        RecentRegimes {
            start: rows.start,
            values: rows.values,
            stays: &self.announcer.stays,
            regimes: regimes.collect(),
        }
    }

    fn wake(&mut self, index: usize, values: &mut Vec<f64>) {
        values.clear();
        values.extend(self.ring.rows().column(index));
        let Some((level, variance)) = self.hmm.columns[index].wake(values) else { return };
        self.hmm.reset_column(index, Predictor { rows: values.len() as f64, ..Predictor::plain(level, variance) });
        self.next_refit = self.ring.end();
    }

    fn give_birth(&mut self, rules: &Rules, scratch: &mut Scratch) {
        let rows = self.ring.rows().from(self.open);
        let mut refit = Refit { hmm: &mut self.hmm, rows, scratch: &mut scratch.refit };
        refit.give_birth();
        tidy(refit, &mut self.announcer, rules);
        self.last_birth = self.ring.end();
        self.schedule();
    }

    fn refit(&mut self, rules: &Rules, scratch: &mut Scratch) {
        self.hmm.survey_columns(self.ring.rows(), &mut scratch.values);
        let rows = self.ring.rows().from(self.open);
        let leader = self.hmm.leader();
        let mut refit = Refit { hmm: &mut self.hmm, rows, scratch: &mut scratch.refit };
        refit.expect();
        refit.split(leader, rules);
        let leaving = if rows.len() as u64 + 2 * WAIT_ROWS >= RING_ROWS as u64 { rows.len() - OPEN_ROWS } else { 0 };
        refit.maximise_and_archive(leaving);
        self.open = rows.start + leaving as u64;
        refit.rows = rows.from(self.open);
        tidy(refit, &mut self.announcer, rules);
        self.hmm.states.iter_mut().for_each(|state| state.standing.patience /= 2);
        self.schedule();
    }

    /// Follows a birth or a refit.
    fn schedule(&mut self) {
        let (now, rows) = (self.ring.end(), self.ring.rows());
        // Keys that started together must not all refit together. Where the last values turned differs from key to
        // key, and depends on no name or unit.
        let values: Vec<f64> = rows.from(now.saturating_sub(7)).column(0).collect();
        let turned = |three: &[f64]| {
            (three[0] < three[1]) != (three[1] < three[2]) && three[0] != three[1] && three[1] != three[2]
        };
        let stagger = values.windows(3).fold(0, |bits, three| 2 * bits + u64::from(turned(three)));
        let latest = self.open + RING_ROWS as u64 - WAIT_ROWS - stagger;
        self.next_refit = (now + (now - self.last_birth).max(FIRST_REFIT_ROWS)).min(latest);
        self.version += 1;
    }

    fn describe(&self, &Announcement { state, old_state, stay, novel }: &Announcement) -> Switch {
        let (rows, ended) = (self.ring.rows(), self.announcer.previous());
        let before = rows.between(stay.since.saturating_sub(NEARBY_ROWS).max(ended.since), stay.since);
        Switch {
            to: stay.regime,
            novel,
            since: stay.since,
            before: self.hmm.profiles(old_state, before),
            after: self.hmm.profiles(state, rows.from(stay.since)),
        }
    }
}

/// Brings the set of states and their regimes in line with what a maximisation has found.
fn tidy(mut refit: Refit, announcer: &mut Announcer, rules: &Rules) {
    standing::regroup(&mut refit.hmm.states, &refit.scratch.path, rules.min_stay, announcer.home);
    refit.merge_twins(&mut announcer.home);
    refit.hmm.prune(rules.most_states, announcer.home, refit.rows.end());
}
