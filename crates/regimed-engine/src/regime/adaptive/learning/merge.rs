//! Keeps the states few: duplicates merge, and past a limit the least useful goes.

use super::refit::Refit;
use crate::regime::adaptive::model::{AdaptiveHmm, HiddenState, Membership, Predictor, scored_columns};
use crate::regime::tuning::MERGE_NATS;
use regimed_models::model::Em;

impl Refit<'_> {
    /// After a maximisation, merges one pair of duplicates. Returns the state that is kept, and the membership that the
    /// other had.
    pub fn merge_duplicates(&mut self) -> Option<(usize, Membership)> {
        let active = &self.scratch.active;
        let mut pairs = (0..self.hmm.states.len()).flat_map(|younger| (0..younger).map(move |older| (older, younger)));
        let (older, younger) = pairs.find(|&(a, b)| {
            (active.contains(&a) || active.contains(&b)) && self.explains(a, b) && self.explains(b, a)
        })?;
        let gone = self.hmm.remove(younger, older);
        let kept = &mut self.hmm.states[older];
        if gone.stays.rows > kept.stays.rows {
            kept.predictors = gone.predictors;
        }
        kept.archive.iter_mut().zip(&gone.archive).for_each(|(own, other)| own.merge(other));
        kept.archived_stays.add(gone.archived_stays);
        kept.last_seen = kept.last_seen.max(gone.last_seen);
        self.improve(1, 0.0);
        Some((older, gone.membership))
    }

    fn explains(&self, state: usize, other: usize) -> bool {
        scored_columns(&self.hmm.columns, &self.hmm.order).all(|(index, column)| {
            let (statistics, floor) = (&self.scratch.totals[other][index], column.floor());
            let [ours, theirs] = [state, other].map(|at| &self.hmm.states[at].predictors[index]);
            let cost = |by: &Predictor| 0.5 * ((by.noise + floor).ln() + statistics.error_of(by) / (by.noise + floor));
            statistics.rows() < 1.0 || cost(ours) - cost(theirs) < MERGE_NATS
        })
    }
}

/// Above `most` states, forgets the one that has been used least for how long it has been away.
pub fn prune(hmm: &mut AdaptiveHmm, most: usize, now: u64, is_protected: impl Fn(&HiddenState) -> bool) {
    while hmm.states.len() > most {
        let leader = hmm.leader();
        let spare = (0..hmm.states.len()).filter(|&at| at != leader && !is_protected(&hmm.states[at]));
        let worth = |&at: &usize| hmm.states[at].stays.rows / (now - hmm.states[at].last_seen + 1) as f64;
        let Some(least_used) = spare.min_by(|a, b| worth(a).total_cmp(&worth(b))) else { return };
        hmm.remove(least_used, leader);
    }
}
