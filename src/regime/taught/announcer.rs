//! Decides when a move of the belief is a change of regime.

use serde::{Deserialize, Serialize};

use super::Rules;
use super::contrast::stands_out;
use super::hmm::{Hmm, State};
use super::ring::{RING_ROWS, Rows};
use super::standing::{FLICKER_GAP, Standing};
use crate::regime::method::Stay;

/// The belief that a state needs, and the most that the announced regime may keep.
const ARRIVED: f64 = 0.9;
const LEFT: f64 = 0.01;
/// A guest that has not stood out after so many rows is part of its regime.
const SETTLED_ROWS: u64 = 128;

/// A change that has just been announced.
pub struct Announcement {
    /// The state that speaks for the new regime, and the one that spoke for the old.
    pub state: usize,
    pub old_state: usize,
    pub stay: Stay,
    pub novel: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announcer {
    /// The stays that reach into the ring, and at least the last two. The last is the announced one.
    pub stays: Vec<Stay>,
    /// The announced regime or, after a merge, the older one that it has become.
    pub home: u32,
    newest: u32,
    /// The first row since which no state of `home` has led.
    away: Option<u64>,
}

impl Announcer {
    pub fn new() -> Self {
        Self { stays: vec![Stay::default(); 2], home: 0, newest: 0, away: None }
    }

    #[inline]
    pub fn announced(&self) -> Stay {
        self.stays[self.stays.len() - 1]
    }

    /// The number under which users see a state's belief.
    #[inline]
    pub fn shown_as(&self, state: &State) -> u32 {
        state.standing.regime.filter(|&regime| regime != self.home).unwrap_or(self.announced().regime)
    }

    /// Makes `state` the founder of the regime that it had before or of a new one, and returns the number.
    pub fn found(&mut self, state: &mut State) -> u32 {
        let regime = state.standing.own.unwrap_or(self.newest + 1);
        self.newest = self.newest.max(regime);
        state.standing.found(regime);
        regime
    }

    /// Looks at the belief after the last of `rows`. `values` is scratch space.
    #[inline]
    pub fn review(&mut self, hmm: &mut Hmm, rows: Rows, rules: &Rules, values: &mut Vec<f64>) -> Option<Announcement> {
        let leader = hmm.leader();
        let State { belief, entered, standing, .. } = hmm.states[leader];
        if belief < ARRIVED {
            return None;
        }
        let is_home = standing.regime == Some(self.home);
        self.away = if is_home { None } else { self.away.or(Some(entered)) };
        if is_home && standing.is_founder() {
            return None;
        }
        let rivals = hmm.states.iter().enumerate().filter(|&(at, _)| at != leader).map(|(_, state)| state);
        let kept: f64 = rivals.filter(|state| state.standing.regime == Some(self.home)).map(|state| state.belief).sum();
        if kept > LEFT {
            return None;
        }
        self.judge(hmm, leader, rows, rules, values)
    }

    /// Judges the visit of a leader that is not the founder of the announced regime.
    fn judge(
        &mut self,
        hmm: &mut Hmm,
        leader: usize,
        rows: Rows,
        rules: &Rules,
        values: &mut Vec<f64>,
    ) -> Option<Announcement> {
        let State { entered, standing, .. } = hmm.states[leader];
        let known = standing.regime.filter(|&regime| regime != self.home);
        let start = if known.is_some() { self.away.unwrap_or(entered) } else { entered };
        let since = start.max(self.announced().since + 1).min(rows.end() - 1);
        let run = rows.end() - since;
        let is_due = match known {
            Some(_) if standing.is_founder() => rows.end() - entered >= rules.strictness.least_rows,
            Some(_) => true,
            None => run <= SETTLED_ROWS.max(rules.min_stay) && (!standing.flickers || 2 * run >= rules.min_stay),
        };
        let is_due = standing.proven || (is_due && run >= standing.patience.max(rules.strictness.least_rows));
        if !is_due {
            return None;
        }

        let old_state = self.spokesman(hmm, leader);
        let looks_different = standing.proven || self.looks_different(hmm, &standing, rows, since, rules, values);
        if !(looks_different && is_large(&hmm.states[old_state], &hmm.states[leader], rules.min_change)) {
            // Judging is costly, so each failure buys a longer wait.
            let standing = &mut hmm.states[leader].standing;
            standing.patience = run + run / 5 + 1;
            standing.proven = false;
            standing.regime.get_or_insert(self.home);
            if known.is_some() && run < rules.longest_wait() {
                standing.patience = standing.patience.min(rules.longest_wait());
            }
            return None;
        }

        let novel = known.is_none() && standing.own.is_none();
        let regime = known.unwrap_or_else(|| self.found(&mut hmm.states[leader]));
        hmm.states.iter_mut().for_each(|state| state.standing.patience = 0);
        (self.home, self.away) = (regime, None);
        if regime == self.announced().regime {
            return None;
        }
        let stay = Stay { since, regime };
        self.stays.push(stay);
        let old = self.stays.iter().rposition(|stay| stay.since + (RING_ROWS as u64) < since).unwrap_or(0);
        self.stays.drain(..old.min(self.stays.len() - 2));
        Some(Announcement { state: leader, old_state, stay, novel })
    }

    fn looks_different(
        &self,
        hmm: &Hmm,
        target: &Standing,
        rows: Rows,
        since: u64,
        rules: &Rules,
        values: &mut Vec<f64>,
    ) -> bool {
        let known = target.regime.filter(|&regime| regime != self.home);
        let (previous, present) = (self.stays[self.stays.len() - 2], self.announced());
        // Going straight back to a regime that was only briefly visited is flapping: then that visit is part of the past.
        let is_flapping = known == Some(previous.regime)
            && present.since - previous.since < rules.min_stay
            && since - present.since < FLICKER_GAP * rules.min_stay;
        let from = if is_flapping { previous.since } else { present.since };
        let times = match known {
            None => rules.strictness.new_contrast,
            Some(_) if rows.end() - since >= rules.longest_wait() => return true,
            Some(_) if target.is_founder() && !is_flapping && 2 * (since - from) < rules.min_stay => return true,
            Some(_) => rules.strictness.known_contrast,
        };
        stands_out(rows.between(from, since), rows.from(since), &hmm.columns, times, values)
    }

    /// The state that best describes the announced regime.
    fn spokesman(&self, hmm: &Hmm, leader: usize) -> usize {
        let rank = |&at: &usize| {
            let State { standing, last_seen, .. } = &hmm.states[at];
            (at != leader, standing.regime == Some(self.home), !standing.flickers, *last_seen)
        };
        (0..hmm.states.len()).max_by_key(rank).unwrap_or(leader)
    }
}

/// Whether the level or the spread of some column moves by `min_change` times its old level.
pub fn is_large(old: &State, new: &State, min_change: f64) -> bool {
    min_change == 0.0
        || old.predictors.iter().zip(&new.predictors).any(|(old, new)| {
            let moved = (new.mean - old.mean).abs().max((new.variance.sqrt() - old.variance.sqrt()).abs());
            moved > 0.0 && moved >= min_change * old.mean.abs()
        })
}
