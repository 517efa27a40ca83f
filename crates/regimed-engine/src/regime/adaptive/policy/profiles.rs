//! What the hidden states look like, in the terms that explanations use.

use super::chart::Band;
use crate::regime::adaptive::model::student::GAUSSIAN_SCALE;
use crate::regime::adaptive::model::{AdaptiveHmm, PARTNER};
use crate::regime::explain::Profile;
use crate::regime::ring::RowSlice;
use crate::regime::tuning::{FEW_ROWS, OUTLIER_Z2};

/// One for each column. A state's mean may be days old, so `nearby` rows that clearly lie elsewhere give the level.
pub fn profiles(hmm: &AdaptiveHmm, state: usize, nearby: RowSlice) -> Vec<Profile> {
    let mut values = Vec::new();
    let profile = |index: usize| {
        let (column, predictor) = (&hmm.columns[index], &hmm.states[state].predictors[index]);
        let rows = Band::of(nearby, index, &mut values);
        let is_constant = values.first() == values.last();
        if !column.is_scored() {
            return Profile::plain(values.get(values.len() / 2).copied().unwrap_or(f64::NAN), 0.0);
        }
        let learned = Band { level: predictor.mean, spread: (predictor.variance / GAUSSIAN_SCALE).sqrt() };
        // A few rows do not show their own spread.
        let spread = if values.len() > FEW_ROWS { rows.spread } else { learned.spread };
        let band = if is_constant && values.len() >= if predictor.noise < column.floor() { 2 } else { FEW_ROWS } {
            Band { level: values[0], spread: 0.0 }
        } else if (rows.level - learned.level).powi(2) * values.len() as f64 > OUTLIER_Z2 * spread * spread {
            Band { level: rows.level, spread }
        } else {
            learned
        };
        let correlation = column.partner.map(|partner| {
            let shared = predictor.coefficients[PARTNER];
            (partner, shared / (shared * shared + predictor.noise + column.floor()).sqrt())
        });
        Profile { mean: band.level, spread: band.spread, persistence: predictor.persistence, correlation }
    };
    (0..hmm.columns.len()).map(profile).collect()
}
