//! Decides when a move of the belief is a change of regime.

use serde::{Deserialize, Serialize};

use super::contrast::Past;
use super::shifts::LevelShift;
use super::visit::Visit;
use crate::regime::adaptive::model::{AdaptiveHmm, HiddenState};
use crate::regime::ring::{RING_ROWS, RowSlice};
use crate::regime::step::Stay;
use crate::regime::tuning::{
    HOLDING_BELIEF, INCIDENT_STAYS, NEGLIGIBLE_BELIEF, OPEN_ROWS, SHIFT_INTERVAL_ROWS, TESTED_LENGTH_BITS, Tuning,
};

/// A change that has just been announced.
pub struct AnnouncedChange {
    /// The states that represent the new regime and the old.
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
    pub current_regime: u32,
    newest_regime: u32,
    /// The row of the last announcement. The rows before it have been accounted for, and no visit is dated from them.
    #[serde(default)]
    announced_at: u64,
    /// The last shift that no visit had shown, whether it was announced or not.
    #[serde(default)]
    last_step: Option<LevelShift>,
}

impl Announcer {
    pub fn new() -> Self {
        let stays = vec![Stay::default(); 2];
        Self { stays, current_regime: 0, newest_regime: 0, announced_at: 0, last_step: None }
    }

    /// Goes back to the first row, which belongs to `state`. The regimes keep their numbers.
    pub fn rewind(&mut self, state: &mut HiddenState) {
        let regime = state.membership.regime.unwrap_or_else(|| self.assign_regime(state));
        let stays = vec![Stay { since: 0, regime }; 2];
        *self = Self { stays, current_regime: regime, newest_regime: self.newest_regime, ..Self::new() };
    }

    #[inline]
    pub fn announced(&self) -> Stay {
        self.stays[self.stays.len() - 1]
    }

    pub fn previous(&self) -> Stay {
        self.stays[self.stays.len() - 2]
    }

    /// Each stay's regime, and those of `rows` that it covers.
    pub fn stays_in<'a>(&self, rows: RowSlice<'a>) -> impl Iterator<Item = (Stay, RowSlice<'a>)> {
        let ends = self.stays.iter().skip(1).map(|stay| stay.since).chain([rows.end()]);
        self.stays.iter().zip(ends).map(move |(&stay, end)| (stay, rows.between(stay.since, end)))
    }

    /// The number under which users see a state's belief.
    #[inline]
    pub fn shown_as(&self, state: &HiddenState) -> u32 {
        self.other_regime(state).unwrap_or(self.announced().regime)
    }

    /// The regime of `state`, if it has one that is not the current one.
    #[inline]
    pub fn other_regime(&self, state: &HiddenState) -> Option<u32> {
        state.membership.regime.filter(|&regime| regime != self.current_regime)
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
        let HiddenState { belief, entered, membership, .. } = hmm.states[leader];
        if belief < HOLDING_BELIEF || membership.is_primary_of(self.current_regime) {
            return None;
        }
        let is_current = |state: &HiddenState| state.membership.regime == Some(self.current_regime);
        let remaining = hmm.states.iter().enumerate().filter(|&(at, state)| at != leader && is_current(state));
        if remaining.map(|(_, state)| state.belief).sum::<f64>() > NEGLIGIBLE_BELIEF {
            return None;
        }
        let since = entered.max(self.announced_at);
        let is_change = self.test(hmm, leader, since, rows, tuning, values);
        is_change.then(|| self.announce(hmm, leader, since, rows.end() - 1)).flatten()
    }

    /// Looks for a shift of level that no visit has shown.
    #[inline]
    pub fn missed_shift(
        &mut self,
        hmm: &AdaptiveHmm,
        rows: RowSlice,
        tuning: &Tuning,
        values: &mut Vec<f64>,
    ) -> Option<LevelShift> {
        if tuning.rows_overlap {
            return None;
        }
        let is_near = |shift: &LevelShift, row: u64| shift.since < row + tuning.thresholds.birth_rows;
        let shift = LevelShift::plain_step(hmm, rows, tuning, values).or_else(|| {
            let is_due = rows.end().is_multiple_of(SHIFT_INTERVAL_ROWS);
            let followed = self.announced_at.max(hmm.states[hmm.leader()].entered);
            is_due.then(|| LevelShift::lasting(hmm, rows.from(followed), tuning, values))?
        })?;
        // The later rows of a ramp find the same step again.
        if self.last_step.is_some_and(|last| is_near(&shift, last.since)) {
            return None;
        }
        let is_repeat = self.last_step.is_some_and(|last| (last.to > last.from) == (shift.to > shift.from));
        let ends_tooth =
            is_repeat && self.tooth_column(rows.between(0, shift.since), tuning, values) == Some(shift.column);
        self.last_step = Some(LevelShift { ends_tooth, ..shift });
        let is_shown = is_near(&shift, self.announced().since) || shift.since < self.announced_at;
        let is_large = (shift.to - shift.from).abs() >= tuning.min_change * shift.from.abs();
        (is_large && !ends_tooth && !is_shown).then_some(shift)
    }

    /// Whether the visit of `state` from `since` to the end of `rows` is a change, if a test is due. A state with no
    /// regime that fails becomes a secondary state of the current one.
    pub fn test(
        &self,
        hmm: &mut AdaptiveHmm,
        state: usize,
        since: u64,
        rows: RowSlice,
        tuning: &Tuning,
        values: &mut Vec<f64>,
    ) -> bool {
        let (membership, thresholds) = (hmm.states[state].membership, &tuning.thresholds);
        let (present, length) = (self.announced(), rows.end() - since);
        let is_due = (thresholds.least_rows..=OPEN_ROWS.max(tuning.min_stay)).contains(&length)
            && (length.ilog2() < length.trailing_zeros() + TESTED_LENGTH_BITS || membership.regime.is_none());
        if !is_due || since <= present.since || membership.is_primary_of(self.current_regime) {
            return false;
        }
        hmm.states[state].membership.regime.get_or_insert(self.current_regime);

        // A brief stay a short while ago was a flap. It counts as part of the past, which this visit must outdo.
        let (known, stays) = (self.other_regime(&hmm.states[state]), hmm.states[state].stays);
        let is_flap = |&(stay, rows): &(Stay, RowSlice)| {
            Some(stay.regime) == known
                && rows.end() - stay.since.min(rows.end()) < tuning.min_stay
                && since - rows.end() < INCIDENT_STAYS * tuning.min_stay
        };
        let earlier = || self.stays_in(rows.between(0, since));
        let past = earlier().filter(|stay| stay.0.regime == present.regime || is_flap(stay)).map(|(_, rows)| rows);
        let past: Vec<_> = past.collect();
        let is_brief = stays.has_recurred() && stays.rows < stays.entries * tuning.min_stay as f64;
        let flaps = known.is_some() && (is_brief || earlier().any(|stay| is_flap(&stay)));
        let needed = if known.is_some() && !flaps { thresholds.known_contrast } else { thresholds.new_contrast };
        let past = Past { rows: &past, needed, clips: !flaps };

        let old_state = self.representative_state(hmm, state);
        let ignored = self.tooth_column(rows.between(0, since), tuning, values);
        let visit = Visit { hmm, state, old_state, rows, since, past, ignored, tuning };
        visit.is_large() && visit.begins_with_change(values)
    }

    /// Announces at the row `now` that the regime of `state` has held from `since`, unless users see that one already.
    pub fn announce(&mut self, hmm: &mut AdaptiveHmm, state: usize, since: u64, now: u64) -> Option<AnnouncedChange> {
        let (old_state, newest) = (self.representative_state(hmm, state), self.newest_regime);
        let regime =
            self.other_regime(&hmm.states[state]).unwrap_or_else(|| self.assign_regime(&mut hmm.states[state]));
        (self.current_regime, self.announced_at) = (regime, now);
        if regime == self.announced().regime {
            return None;
        }
        let stay = Stay { since, regime };
        self.stays.push(stay);
        let old = self.stays.iter().rposition(|old| old.since + (RING_ROWS as u64) < stay.since).unwrap_or(0);
        self.stays.drain(..old.min(self.stays.len() - 2));
        Some(AnnouncedChange { state, old_state, stay, novel: regime > newest })
    }

    /// The column that is on the tooth of a saw at the end of `rows`, if any.
    fn tooth_column(&self, rows: RowSlice, tuning: &Tuning, values: &mut Vec<f64>) -> Option<usize> {
        let step = self.last_step?;
        let is_near = rows.end() < step.since + tuning.thresholds.birth_rows;
        if is_near { step.ends_tooth } else { step.began_tooth(rows, values) }.then_some(step.column)
    }

    /// Makes `state` the primary state of the regime that it had before or of a new one, and returns the number.
    fn assign_regime(&mut self, state: &mut HiddenState) -> u32 {
        let regime = state.membership.own_regime.unwrap_or(self.newest_regime + 1);
        self.newest_regime = self.newest_regime.max(regime);
        state.membership.make_primary(regime);
        regime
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
