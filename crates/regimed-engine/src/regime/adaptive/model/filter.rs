//! One step of the forward filter, over the known states and the candidates together.
//!
//! The hypotheses change at every row and no score is ever far below the best, so this step works on plain
//! probabilities and does not go through `chain`.

use super::candidates::{CandidateColumn, mix_densities};
use super::hmm::{AdaptiveHmm, scored_columns};
use super::predictor::Forecast;
use super::student;
use crate::regime::tuning::{HOLDING_BELIEF, NEGLIGIBLE_BELIEF, OUTLIER_Z2, PRIOR_LEAVE, Thresholds};

#[derive(Clone, Copy, Debug)]
struct Hypothesis {
    prior: f64,
    /// The row's density, on a scale that all hypotheses share.
    score: f64,
    /// What the row multiplies the prior by: the score, clipped and normalised.
    factor: f64,
}

#[derive(Debug, Default)]
pub struct FilterScratch {
    /// Staying in each state, entering each state, each candidate, and last the candidate that begins at this row.
    hypotheses: Vec<Hypothesis>,
    /// For each column, one for each state.
    forecasts: Vec<Forecast>,
    /// Each state's density for staying, in the column in hand.
    densities: Vec<f64>,
    /// For each column, the chance that the newest candidate changes it.
    changed: Vec<f64>,
}

/// How well the model predicted a row.
#[derive(Default)]
pub struct RowFit {
    pub log_likelihood: f64,
    /// The leading state's worst error in any column, in squared spreads.
    pub worst_z2: f64,
    /// How many columns were scored.
    pub columns: usize,
    /// The belief in the candidates before the row.
    pub novelty: f64,
}

impl AdaptiveHmm {
    /// Takes the row with index `now`.
    pub fn filter(&mut self, row: &[f64], now: u64, thresholds: &Thresholds, scratch: &mut FilterScratch) -> RowFit {
        let &Thresholds { birth, clip, .. } = thresholds;
        let leader = self.leader();
        let mut fit = RowFit { novelty: self.candidates.belief(), ..RowFit::default() };
        self.set_priors(birth, &mut scratch.hypotheses);
        let best_density = self.score(row, leader, thresholds, &mut fit, scratch);

        let hypotheses = &mut scratch.hypotheses;
        let (mut total, mut marginal, mut clipped) = (0.0, 0.0, 0.0);
        for Hypothesis { prior, score, factor } in hypotheses.iter_mut() {
            total += *prior;
            marginal += *prior * *score;
            *factor = score.max(clip);
            clipped += *prior * *factor;
        }
        fit.log_likelihood += (best_density * marginal / total).ln();
        let scale = clipped.recip();
        for Hypothesis { score, factor, .. } in hypotheses.iter_mut() {
            (*score, *factor) = (*score * scale, *factor * scale);
        }

        self.update_states(row, now, scratch);
        // Dropping the candidates that have fallen far below a new one keeps a quiet key cheap.
        self.update_candidates(row, now, leader, NEGLIGIBLE_BELIEF * birth, scratch);
        fit
    }

    fn set_priors(&self, birth: f64, hypotheses: &mut Vec<Hypothesis>) {
        let fresh = |prior| Hypothesis { prior, score: 1.0, factor: 1.0 };
        let known = self.states.len();
        hypotheses.clear();
        hypotheses.resize(2 * known, fresh(0.0));
        let (stay, enter) = hypotheses.split_at_mut(known);

        // What leaves a state is shared among the others by their entry weights. `flow` is per unit of weight.
        let total_weight: f64 = self.states.iter().map(|state| state.stays.entry_weight()).sum();
        let mut flow = PRIOR_LEAVE * self.candidates.belief() / total_weight;
        for ((state, stay), enter) in self.states.iter().zip(stay).zip(&mut *enter) {
            stay.prior = state.belief;
            if known > 1 {
                let leaving = state.belief * state.stays.leave();
                stay.prior -= leaving;
                enter.prior = leaving / (total_weight - state.stays.entry_weight());
                flow += enter.prior;
            }
        }
        for (state, enter) in self.states.iter().zip(enter) {
            enter.prior = (flow - enter.prior) * state.stays.entry_weight();
        }
        hypotheses.extend(self.candidates.0.iter().map(|candidate| fresh((1.0 - PRIOR_LEAVE) * candidate.belief)));
        hypotheses.push(fresh(birth));
    }

    /// Scores every hypothesis and moves all lags on. Returns the part of the best density that is not yet in `fit`.
    fn score(
        &mut self,
        row: &[f64],
        leader: usize,
        thresholds: &Thresholds,
        fit: &mut RowFit,
        scratch: &mut FilterScratch,
    ) -> f64 {
        let FilterScratch { hypotheses, forecasts, densities, changed } = scratch;
        let known = self.states.len();
        let width = scored_columns(&self.columns, &self.order).count();
        forecasts.resize(known * row.len(), Forecast::default());
        densities.resize(known, 0.0);
        changed.clear();
        // Beforehand a new state is expected to change one column.
        changed.resize(row.len(), (width as f64).recip());

        let mut best_density = 1.0;
        for (index, column) in scored_columns(&self.columns, &self.order) {
            let (value, floor) = (row[index], column.floor());
            let forecasts = &mut forecasts[index * known..][..known];
            for (at, state) in self.states.iter_mut().enumerate() {
                let partner = column.partner.map_or(0.0, |partner| state.predictors[partner].lags.innovation);
                let predictor = &mut state.predictors[index];
                let forecast = predictor.forecast(partner, floor);
                if !value.is_nan() {
                    densities[at] = forecast.density(value);
                    hypotheses[at].score *= densities[at];
                    hypotheses[known + at].score *= predictor.entry(floor).density(value);
                }
                predictor.lags = predictor.next_lags(&predictor.lags, &forecast, value, floor);
                forecasts[at] = forecast;
            }
            let (newest, rest) = hypotheses.split_last_mut().expect("the newest candidate is always there");
            for (candidate, hypothesis) in self.candidates.0.iter_mut().zip(&mut rest[2 * known..]) {
                hypothesis.score *=
                    candidate.observe(index, column, floor, value, densities[candidate.parent], thresholds);
            }
            if value.is_nan() {
                continue;
            }
            let parent = &self.states[leader].predictors[index];
            // A new level is unknown, but is as likely as not to be out of the old one's range.
            let vague = student::vague_density(value - parent.mean, OUTLIER_Z2 * (parent.variance + floor));
            newest.score *= mix_densities(&mut changed[index], vague, densities[leader]);

            best_density *= rescale(hypotheses);
            if !(1e-50..1e50).contains(&best_density) {
                fit.log_likelihood += std::mem::replace(&mut best_density, 1.0).ln();
            }
            fit.worst_z2 = fit.worst_z2.max(forecasts[leader].z2(value));
            fit.columns += 1;
        }
        best_density
    }

    fn update_states(&mut self, row: &[f64], now: u64, FilterScratch { hypotheses, forecasts, .. }: &FilterScratch) {
        let known = self.states.len();
        for (at, state) in self.states.iter_mut().enumerate() {
            let (stay, enter) = (hypotheses[at], hypotheses[known + at]);
            let stayed = stay.prior * stay.factor;
            state.belief = stayed + enter.prior * enter.factor;
            state.entered_belief *= stay.factor;
            // Unclipped, or a visit could be dated from a row that is plainly not the state's.
            state.consider_start(now, enter.prior * enter.score);
            if state.belief > 1.0 - HOLDING_BELIEF {
                state.last_seen = now;
            }
            if stayed > HOLDING_BELIEF {
                for (index, _) in scored_columns(&self.columns, &self.order).filter(|&(index, _)| !row[index].is_nan())
                {
                    let forecast = &forecasts[index * known + at];
                    state.predictors[index].learn(&forecast.inputs, row[index], stayed * forecast.weight(row[index]));
                }
            }
        }
    }

    fn update_candidates(&mut self, row: &[f64], now: u64, leader: usize, least_belief: f64, scratch: &FilterScratch) {
        let mut beliefs = scratch.hypotheses[2 * self.states.len()..].iter().map(|own| own.prior * own.factor);
        self.candidates.0.iter_mut().zip(&mut beliefs).for_each(|(candidate, belief)| candidate.belief = belief);

        let mut newest = self.candidates.thin(now, least_belief).unwrap_or_default();
        (newest.parent, newest.entered, newest.belief) = (leader, now, beliefs.sum());
        newest.columns.clear();
        newest.columns.reserve_exact(row.len());
        for (index, (parent, column)) in self.states[leader].predictors.iter().zip(&self.columns).enumerate() {
            let value = if row[index].is_nan() { parent.mean } else { row[index] };
            let predictor = parent.shifted_to(value, column.floor());
            newest.columns.push(CandidateColumn { predictor, changed: scratch.changed[index] });
        }
        self.candidates.0.push(newest);
    }
}

/// Divides all scores by the best, which it returns. None reaches 0, so that another column can still raise it.
#[inline]
fn rescale(hypotheses: &mut [Hypothesis]) -> f64 {
    let best = hypotheses.iter().fold(1e-250, |best, own| if own.score > best { own.score } else { best });
    let scale = best.recip();
    hypotheses.iter_mut().for_each(|hypothesis| hypothesis.score = (hypothesis.score * scale).max(1e-50));
    best
}
