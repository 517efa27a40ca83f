//! Keeps the states few: twins merge, and past a limit the least useful goes.

use super::hmm::{Hmm, awake};
use super::predictor::Predictor;
use super::refit::Refit;
use super::standing::rename;
use regimed_models::model::Em;

/// States are twins if either explains the other's rows within so many nats a row, in every column.
const TWIN_NATS: f64 = 0.25;
/// Estimates from n rows differ by about this over n by chance.
const CHANCE_NATS: f64 = 2.0;

impl Refit<'_> {
    /// After a maximisation, merges one pair of twins. `home` follows its regime, if that gives way to an older one.
    pub fn merge_twins(&mut self, home: &mut u32) -> bool {
        let active = &self.scratch.active;
        let mut pairs = (0..self.hmm.states.len()).flat_map(|younger| (0..younger).map(move |older| (older, younger)));
        let Some((older, younger)) = pairs
            .find(|&(a, b)| (active.contains(&a) || active.contains(&b)) && self.explains(a, b) && self.explains(b, a))
        else {
            return false;
        };
        let gone = self.hmm.remove(younger, older);
        let kept = &mut self.hmm.states[older];
        if gone.stays.rows > kept.stays.rows {
            kept.predictors = gone.predictors;
        }
        kept.archive.iter_mut().zip(&gone.archive).for_each(|(own, other)| own.merge(other));
        kept.archived_stays.add(gone.archived_stays);
        kept.last_seen = kept.last_seen.max(gone.last_seen);
        if let Some((lost, survivor)) = kept.standing.absorb(gone.standing) {
            rename(&mut self.hmm.states, lost, survivor);
            *home = if *home == lost { survivor } else { *home };
        }
        self.improve(1, 0.0);
        true
    }

    fn explains(&self, state: usize, other: usize) -> bool {
        awake(&self.hmm.columns).all(|(index, column)| {
            let (evidence, floor) = (&self.scratch.totals[other][index], column.floor());
            let [ours, theirs] = [state, other].map(|at| &self.hmm.states[at].predictors[index]);
            let cost = |by: &Predictor| 0.5 * ((by.noise + floor).ln() + evidence.error_of(by) / (by.noise + floor));
            // Two states that both follow the last value predict alike at any level, but do not look alike.
            let level = 0.25 * (ours.mean - theirs.mean).powi(2) / (ours.variance + floor);
            let allowed = TWIN_NATS + CHANCE_NATS * (ours.rows.recip() + theirs.rows.recip());
            evidence.rows() < 1.0 || (cost(ours) - cost(theirs)).max(level) < allowed
        })
    }
}

impl Hmm {
    /// Above `most` states, forgets the one that has been used least for how long it has been away.
    pub fn prune(&mut self, most: usize, home: u32, now: u64) {
        while self.states.len() > most {
            let leader = self.leader();
            let spare = (0..self.states.len()).filter(|&at| at != leader && !self.states[at].standing.founded(home));
            let worth =
                |&at: &usize| (self.states[at].stays.rows + 10.0) / (now - self.states[at].last_seen + 1) as f64;
            let Some(victim) = spare.min_by(|a, b| worth(a).total_cmp(&worth(b))) else { return };
            self.remove(victim, leader);
        }
    }
}
