//! Gaussians as a model file has them.

use serde::{Deserialize, Serialize};

use super::Gaussians;
use super::factor::Factor;
use crate::model::invalid::require;
use crate::model::prior::LEAST_VARIANCE;
use crate::model::serde_as::serde_as;
use crate::model::{Covariance, Emission, Invalid};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GaussiansFile {
    means: Vec<Vec<f64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    variances: Option<Vec<Vec<f64>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    covariances: Option<Vec<Vec<Vec<f64>>>>,
}

serde_as!(Gaussians, GaussiansFile);

impl TryFrom<GaussiansFile> for Gaussians {
    type Error = Invalid;

    fn try_from(GaussiansFile { means, variances, covariances }: GaussiansFile) -> Result<Self, Invalid> {
        let (states, columns) = (means.len(), means.first().map_or(0, Vec::len));
        let has_shape = |rows: &[Vec<f64>], count| rows.len() == count && rows.iter().all(|row| row.len() == columns);
        require!(columns > 0 && has_shape(&means, states), "`means` needs a row for each state, all of one length");
        require!(means.iter().flatten().all(|mean| mean.abs() <= 1e100), "`means` must lie within ±1e100");
        let (shape, entries) = match (variances, covariances) {
            (Some(variances), None) => {
                require!(has_shape(&variances, states), "`variances` needs {states} rows of {columns}, like `means`");
                let positive = variances.iter().flatten().all(|&variance| variance >= LEAST_VARIANCE);
                require!(positive, "`variances` must be positive");
                (Covariance::Diag, variances.concat())
            }
            (None, Some(matrices)) => {
                let square = matrices.len() == states && matrices.iter().all(|matrix| has_shape(matrix, columns));
                require!(square, "`covariances` needs {states} matrices of {columns} by {columns}");
                let mut entries = Vec::new();
                for (state, matrix) in matrices.iter().enumerate() {
                    check_matrix(state, matrix)?;
                    entries.extend(Covariance::Full.pairs(columns).map(|(i, j)| matrix[i][j]));
                }
                (Covariance::Full, entries)
            }
            _ => return Err(Invalid("a Gaussian emission needs either `variances` or `covariances`".into())),
        };
        Ok(Self::new(shape, columns, means.concat(), entries))
    }
}

fn check_matrix(state: usize, matrix: &[Vec<f64>]) -> Result<(), Invalid> {
    let factor = Factor::of(matrix.len(), |i, j| matrix[i][j]);
    let definite = factor.variances.iter().all(|&variance| variance >= 0.5 * LEAST_VARIANCE);
    require!(definite, "matrix {state} of `covariances` is not positive definite");
    let mirrored = |(i, j): (usize, usize)| {
        (matrix[i][j] - matrix[j][i]).abs() <= 1e-6 * matrix[i][i].sqrt() * matrix[j][j].sqrt()
    };
    require!(Covariance::Full.pairs(matrix.len()).all(mirrored), "matrix {state} of `covariances` is not symmetric");
    Ok(())
}

impl From<Gaussians> for GaussiansFile {
    fn from(gaussians: Gaussians) -> Self {
        let (columns, is_full) = (gaussians.columns, gaussians.shape == Covariance::Full);
        let rows = |values: &[f64]| values.chunks(columns).map(<[f64]>::to_vec).collect();
        let row = |state, i| (0..columns).map(|j| gaussians.covariance(state, i, j)).collect();
        let matrix = |state| (0..columns).map(|i| row(state, i)).collect();
        Self {
            means: rows(&gaussians.means),
            variances: (!is_full).then(|| rows(&gaussians.covariances)),
            covariances: is_full.then(|| (0..gaussians.states()).map(matrix).collect()),
        }
    }
}
