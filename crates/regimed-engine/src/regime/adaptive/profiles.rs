//! What the hidden states look like, in the terms that explanations use.

use super::column::median;
use super::hmm::Hmm;
use super::predictor::PARTNER;
use super::student::GAUSSIAN_SCALE;
use crate::regime::explain::{DRIFTING, Profile};
use crate::regime::ring::Rows;

/// The level of a state that drifts is read from at most so many rows next to the change.
pub const NEARBY_ROWS: u64 = 32;
/// So many equal values in a row have no spread, whatever a young state has guessed.
const STUCK_ROWS: usize = 8;

impl Hmm {
    /// One for each column. Where `nearby` rows of the state clearly lie elsewhere than its mean, they give the level.
    pub fn profiles(&self, state: usize, nearby: Rows) -> Vec<Profile> {
        let predictors = &self.states[state].predictors;
        let profile = |index: usize| {
            let (column, predictor) = (&self.columns[index], &predictors[index]);
            if !column.is_awake() {
                return Profile::plain(column.last().unwrap_or(f64::NAN), 0.0);
            }
            let (mut mean, mut spread) = (predictor.mean, (predictor.variance / GAUSSIAN_SCALE).sqrt());
            let mut values: Vec<f64> = nearby.column(index).collect();
            if values.len() >= 2 {
                let chance = if predictor.persistence > DRIFTING {
                    9.0 * predictor.noise / values.len() as f64
                } else {
                    4.0 * predictor.variance
                };
                let level = median(&mut values);
                if values.iter().all(|&value| value == level)
                    && (values.len() >= STUCK_ROWS || predictor.noise < column.floor())
                {
                    (mean, spread) = (level, 0.0);
                } else if (level - mean).powi(2) > chance {
                    mean = level;
                }
            }
            let correlation = column.partner.filter(|&partner| self.columns[partner].is_awake()).map(|partner| {
                let shared = predictor.coefficients[PARTNER];
                (partner, shared / (shared * shared + predictor.noise + column.floor()).sqrt())
            });
            Profile { mean, spread, persistence: predictor.persistence, correlation }
        };
        (0..self.columns.len()).map(profile).collect()
    }
}
