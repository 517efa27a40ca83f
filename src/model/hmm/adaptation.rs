//! Refitting a live model on a few recent rows, without forgetting the states that those rows do not show.

use super::counts::Counts;
use super::{BaumWelch, Hmm};
use crate::model::gaussian::column_moments;
use crate::model::{AnyEmission, Covariance, Em, Emission, Gaussians, Prior, Workspace};

/// Each state is held where it was by this many imagined rows.
const ANCHOR_ROWS: f64 = 8.0;
const ITERATIONS: usize = 5;
/// Enough that a long stay does not make leaving it unthinkable.
const CONCENTRATION: f64 = 0.1;
/// A new state starts on the worst run of this many rows, and with this probability of being entered and of being left.
const SEED_ROWS: usize = 4;
const SEED_SWITCH: f64 = 0.02;

impl Hmm {
    /// One diagonal Gaussian state, fitted to `rows`.
    pub fn single_state(columns: &[String], rows: &[f64]) -> Self {
        let prior = Prior::new(CONCENTRATION, columns.len(), &[rows]);
        let emission = AnyEmission::Gaussian(Gaussians::blank(1, Covariance::Diag, &[rows], &prior));
        Self::uniform(columns.to_vec(), 1, emission).expect("one state is within the limits")
    }

    /// A few iterations of Baum-Welch on `rows`, which may begin in any state. As it starts from the present
    /// parameters, each state keeps its number. Rows that the model cannot produce leave it as it is.
    pub fn adapt(&mut self, rows: &[f64]) {
        let (sequences, states) = ([rows], self.states());
        let prior = Prior::new(CONCENTRATION, self.columns.len(), &sequences);
        let anchor = Counts {
            start: vec![0.0; states],
            transitions: self.transitions.iter().map(|p| p * ANCHOR_ROWS).collect(),
            emission: self.emission.imagine(ANCHOR_ROWS),
        };
        let start = std::mem::replace(&mut self.start, vec![1.0 / states as f64; states]);
        self.refresh_chain();
        let mut baum_welch = BaumWelch::new(self, &sequences, &prior);
        for _ in 0..ITERATIONS {
            if !baum_welch.expect().is_finite() {
                break;
            }
            baum_welch.counts().merge(&anchor);
            baum_welch.maximise();
        }
        self.start = start;
        self.refresh_chain();
    }

    /// For a first-order Gaussian model, a copy with one more state, on those of `rows` that it explains worst.
    pub fn with_another_state(&self, rows: &[f64], workspace: &mut Workspace) -> Option<Self> {
        let AnyEmission::Gaussian(old) = &self.emission else { return None };
        let (shape, columns, states) = (old.shape(), old.columns(), old.states());
        let runs = rows.rchunks_exact(SEED_ROWS * columns).map(|run| (self.log_likelihood(run, workspace), run));
        let (_, worst) = runs.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let nearest = self.viterbi(worst, workspace)?[SEED_ROWS - 1];
        let seen = column_moments(columns, &[worst]);

        let mut means: Vec<f64> = (0..states).flat_map(|state| old.mean(state)).copied().collect();
        means.extend(
            seen.iter()
                .zip(old.mean(nearest))
                .map(|(seen, &old)| if seen.weight() > 0.0 { seen.mean()[0] } else { old }),
        );
        let matrix = |state| shape.pairs(columns).map(move |(i, j)| old.covariance(state, i, j));
        let mut covariances: Vec<f64> = (0..states).flat_map(matrix).collect();
        let widened = matrix(nearest).zip(shape.pairs(columns));
        covariances.extend(widened.map(|(old, (i, j))| if i == j { old.max(seen[i].variance(0)) } else { old }));

        let old_row = |from| self.transitions(from).iter().map(|p| p * (1.0 - SEED_SWITCH)).chain([SEED_SWITCH]);
        let new_row = std::iter::repeat_n(SEED_SWITCH / states as f64, states).chain([1.0 - SEED_SWITCH]);
        let transitions = (0..states).flat_map(old_row).chain(new_row).collect();
        let emission = AnyEmission::Gaussian(Gaussians::new(shape, columns, means, covariances));
        Self::new(self.columns.clone(), 1, vec![1.0 / (states + 1) as f64; states + 1], transitions, emission).ok()
    }
}
