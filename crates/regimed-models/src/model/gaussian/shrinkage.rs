//! A prior that draws each state's covariance towards a common one, for when rows are few.
//!
//! It is a number of pseudo-rows that every state sees around its own mean.

use smallvec::SmallVec;

use super::factor::Factor;
use crate::model::{Covariance, Moments, Prior};

/// Adds the prior's pseudo-rows to `moments`, whose scatter is the part of theirs that begins at `first_entry`.
pub fn shrink(moments: &mut Moments, prior: &Prior, first_entry: usize) {
    if let Some(pseudo) = &prior.spread {
        let mean: SmallVec<[f64; 1]> = moments.mean().into();
        moments.add_group(pseudo.weight(), &mean, &pseudo.scatter()[first_entry..]);
    }
}

/// The log-likelihood of the `pseudo` rows in all states, up to a constant. `covariances` holds their matrices.
pub fn log_density(shape: Covariance, columns: usize, covariances: &[f64], pseudo: &Moments) -> f64 {
    let common = Factor::of(columns, |i, j| pseudo.covariance(i, j));
    let misfit = |matrix: &[f64]| -> f64 {
        if shape == Covariance::Diag {
            return matrix.iter().enumerate().map(|(c, variance)| variance.ln() + pseudo.variance(c) / variance).sum();
        }
        // The prior's scatter is a sum of independent directions, one for each column.
        let own = Factor::of_packed(shape, columns, matrix);
        let along = |c: usize| {
            let mut direction: Vec<f64> = (0..c).map(|_| 0.0).chain([1.0]).collect();
            direction.extend(common.lower[c + 1..].iter().map(|row| row[c]));
            own.decorrelate(&mut direction);
            common.variances[c] * direction.iter().zip(&own.variances).map(|(d, v)| d * d / v).sum::<f64>()
        };
        (0..columns).map(|c| own.variances[c].ln() + along(c)).sum()
    };
    -0.5 * pseudo.weight() * covariances.chunks_exact(shape.entries(columns)).map(misfit).sum::<f64>()
}
