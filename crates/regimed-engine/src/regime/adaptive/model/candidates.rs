//! Hypotheses that a state never seen before began at some recent row. They compete in the same filter as the states.

use serde::{Deserialize, Serialize};

use super::column::Column;
use super::predictor::Predictor;
use crate::regime::tuning::{MOST_CANDIDATE_AGE, Thresholds};

/// The most that there can be: one for each power of two of age, and the newest.
pub const MOST_CANDIDATES: usize = MOST_CANDIDATE_AGE.ilog2() as usize + 2;

/// A candidate's view of one column.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CandidateColumn {
    pub predictor: Predictor,
    /// The chance that the column differs from the parent's at all. So a change in one column of many need not pay
    /// for learning the others again.
    pub changed: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Candidate {
    pub columns: Vec<CandidateColumn>,
    /// The state that was the leader when this one began.
    pub parent: usize,
    pub belief: f64,
    pub entered: u64,
}

impl Candidate {
    /// Scores and learns one column's value, given the parent's density for it. A missing value scores 1.
    #[inline]
    pub fn observe(
        &mut self,
        index: usize,
        column: &Column,
        floor: f64,
        value: f64,
        parent_density: f64,
        &Thresholds { penalty, unweighted_rows, .. }: &Thresholds,
    ) -> f64 {
        let partner = column.partner.map_or(0.0, |partner| self.columns[partner].predictor.lags.innovation);
        let CandidateColumn { predictor, changed } = &mut self.columns[index];
        let forecast = predictor.forecast(partner, floor);
        let mut density = 1.0;
        if !value.is_nan() {
            density = mix_densities(changed, penalty * forecast.density(value), parent_density);
            let weight = if predictor.rows < unweighted_rows { forecast.reliability } else { forecast.weight(value) };
            predictor.learn(&forecast.inputs, value, weight);
        }
        predictor.lags = predictor.next_lags(&predictor.lags, &forecast, value, floor);
        density
    }
}

/// The density of a value that has `own` if its column changed and `parent` if not. Updates the chance that it did.
#[inline]
pub fn mix_densities(changed: &mut f64, own: f64, parent: f64) -> f64 {
    if *changed == 1.0 {
        return own;
    }
    let either = *changed * own + (1.0 - *changed) * parent + f64::MIN_POSITIVE;
    *changed = (*changed * own / either).clamp(1e-9, 1.0 - 1e-9);
    either
}

/// Oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Candidates(pub Vec<Candidate>);

impl Candidates {
    #[inline]
    pub fn belief(&self) -> f64 {
        self.0.iter().map(|candidate| candidate.belief).sum()
    }

    pub fn best(&self) -> Option<&Candidate> {
        self.0.iter().max_by(|a, b| a.belief.total_cmp(&b.belief))
    }

    /// Drops all, and returns the belief that they held.
    pub fn clear(&mut self) -> f64 {
        self.0.drain(..).map(|candidate| candidate.belief).sum()
    }

    /// Keeps the heaviest candidate for each power of two of age, and returns a dropped one for reuse. Keeping the
    /// heaviest overall would throw each new one away before it has any evidence.
    #[inline]
    pub fn thin(&mut self, now: u64, least_belief: f64) -> Option<Candidate> {
        let class = |candidate: &Candidate| (now - candidate.entered + 1).ilog2();
        let mut dropped = None;
        for at in (0..self.0.len()).rev() {
            let candidate = &self.0[at];
            if candidate.belief < least_belief || now - candidate.entered >= MOST_CANDIDATE_AGE {
                dropped = Some(self.0.remove(at));
            } else if let Some(younger) = self.0.get(at + 1).filter(|younger| class(younger) == class(candidate)) {
                dropped = Some(self.0.remove(at + usize::from(candidate.belief >= younger.belief)));
            }
        }
        dropped
    }

    /// Follows the removal of `state` from the model.
    pub fn reparent(&mut self, state: usize, successor: usize) {
        for candidate in &mut self.0 {
            let parent = if candidate.parent == state { successor } else { candidate.parent };
            candidate.parent = parent - usize::from(parent > state);
        }
    }
}
