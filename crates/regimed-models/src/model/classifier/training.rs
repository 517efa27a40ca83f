//! Training the HMM of each class to one design.

use rayon::prelude::*;

use super::{Class, Design, Examples, Study, Topology};
use crate::model::{AnyEmission, Gaussians, Hmm, Invalid, Moments, Prior, Training, Workspace};

/// Each Gaussian's spread is drawn towards that of all classes, as if it had seen this many more rows.
const PSEUDO_ROWS: f64 = 20.0;
/// The pseudo-count of each transition, ending and component.
const CONCENTRATION: f64 = 0.1;

impl Design {
    /// Trains each class on its sequences, in parallel. Also returns each column's variance within a state.
    pub(super) fn train(
        self,
        study: &Study,
        classes: &[Vec<&[f64]>],
        each_done: impl Fn() + Sync,
    ) -> Result<(Vec<Class>, Vec<f64>), Invalid> {
        let &Study { columns, iterations, seed, .. } = study;
        let common = self.common_spread(classes, columns.len());
        let mut prior = Prior::new(CONCENTRATION, columns.len(), &classes.concat());
        let variances = prior.floors.iter().enumerate().map(|(c, floor)| floor.max(common.variance(c))).collect();
        prior.spread = Some(common);
        let train = |(sequences, examples): (&Vec<&[f64]>, &Examples)| {
            self.train_class(examples.label, columns, &Training { sequences, prior: prior.clone(), iterations, seed })
                .inspect(|_| each_done())
        };
        Ok((classes.par_iter().zip(study.classes).map(train).collect::<Result<_, _>>()?, variances))
    }

    /// The phase of each row when each sequence is cut into equal parts, one for each state.
    fn phases(self, sequences: &[&[f64]], columns: usize) -> Vec<usize> {
        let phases = |rows: usize| (0..rows).map(move |row| row * self.states / rows);
        sequences.iter().flat_map(|values| phases(values.len() / columns)).collect()
    }

    /// The moments of rows around the mean of their class and phase, scaled to the weight of a prior.
    fn common_spread(self, classes: &[Vec<&[f64]>], columns: usize) -> Moments {
        let mut common = Moments::new(columns, self.covariance);
        for sequences in classes {
            let mut by_phase = vec![Moments::new(columns, self.covariance); self.states];
            let rows = sequences.iter().flat_map(|values| values.chunks_exact(columns));
            for (row, phase) in rows.zip(self.phases(sequences, columns)) {
                if !row.iter().any(|value| value.is_nan()) {
                    by_phase[phase].add(1.0, row);
                }
            }
            let origin = vec![0.0; columns];
            by_phase.iter().for_each(|phase| common.add_group(phase.weight(), &origin, phase.scatter()));
        }
        common.scale(PSEUDO_ROWS / common.weight().max(1.0));
        common
    }

    fn train_class(self, label: &str, columns: &[String], training: &Training) -> Result<Class, Invalid> {
        let Training { sequences, prior, seed, .. } = training;
        let blank = AnyEmission::Gaussian(Gaussians::blank(self.states, self.covariance, sequences, prior));
        let mut hmm = if self.topology == Topology::LeftToRight {
            let start = self.onward(0);
            let transitions = (0..self.states).flat_map(|state| self.onward(state)).collect();
            let hmm = Hmm::new(columns.to_vec(), 1, start, transitions, blank)?;
            training.count(hmm, &self.phases(sequences, columns.len()))
        } else {
            let mut hmm = Hmm::uniform(columns.to_vec(), 1, blank)?;
            hmm.seed(sequences, prior, seed.wrapping_mul(2)); // Even attempts cluster single rows.
            hmm
        };
        let iterations = if self.components > 1 { training.iterations.div_ceil(4) } else { training.iterations };
        hmm = Training { iterations, ..training.clone() }.refine(hmm)?.hmm;
        if self.components > 1 {
            hmm = training.refine(hmm.split(self.components, *seed))?.hmm;
        }
        Ok(Class { label: label.into(), end: endings(&hmm, sequences, prior), hmm })
    }

    /// Equal probabilities of staying in `state`, moving on and skipping one.
    fn onward(self, state: usize) -> Vec<f64> {
        let reach = state..self.states.min(state + 3);
        (0..self.states).map(|next| f64::from(reach.contains(&next)) / reach.len() as f64).collect()
    }
}

/// How often `sequences` end in each state.
fn endings(hmm: &Hmm, sequences: &[&[f64]], prior: &Prior) -> Vec<f64> {
    let (mut counts, mut workspace) = (vec![0.0; hmm.states()], Workspace::default());
    for rows in sequences {
        let (_, belief) = hmm.filter_from_start(rows, &mut workspace);
        counts.iter_mut().zip(belief).for_each(|(count, belief)| *count += belief.exp());
    }
    let mut end = vec![1.0; hmm.states()];
    prior.transitions.maximise(&mut end, &counts);
    end
}
