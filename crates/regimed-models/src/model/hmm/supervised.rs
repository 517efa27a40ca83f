//! Expectation-maximisation where the states are known, and only the emission has something to guess.

use super::Hmm;
use super::counts::{Counts, ROWS_AT_ONCE};
use crate::chain::Grid;
use crate::model::{AnyEmission, Em, Prior};

pub struct SupervisedEm<'a> {
    pub hmm: &'a mut Hmm,
    pub sequences: &'a [&'a [f64]],
    pub prior: &'a Prior,
    /// The state at each row of one sequence after another.
    pub labels: &'a [usize],
}

impl Em for SupervisedEm<'_> {
    /// Only the objective: the statistics need nothing but the labels, and so are left to [`Em::maximise`].
    fn expect(&mut self) -> f64 {
        let (emission, mut scores, mut labels) = (&self.hmm.emission, Grid::default(), self.labels.iter());
        let mut objective = emission.log_prior(self.prior);
        for rows in self.sequences.iter().flat_map(|rows| rows.chunks(ROWS_AT_ONCE * emission.columns())) {
            emission.score(rows, &mut scores);
            objective += (0..scores.rows()).zip(&mut labels).map(|(row, &label)| scores.row(row)[label]).sum::<f64>();
        }
        objective
    }

    fn maximise(&mut self) {
        let mut counts = Counts::of_labelled(self.hmm, self.sequences, self.labels, 0.0);
        if let AnyEmission::Categorical(categorical) = &self.hmm.emission {
            categorical.expect_new_symbols(&mut counts.emission);
        }
        self.hmm.maximise(&counts, self.prior);
    }
}
