//! Refitting a live model on a few recent rows, without forgetting the states that those rows do not show.

use super::counts::Counts;
use super::{BaumWelch, Hmm};
use crate::model::moments::column_moments;
use crate::model::{AnyEmission, Covariance, Em, Emission, Gaussians, Moments, Prior, Workspace};

/// Each state is held where it was by this many pseudo-rows.
const ANCHOR_ROWS: f64 = 8.0;
/// A refit ends after so many iterations, or when one gains fewer nats than this.
const ITERATIONS: usize = 5;
const TOLERANCE: f64 = 0.1;
/// Enough that a long stay does not make leaving it unthinkable.
const CONCENTRATION: f64 = 0.1;
/// A new state starts on the worst run of this many rows, and is entered and left with this probability.
const SEED_ROWS: usize = 4;
const SEED_SWITCH: f64 = 0.02;

/// Baum-Welch that adds the same pseudo-counts to the real ones at each step. They are left out of the objective, so
/// it stops once the real rows gain nothing.
struct Anchored<'a> {
    baum_welch: BaumWelch<'a>,
    anchor: Counts,
}

impl Em for Anchored<'_> {
    fn expect(&mut self) -> f64 {
        self.baum_welch.expect()
    }

    fn maximise(&mut self) {
        self.baum_welch.counts().merge(&self.anchor);
        self.baum_welch.maximise();
    }
}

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
            emission: self.emission.pseudo_stats(ANCHOR_ROWS),
        };
        let start = std::mem::replace(&mut self.start, vec![1.0 / states as f64; states]);
        self.refresh_chain();
        Anchored { baum_welch: BaumWelch::new(self, &sequences, &prior), anchor }.improve(ITERATIONS, TOLERANCE);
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
        let mean = |(seen, &old): (&Moments, &f64)| if seen.weight() > 0.0 { seen.mean()[0] } else { old };
        means.extend(seen.iter().zip(old.mean(nearest)).map(mean));
        let mut covariances: Vec<f64> = (0..states).flat_map(|state| old.matrix(state)).copied().collect();
        let widened = old.matrix(nearest).iter().copied().zip(shape.pairs(columns));
        covariances.extend(widened.map(|(old, (i, j))| if i == j { old.max(seen[i].variance(0)) } else { old }));

        let old_row = |from| self.transitions(from).iter().map(|p| p * (1.0 - SEED_SWITCH)).chain([SEED_SWITCH]);
        let new_row = std::iter::repeat_n(SEED_SWITCH / states as f64, states).chain([1.0 - SEED_SWITCH]);
        let transitions = (0..states).flat_map(old_row).chain(new_row).collect();
        let emission = AnyEmission::Gaussian(Gaussians::new(shape, columns, means, covariances));
        Self::new(self.columns.clone(), 1, vec![1.0 / (states + 1) as f64; states + 1], transitions, emission).ok()
    }
}
