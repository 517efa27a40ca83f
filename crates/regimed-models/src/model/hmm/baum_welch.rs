//! Expectation-maximisation for HMMs.

use rayon::prelude::*;

use super::Hmm;
use super::counts::{Counts, Pending};
use crate::model::blocks::Blocks;
use crate::model::{Em, Prior, Workspace};

/// Sequences are shared out by the amount of data alone, so that the result does not depend on the number of threads.
const MOST_BATCHES: usize = 16;
const LEAST_VALUES_PER_BATCH: usize = 1 << 15;

/// Improves a model on unlabelled sequences through [`Em`]. Little data, or one sequence, stays on the calling thread.
pub struct BaumWelch<'a> {
    hmm: &'a mut Hmm,
    prior: &'a Prior,
    batches: Vec<SequenceBatch<'a>>,
}

struct SequenceBatch<'a> {
    sequences: &'a [&'a [f64]],
    counts: Counts,
    log_likelihood: f64,
    workspace: Workspace,
}

impl<'a> BaumWelch<'a> {
    /// Prepares to train `hmm` on `sequences`, none of which is empty.
    pub fn new(hmm: &'a mut Hmm, sequences: &'a [&'a [f64]], prior: &'a Prior) -> Self {
        let values: usize = sequences.iter().map(|rows| rows.len()).sum();
        let batches = (values / LEAST_VALUES_PER_BATCH).clamp(1, MOST_BATCHES);
        let batch = |sequences| SequenceBatch {
            sequences,
            counts: Counts::empty(hmm),
            log_likelihood: 0.0,
            workspace: Workspace::default(),
        };
        Self { batches: sequences.chunks(sequences.len().div_ceil(batches)).map(batch).collect(), hmm, prior }
    }

    /// What the last E-step found, and the next M-step will use.
    pub(super) fn counts(&mut self) -> &mut Counts {
        &mut self.batches[0].counts
    }
}

impl Em for BaumWelch<'_> {
    fn expect(&mut self) -> f64 {
        match &mut self.batches[..] {
            [only] => only.expect(self.hmm),
            batches => batches.par_iter_mut().for_each(|batch| batch.expect(self.hmm)),
        }
        let (first, others) = self.batches.split_first_mut().expect("there is a sequence");
        others.iter().for_each(|other| first.counts.merge(&other.counts));
        self.batches.iter().map(|batch| batch.log_likelihood).sum::<f64>() + self.hmm.log_prior(self.prior)
    }

    fn maximise(&mut self) {
        self.hmm.maximise(&self.batches[0].counts, self.prior);
    }
}

impl SequenceBatch<'_> {
    fn expect(&mut self, hmm: &Hmm) {
        let Self { sequences, counts, log_likelihood, workspace } = self;
        let (mut pending, columns) = (Pending::default(), hmm.columns.len());
        counts.clear();
        *log_likelihood = 0.0;
        for rows in *sequences {
            let own = Blocks::new(hmm, rows).smooth(Some(&mut counts.transitions), workspace, |block, posteriors| {
                if block.start == 0 {
                    counts.start.iter_mut().zip(posteriors.row(0)).for_each(|(count, p)| *count += p);
                }
                pending.add(hmm, &rows[block.start * columns..block.end * columns], posteriors, &mut counts.emission);
            });
            *log_likelihood += own.unwrap_or(f64::NEG_INFINITY);
        }
        pending.flush(hmm, &mut counts.emission);
    }
}
