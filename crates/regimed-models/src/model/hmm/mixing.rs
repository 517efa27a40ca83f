//! Training HMMs whose states are mixtures, from HMMs whose states are single Gaussians.

use std::ops::RangeInclusive;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::{FittedHmm, Hmm, Training};
use crate::model::{AnyEmission, Gaussians, Invalid, Mixtures};

/// The number of states is chosen from 1 to this.
const MOST_CHOSEN_STATES: usize = 8;
const CHOSEN_COMPONENTS: RangeInclusive<usize> = 2..=6;
/// A model with a state for each component is tried up to this size.
const MOST_GROUPED: usize = 32;
/// The iterations that each size gets before they are compared.
const TRIAL_ITERATIONS: usize = 40;

impl Hmm {
    /// The same chain with each Gaussian state [split](Mixtures::split) into a mixture.
    pub(in crate::model) fn split(self, components: usize, seed: u64) -> Self {
        let mixtures = Mixtures::split(self.gaussians(), components, &mut Xoshiro256PlusPlus::seed_from_u64(seed));
        self.with_emission(AnyEmission::Mixture(mixtures))
    }

    fn with_emission(self, emission: AnyEmission) -> Self {
        Self { emission, ..self }
    }

    /// This model's Gaussians in groups of `components` that lead on to the same states: within one true state, which
    /// component spoke last says nothing of the future.
    fn group(&self, components: usize) -> Mixtures {
        let onward = |state: usize| self.transitions(self.history_of(state));
        let gap = |a: usize, b: usize| onward(a).iter().zip(onward(b)).map(|(a, b)| (a - b).abs()).sum::<f64>();
        let mut order: Vec<usize> = (0..self.states()).collect();
        for first in (0..order.len()).step_by(components) {
            let leader = order[first];
            order[first + 1..].sort_by(|&a, &b| gap(leader, a).total_cmp(&gap(leader, b)));
        }
        Mixtures::group(self.gaussians(), &order, components)
    }

    fn gaussians(&self) -> &Gaussians {
        self.emission.gaussians().expect("mixtures are made of Gaussian states")
    }
}

impl Training<'_> {
    /// A model whose states are mixtures. `blank` makes a Gaussian model with a given number of states. The sizes that
    /// are not given are those with the best Bayesian information criterion.
    pub fn search_mixtures(
        &self,
        blank: impl Fn(usize) -> Result<Hmm, Invalid>,
        states: Option<usize>,
        components: Option<usize>,
    ) -> Result<FittedHmm, Invalid> {
        let sample = self.sample();
        let trial = Training { sequences: &sample, iterations: self.iterations.min(TRIAL_ITERATIONS), ..self.clone() };
        // Splitting suits components that lie side by side, and grouping those that lie among other states' own.
        let fit = |states: usize, components: usize| {
            let split = trial.refine(trial.best_guess(&blank(states)?)?.hmm.split(components, self.seed))?;
            let Some(fine) = blank(states * components).ok().filter(|fine| fine.states() <= MOST_GROUPED) else {
                return Ok(split.hmm);
            };
            let emission = AnyEmission::Mixture(trial.best_guess(&fine)?.hmm.group(components));
            let grouped = trial.refine(blank(states)?.with_emission(emission))?;
            Ok(if grouped.convergence.objective > split.convergence.objective { grouped.hmm } else { split.hmm })
        };
        let with_states =
            |states| trial.choose(sizes(components, CHOSEN_COMPONENTS), |components| fit(states, components));
        let most = MOST_CHOSEN_STATES.min(trial.rows() / 10).max(1);
        self.refine(trial.choose(sizes(states, 1..=most), with_states)?)
    }

    /// Turns the Gaussian states of `hmm`, which was [counted](Training::count) from `labels`, into mixtures.
    pub fn count_mixtures(&self, hmm: &Hmm, labels: &[usize], components: Option<usize>) -> Result<Hmm, Invalid> {
        let fit = |components| Ok(self.count(hmm.clone().split(components, self.seed), labels));
        self.choose(sizes(components, CHOSEN_COMPONENTS), fit)
    }
}

fn sizes(given: Option<usize>, usual: RangeInclusive<usize>) -> RangeInclusive<usize> {
    given.map_or(usual, |size| size..=size)
}
