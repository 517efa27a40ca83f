//! From data to a trained HMM: by counting, from a given model, or from nothing.

use rayon::prelude::*;

use super::counts::Counts;
use super::supervised::SupervisedEm;
use super::{BaumWelch, Hmm};
use crate::model::invalid::require;
use crate::model::{
    AnyEmission, Convergence, Covariance, Dirichlet, Em, Gaussians, Invalid, Prior, StopReason, Workspace,
};

/// EM has converged when an iteration gains less than this for each row.
const TOLERANCE: f64 = 1e-6;
/// A search tries this many first guesses, each for a few iterations.
const ATTEMPTS: u64 = 8;
const TRIAL_ITERATIONS: usize = 15;
/// On more data than this, a search looks at evenly spread slices.
const SEARCH_ROWS: usize = 1 << 15;
const SLICE_ROWS: usize = 128;
/// The number of states is chosen from 1 to this.
const MOST_CHOSEN_STATES: usize = 16;

/// Data, with how to learn from it.
#[derive(Clone, Debug)]
pub struct Training<'a> {
    /// The sequences, none of them empty.
    pub sequences: &'a [&'a [f64]],
    /// What is assumed beforehand.
    pub prior: Prior,
    /// The most iterations of Baum-Welch.
    pub iterations: usize,
    /// Chooses among the random first guesses.
    pub seed: u64,
}

/// A model with how its training ended.
#[derive(Clone, Debug)]
pub struct FittedHmm {
    /// The trained model.
    pub hmm: Hmm,
    /// How far Baum-Welch came.
    pub convergence: Convergence,
}

impl Training<'_> {
    /// A blank model of these `columns` with diagonal Gaussian states.
    pub fn gaussian(&self, columns: Vec<String>, states: usize) -> Result<Hmm, Invalid> {
        let gaussians = Gaussians::blank(states, Covariance::Diag, self.sequences, &self.prior);
        Hmm::uniform(columns, 1, AnyEmission::Gaussian(gaussians))
    }

    /// Baum-Welch from the parameters that `hmm` has.
    pub fn refine(&self, mut hmm: Hmm) -> Result<FittedHmm, Invalid> {
        let mut prior = self.prior.clone();
        if let Some(gaussians) = hmm.emission.gaussians() {
            gaussians.admit(&mut prior);
        }
        let tolerance = TOLERANCE * self.rows() as f64;
        let convergence = BaumWelch::new(&mut hmm, self.sequences, &prior).improve(self.iterations, tolerance);
        require!(convergence.stop_reason != StopReason::Impossible, "the initial model cannot produce this data");
        Ok(FittedHmm { hmm, convergence })
    }

    /// Baum-Welch from the best of several first guesses, for a model shaped like `blank`.
    pub fn search(&self, blank: &Hmm) -> Result<FittedHmm, Invalid> {
        let sample = self.sample();
        self.refine(Training { sequences: &sample, ..self.clone() }.best_guess(blank)?.hmm)
    }

    /// Like [`Training::search`], with the number of states that has the best Bayesian information criterion.
    pub fn choose_states(&self, blank: impl Fn(usize) -> Result<Hmm, Invalid>) -> Result<FittedHmm, Invalid> {
        let sample = self.sample();
        let trial = Training { sequences: &sample, ..self.clone() };
        // Fewer rows than five for each state would let a state sit on a single value.
        let sizes = (1..=MOST_CHOSEN_STATES.min(trial.rows() / 5).max(1)).take_while(|&k| k == 1 || blank(k).is_ok());
        self.refine(trial.choose(sizes, |states| Ok(trial.refine(trial.best_guess(&blank(states)?)?.hmm)?.hmm))?)
    }

    /// Of the models that `fit` gives for `sizes`, the one with the best Bayesian information criterion. It stops once
    /// two in a row have been no better. There must be a size.
    pub(super) fn choose(
        &self,
        sizes: impl Iterator<Item = usize>,
        fit: impl Fn(usize) -> Result<Hmm, Invalid>,
    ) -> Result<Hmm, Invalid> {
        let (mut best, mut workspace) = (None::<(f64, usize, Hmm)>, Workspace::default());
        for size in sizes {
            if best.as_ref().is_some_and(|best| size > best.1 + 2) {
                break;
            }
            let hmm = fit(size)?;
            let penalty = 0.5 * hmm.parameters() as f64 * (self.rows().max(8) as f64).ln();
            let merit =
                self.sequences.iter().map(|rows| hmm.log_likelihood(rows, &mut workspace)).sum::<f64>() - penalty;
            if best.as_ref().is_none_or(|best| merit > best.0) {
                best = Some((merit, size, hmm));
            }
        }
        Ok(best.expect("there is a size").2)
    }

    /// Trains `hmm` on rows whose states are known: `labels` has one for each row of one sequence after another.
    pub fn count(&self, mut hmm: Hmm, labels: &[usize]) -> Hmm {
        // Correlated columns fill each other's gaps, and those guesses improve with the model. So do those at
        // which component of a mixture spoke.
        let has_gaps = || self.sequences.iter().any(|rows| rows.iter().any(|value| value.is_nan()));
        let has_guesses = match &hmm.emission {
            AnyEmission::Gaussian(gaussians) => gaussians.shape() == Covariance::Full && has_gaps(),
            AnyEmission::Mixture(_) => true,
            AnyEmission::Categorical(_) => false,
        };
        let mut em = SupervisedEm { hmm: &mut hmm, sequences: self.sequences, prior: &self.prior, labels };
        em.maximise();
        if has_guesses {
            em.improve(self.iterations.saturating_sub(1), TOLERANCE * self.rows() as f64);
        }
        hmm
    }

    /// Takes as the prior on transitions the one that `hmm`'s rows have in common, under these `labels` or else under
    /// its own beliefs. A given `concentration` fixes that prior's strength.
    pub fn learn_prior(&mut self, hmm: &mut Hmm, labels: Option<&[usize]>, concentration: Option<f64>) {
        let states = hmm.states();
        let counts = match labels {
            Some(labels) => Counts::of_labelled(hmm, self.sequences, labels, 0.0).transitions,
            None => {
                let mut baum_welch = BaumWelch::new(hmm, self.sequences, &self.prior);
                baum_welch.expect();
                baum_welch.counts().transitions.clone()
            }
        };
        self.prior.transitions = Dirichlet::shared_by(&counts, states, concentration);
    }

    pub(super) fn best_guess(&self, blank: &Hmm) -> Result<FittedHmm, Invalid> {
        let trial = Training { iterations: TRIAL_ITERATIONS.min(self.iterations), ..self.clone() };
        let attempt = |attempt: u64| {
            let mut hmm = blank.clone();
            hmm.seed(self.sequences, &self.prior, self.seed.wrapping_mul(ATTEMPTS).wrapping_add(attempt));
            trial.refine(hmm)
        };
        let fits: Vec<FittedHmm> = (0..ATTEMPTS).into_par_iter().map(attempt).collect::<Result<_, _>>()?;
        // A later attempt must be clearly better, or rounding would choose between two numberings of one model.
        let better = |best: FittedHmm, next: FittedHmm| {
            if next.convergence.objective > best.convergence.objective + 0.1 { next } else { best }
        };
        Ok(fits.into_iter().reduce(better).expect("there is an attempt"))
    }

    pub(super) fn rows(&self) -> usize {
        self.sequences.iter().map(|rows| rows.len()).sum::<usize>() / self.prior.floors.len()
    }

    pub(super) fn sample(&self) -> Vec<&[f64]> {
        if self.rows() <= SEARCH_ROWS {
            return self.sequences.to_vec();
        }
        let slices = self.sequences.iter().flat_map(|rows| rows.chunks(SLICE_ROWS * self.prior.floors.len()));
        slices.step_by(self.rows().div_ceil(SEARCH_ROWS)).collect()
    }
}
