//! Decides when a move of the belief is a change of regime.

use serde::{Deserialize, Serialize};

use super::Rules;
use super::contrast::{stands_out, steps_out};
use super::hmm::{Hmm, State};
use super::standing::{FLICKER_GAP, Standing};
use crate::regime::ring::{RING_ROWS, Rows};
use crate::regime::step::Stay;

/// The belief that a state needs, and the most that the announced regime may keep.
const ARRIVED: f64 = 0.9;
const LEFT: f64 = 0.01;
/// A guest that has not stood out after so many rows is part of its regime.
const SETTLED_ROWS: u64 = 128;
/// An excursion needs so many times the contrast of a new regime, since the rows that are kept hold only a few others.
const EXCURSION: f64 = 2.0;

/// A change that has just been announced.
pub struct Announcement {
    /// The state that speaks for the new regime, and the one that spoke for the old.
    pub state: usize,
    pub old_state: usize,
    pub stay: Stay,
    pub novel: bool,
}

/// The present visit of a leader that is not the founder of the announced regime.
struct Visit {
    standing: Standing,
    /// The other regime that the leader counts towards, if any.
    known: Option<u32>,
    since: u64,
    /// The rows from `since` on, and those of them that are the leader's own.
    rows: u64,
    own_rows: u64,
    /// Found out only once the visit is due.
    is_excursion: bool,
}

impl Visit {
    fn is_novel(&self) -> bool {
        self.known.is_none() && self.standing.own.is_none()
    }

    /// Whether it has lasted long enough to be judged.
    fn is_due(&self, rules: &Rules) -> bool {
        let Self { standing, known, rows, own_rows, .. } = self;
        let own_needed = if standing.is_passage() {
            rules.min_stay
        } else if known.is_some() && !standing.is_founder() {
            // The guests of another regime may take turns.
            0
        } else if standing.flickers {
            rules.min_stay / 2
        } else {
            rules.strictness.least_rows
        };
        let has_settled = known.is_none() && *rows > SETTLED_ROWS.max(rules.min_stay);
        standing.proven
            || (*own_rows >= own_needed && *rows >= standing.patience.max(rules.strictness.least_rows) && !has_settled)
    }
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

    pub fn previous(&self) -> Stay {
        self.stays[self.stays.len() - 2]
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
        let mut visit = self.visit(hmm, leader, rows).filter(|visit| visit.is_due(rules))?;
        let old_state = self.spokesman(hmm, leader);
        visit.is_excursion = hmm.is_excursion(leader, self.home, rows, rules);
        if visit.known.is_some() && visit.is_excursion {
            // From the next row on it is judged as a guest.
            hmm.states[leader].standing.regime = Some(self.home);
            return None;
        }
        if visit.known.is_some() && visit.rows < rules.strictness.birth_rows && hmm.is_lull(leader, old_state) {
            return None;
        }
        if is_large(&hmm.states[old_state], &hmm.states[leader], rules.min_change)
            && (visit.standing.proven || self.looks_different(&visit, hmm, rows, rules, values))
        {
            return self.announce(&visit, hmm, leader, old_state, rules);
        }
        // Judging is costly, so each failure buys a longer wait.
        let standing = &mut hmm.states[leader].standing;
        standing.patience = visit.rows + visit.rows / 5 + 1;
        if visit.known.is_some() && visit.rows < rules.longest_wait() {
            standing.patience = standing.patience.min(rules.longest_wait());
        }
        standing.proven = false;
        standing.regime.get_or_insert(self.home);
        None
    }

    #[inline]
    fn visit(&mut self, hmm: &Hmm, leader: usize, rows: Rows) -> Option<Visit> {
        let State { belief, entered, standing, .. } = hmm.states[leader];
        if belief < ARRIVED {
            return None;
        }
        let is_home = |standing: &Standing| standing.regime == Some(self.home);
        self.away = if is_home(&standing) { None } else { self.away.or(Some(entered)) };
        if is_home(&standing) && standing.is_founder() {
            return None;
        }
        let rivals = hmm.states.iter().enumerate().filter(|(at, state)| *at != leader && is_home(&state.standing));
        if rivals.map(|(_, state)| state.belief).sum::<f64>() > LEFT {
            return None;
        }
        let known = standing.regime.filter(|&regime| regime != self.home);
        let since = known.and(self.away).unwrap_or(entered).max(self.announced().since + 1).min(rows.end() - 1);
        Some(Visit {
            standing,
            known,
            since,
            rows: rows.end() - since,
            own_rows: rows.end() - entered,
            is_excursion: false,
        })
    }

    fn looks_different(&self, visit: &Visit, hmm: &Hmm, rows: Rows, rules: &Rules, values: &mut Vec<f64>) -> bool {
        let (previous, present, strictness) = (self.previous(), self.announced(), &rules.strictness);
        let mut past = rows.between(present.since, visit.since);
        let is_flapping = visit.known == Some(previous.regime)
            && present.since - previous.since < rules.min_stay
            && visit.since - present.since < FLICKER_GAP * rules.min_stay;
        if visit.known.is_some() && visit.rows >= rules.longest_wait() {
            return true;
        } else if visit.is_excursion {
            // It must outdo the earlier ones, whether they were announced or not.
            past = rows.between(rows.start, visit.since);
        } else if is_flapping {
            // The last brief visit is then part of the past, and this one must outdo it.
            past = rows.between(previous.since, visit.since);
        } else if visit.known.is_some()
            && visit.standing.is_founder()
            && 2 * (visit.since - present.since) < rules.min_stay
        {
            // The end of a brief incident, which has too few rows to stand out from.
            return true;
        } else if visit.since - present.since < rules.longest_wait() {
            let earlier = self.stays.windows(2).filter(|pair| pair[0].regime == present.regime);
            past = earlier
                .map(|pair| rows.between(pair[0].since, pair[1].since))
                .chain([past])
                .max_by_key(|past| past.len())
                .unwrap_or(past);
        }
        let is_trusted = visit.known.is_some() && !(visit.standing.flickers && visit.standing.is_founder());
        let times = if is_trusted { strictness.known_contrast } else { strictness.new_contrast };
        let times = times * (1.0 + strictness.short_past / past.len() as f64);
        let run_times = if visit.is_excursion { EXCURSION * times } else { times };
        stands_out(past, rows.from(visit.since), &hmm.columns, run_times, values)
            || (visit.is_novel() && steps_out(past, rows, visit.since, &hmm.columns, times, values))
    }

    fn announce(
        &mut self,
        visit: &Visit,
        hmm: &mut Hmm,
        state: usize,
        old_state: usize,
        rules: &Rules,
    ) -> Option<Announcement> {
        let regime = visit.known.unwrap_or_else(|| self.found(&mut hmm.states[state]));
        hmm.states.iter_mut().for_each(|state| state.standing.patience = 0);
        (self.home, self.away) = (regime, None);
        let ended = self.announced();
        if regime == ended.regime {
            return None;
        }
        let was_passage = visit.since - ended.since < rules.min_stay && regime != self.previous().regime;
        let passages = &mut hmm.states[old_state].standing.passages;
        *passages = if was_passage { passages.saturating_add(1) } else { 0 };

        let stay = Stay { since: visit.since, regime };
        self.stays.push(stay);
        let old = self.stays.iter().rposition(|old| old.since + (RING_ROWS as u64) < stay.since).unwrap_or(0);
        self.stays.drain(..old.min(self.stays.len() - 2));
        Some(Announcement { state, old_state, stay, novel: visit.is_novel() })
    }

    /// The state that best describes the announced regime.
    fn spokesman(&self, hmm: &Hmm, leader: usize) -> usize {
        let rank = |&at: &usize| {
            let State { standing, last_seen, .. } = &hmm.states[at];
            (at != leader, standing.regime == Some(self.home), standing.is_founder(), *last_seen)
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
