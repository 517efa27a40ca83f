//! Decides when a move of the belief is a change of regime.

use serde::{Deserialize, Serialize};

use super::contrast::{stands_out, steps_out};
use super::excursion::{is_excursion, is_lull};
use crate::regime::adaptive::model::{AdaptiveHmm, HiddenState, Membership};
use crate::regime::adaptive::tuning::{
    BRIEF_STAY_DIVISOR, EXCURSION_CONTRAST, FLICKER_GAP, MOST_REMAINING_BELIEF, RETEST_DECAY_DIVISOR,
    RETEST_GROWTH_DIVISOR, SETTLED_ROWS, TRANSIENT_STAYS, Tuning, VISIT_BELIEF,
};
use crate::regime::ring::{RING_ROWS, RowSlice};
use crate::regime::step::Stay;

/// A change that has just been announced.
pub struct AnnouncedChange {
    /// The states that represent the new regime and the old.
    pub state: usize,
    pub old_state: usize,
    pub stay: Stay,
    pub novel: bool,
}

/// The present visit of a leader that is not the primary state of the announced regime.
struct Visit {
    membership: Membership,
    /// The other regime that the leader counts towards, if any.
    known: Option<u32>,
    since: u64,
    /// The rows from `since` on, and those of them that are the leader's own.
    rows: u64,
    own_rows: u64,
    /// Worked out only once the visit is due.
    is_excursion: bool,
}

impl Visit {
    fn is_novel(&self) -> bool {
        self.known.is_none() && self.membership.own_regime.is_none()
    }

    /// Whether it has lasted long enough to be tested.
    fn is_due(&self, tuning: &Tuning) -> bool {
        let Self { membership, known, rows, own_rows, .. } = self;
        let own_needed = if membership.transient_stays >= TRANSIENT_STAYS {
            tuning.min_stay
        } else if known.is_some() && !membership.is_primary() {
            // The secondary states of another regime may take turns.
            0
        } else if membership.flickers {
            tuning.min_stay / BRIEF_STAY_DIVISOR
        } else {
            tuning.thresholds.least_rows
        };
        let has_settled = known.is_none() && *rows > SETTLED_ROWS.max(tuning.min_stay);
        membership.from_split
            || (*own_rows >= own_needed
                && *rows >= membership.retest_rows.max(tuning.thresholds.least_rows)
                && !has_settled)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announcer {
    /// The stays that reach into the ring, and at least the last two. The last is the announced one.
    pub stays: Vec<Stay>,
    /// The announced regime or, after a merge, the older one that it has become.
    pub current_regime: u32,
    newest_regime: u32,
    /// The first row since which no state of `current_regime` has led.
    left_since: Option<u64>,
}

impl Announcer {
    pub fn new() -> Self {
        Self { stays: vec![Stay::default(); 2], current_regime: 0, newest_regime: 0, left_since: None }
    }

    #[inline]
    pub fn announced(&self) -> Stay {
        self.stays[self.stays.len() - 1]
    }

    pub fn previous(&self) -> Stay {
        self.stays[self.stays.len() - 2]
    }

    /// The number under which users see a state's belief.
    #[inline]
    pub fn shown_as(&self, state: &HiddenState) -> u32 {
        state.membership.regime.filter(|&regime| regime != self.current_regime).unwrap_or(self.announced().regime)
    }

    /// Makes `state` the primary state of the regime that it had before or of a new one, and returns the number.
    pub fn assign_regime(&mut self, state: &mut HiddenState) -> u32 {
        let regime = state.membership.own_regime.unwrap_or(self.newest_regime + 1);
        self.newest_regime = self.newest_regime.max(regime);
        state.membership.make_primary(regime);
        regime
    }

    /// Follows a refit, which may have changed what a test would find.
    pub fn shorten_waits(states: &mut [HiddenState]) {
        states.iter_mut().for_each(|state| state.membership.retest_rows /= RETEST_DECAY_DIVISOR);
    }

    /// Looks at the belief after the last of `rows`. `values` is scratch space.
    #[inline]
    pub fn review(
        &mut self,
        hmm: &mut AdaptiveHmm,
        rows: RowSlice,
        tuning: &Tuning,
        values: &mut Vec<f64>,
    ) -> Option<AnnouncedChange> {
        let leader = hmm.leader();
        let mut visit = self.visit(hmm, leader, rows).filter(|visit| visit.is_due(tuning))?;
        let old_state = self.representative_state(hmm, leader);
        visit.is_excursion = is_excursion(hmm, leader, self.current_regime, rows, tuning);
        if visit.known.is_some() && visit.is_excursion {
            // From the next row on it is tested as a secondary state.
            hmm.states[leader].membership.regime = Some(self.current_regime);
            return None;
        }
        if visit.known.is_some() && visit.rows < tuning.thresholds.birth_rows && is_lull(hmm, leader, old_state) {
            return None;
        }
        if is_large(&hmm.states[old_state], &hmm.states[leader], tuning.min_change)
            && (visit.membership.from_split || self.looks_different(&visit, hmm, rows, tuning, values))
        {
            return self.announce(&visit, hmm, leader, old_state, tuning);
        }
        // A test is costly, so each failure lengthens the wait.
        let membership = &mut hmm.states[leader].membership;
        membership.retest_rows = visit.rows + visit.rows / RETEST_GROWTH_DIVISOR + 1;
        if visit.known.is_some() && visit.rows < tuning.longest_wait() {
            membership.retest_rows = membership.retest_rows.min(tuning.longest_wait());
        }
        membership.from_split = false;
        membership.regime.get_or_insert(self.current_regime);
        None
    }

    #[inline]
    fn visit(&mut self, hmm: &AdaptiveHmm, leader: usize, rows: RowSlice) -> Option<Visit> {
        let HiddenState { belief, entered, membership, .. } = hmm.states[leader];
        if belief < VISIT_BELIEF {
            return None;
        }
        let is_current = |membership: &Membership| membership.regime == Some(self.current_regime);
        self.left_since = if is_current(&membership) { None } else { self.left_since.or(Some(entered)) };
        if is_current(&membership) && membership.is_primary() {
            return None;
        }
        let others = hmm.states.iter().enumerate().filter(|(at, state)| *at != leader && is_current(&state.membership));
        if others.map(|(_, state)| state.belief).sum::<f64>() > MOST_REMAINING_BELIEF {
            return None;
        }
        let known = membership.regime.filter(|&regime| regime != self.current_regime);
        let since = known.and(self.left_since).unwrap_or(entered).max(self.announced().since + 1).min(rows.end() - 1);
        Some(Visit {
            membership,
            known,
            since,
            rows: rows.end() - since,
            own_rows: rows.end() - entered,
            is_excursion: false,
        })
    }

    fn looks_different(
        &self,
        visit: &Visit,
        hmm: &AdaptiveHmm,
        rows: RowSlice,
        tuning: &Tuning,
        values: &mut Vec<f64>,
    ) -> bool {
        let (previous, present, thresholds) = (self.previous(), self.announced(), &tuning.thresholds);
        let mut past = rows.between(present.since, visit.since);
        let is_flapping = visit.known == Some(previous.regime)
            && present.since - previous.since < tuning.min_stay
            && visit.since - present.since < FLICKER_GAP * tuning.min_stay;
        if visit.known.is_some() && visit.rows >= tuning.longest_wait() {
            return true;
        } else if visit.is_excursion {
            // It must outdo the earlier ones, whether they were announced or not.
            past = rows.between(rows.start, visit.since);
        } else if is_flapping {
            // The last brief visit is then part of the past, and this one must outdo it.
            past = rows.between(previous.since, visit.since);
        } else if visit.known.is_some()
            && visit.membership.is_primary()
            && BRIEF_STAY_DIVISOR * (visit.since - present.since) < tuning.min_stay
        {
            // The end of a brief incident, which has too few rows to stand out from.
            return true;
        } else if visit.since - present.since < tuning.longest_wait() {
            let earlier = self.stays.windows(2).filter(|pair| pair[0].regime == present.regime);
            past = earlier
                .map(|pair| rows.between(pair[0].since, pair[1].since))
                .chain([past])
                .max_by_key(|past| past.len())
                .unwrap_or(past);
        }
        let is_trusted = visit.known.is_some() && !(visit.membership.flickers && visit.membership.is_primary());
        let times = if is_trusted { thresholds.known_contrast } else { thresholds.new_contrast };
        let times = times * (1.0 + thresholds.short_past / past.len() as f64);
        let run_times = if visit.is_excursion { EXCURSION_CONTRAST * times } else { times };
        stands_out(past, rows.from(visit.since), &hmm.columns, run_times, values)
            || (visit.is_novel() && steps_out(past, rows, visit.since, &hmm.columns, times, values))
    }

    fn announce(
        &mut self,
        visit: &Visit,
        hmm: &mut AdaptiveHmm,
        state: usize,
        old_state: usize,
        tuning: &Tuning,
    ) -> Option<AnnouncedChange> {
        let regime = visit.known.unwrap_or_else(|| self.assign_regime(&mut hmm.states[state]));
        hmm.states.iter_mut().for_each(|state| state.membership.retest_rows = 0);
        (self.current_regime, self.left_since) = (regime, None);
        let ended = self.announced();
        if regime == ended.regime {
            return None;
        }
        let was_transient = visit.since - ended.since < tuning.min_stay && regime != self.previous().regime;
        let transient_stays = &mut hmm.states[old_state].membership.transient_stays;
        *transient_stays = if was_transient { transient_stays.saturating_add(1) } else { 0 };

        let stay = Stay { since: visit.since, regime };
        self.stays.push(stay);
        let old = self.stays.iter().rposition(|old| old.since + (RING_ROWS as u64) < stay.since).unwrap_or(0);
        self.stays.drain(..old.min(self.stays.len() - 2));
        Some(AnnouncedChange { state, old_state, stay, novel: visit.is_novel() })
    }

    /// The state that best describes the announced regime.
    fn representative_state(&self, hmm: &AdaptiveHmm, leader: usize) -> usize {
        let rank = |&at: &usize| {
            let HiddenState { membership, last_seen, .. } = &hmm.states[at];
            (at != leader, membership.regime == Some(self.current_regime), membership.is_primary(), *last_seen)
        };
        (0..hmm.states.len()).max_by_key(rank).unwrap_or(leader)
    }
}

/// Whether the level or the spread of some column moves by `min_change` times its old level.
pub fn is_large(old: &HiddenState, new: &HiddenState, min_change: f64) -> bool {
    min_change == 0.0
        || old.predictors.iter().zip(&new.predictors).any(|(old, new)| {
            let moved = (new.mean - old.mean).abs().max((new.variance.sqrt() - old.variance.sqrt()).abs());
            moved > 0.0 && moved >= min_change * old.mean.abs()
        })
}
