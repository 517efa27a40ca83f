//! What the hidden states look like, in the terms that explanations use.

use crate::regime::adaptive::model::student::GAUSSIAN_SCALE;
use crate::regime::adaptive::model::{AdaptiveHmm, PARTNER, median};
use crate::regime::adaptive::tuning::{DRIFTING_LEVEL_Z2, STEADY_LEVEL_Z2, STUCK_ROWS};
use crate::regime::explain::{DRIFTING_PERSISTENCE, Profile};
use crate::regime::ring::RowSlice;

/// One for each column. Where `nearby` rows of the state clearly lie elsewhere than its mean, they give the level.
pub fn profiles(hmm: &AdaptiveHmm, state: usize, nearby: RowSlice) -> Vec<Profile> {
    let predictors = &hmm.states[state].predictors;
    let profile = |index: usize| {
        let (column, predictor) = (&hmm.columns[index], &predictors[index]);
        if !column.is_scored() {
            return Profile::plain(column.last().unwrap_or(f64::NAN), 0.0);
        }
        let (mut mean, mut spread) = (predictor.mean, (predictor.variance / GAUSSIAN_SCALE).sqrt());
        let mut values: Vec<f64> = nearby.column(index).collect();
        if values.len() >= 2 {
            let chance = if predictor.persistence > DRIFTING_PERSISTENCE {
                DRIFTING_LEVEL_Z2 * predictor.noise / values.len() as f64
            } else {
                STEADY_LEVEL_Z2 * predictor.variance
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
        let correlation = column.partner.filter(|&partner| hmm.columns[partner].is_scored()).map(|partner| {
            let shared = predictor.coefficients[PARTNER];
            (partner, shared / (shared * shared + predictor.noise + column.floor()).sqrt())
        });
        Profile { mean, spread, persistence: predictor.persistence, correlation }
    };
    (0..hmm.columns.len()).map(profile).collect()
}
