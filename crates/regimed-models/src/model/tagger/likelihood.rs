//! The loss that CRFs, MEMMs and maximum entropy minimise: -ln P(labels | rows), with its gradient.

use rayon::prelude::*;

use super::weighing::add;
use super::{Method, Tagger};
use crate::chain::simd::{LANES, Lanes, flat, flat_mut};
use crate::chain::{Chain, exp_all, likeliest};
use crate::model::Workspace;
use crate::model::blocks::Chained;
use crate::model::lbfgs::{Loss, add_scaled};
use crate::model::linear::Activations;

const MOST_BATCHES: usize = 16;

/// A labelled sequence, by its features.
pub struct Example<'a> {
    pub active: Activations,
    pub labels: &'a [usize],
}

impl Example<'_> {
    /// Adds 1 for each weight that lies on the true path.
    pub fn count(&self, tagger: &Tagger, counts: &mut [Lanes]) {
        let (Self { active, labels }, width) = (self, tagger.layout.width());
        let mut truth = vec![Lanes::default(); labels.len() * width];
        for (row, &label) in labels.iter().enumerate() {
            flat_mut(&mut truth[row * width..])[label] = 1.0;
            if row > 0 {
                tagger.exits(active, row, labels[row - 1]).for_each(|exits| flat_mut(counts)[exits][label] += 1.0);
            }
        }
        active.spread(&tagger.layout, &truth, counts);
    }
}

pub struct Likelihood<'a> {
    tagger: &'a mut Tagger,
    batches: Vec<ExampleBatch<'a>>,
}

/// The examples that one thread sums at a time. Their number depends on the data alone, so training is repeatable.
struct ExampleBatch<'a> {
    examples: &'a [Example<'a>],
    gradient: Vec<Lanes>,
    /// The loss's slope along each row's scores: the probability of each label, less 1 for the true one.
    slopes: Vec<Lanes>,
    edge_slopes: Vec<f64>,
    workspace: Workspace,
}

impl<'a> Likelihood<'a> {
    pub fn new(tagger: &'a mut Tagger, examples: &'a [Example<'a>]) -> Self {
        // Each batch has a gradient of its own to clear and add, which must stay cheap beside its work.
        let work: usize = examples.iter().map(|example| example.active.terms() * tagger.layout.width()).sum();
        let batches = (work / (8 * tagger.weights.len() + 100_000)).next_power_of_two().min(MOST_BATCHES);
        let batch = |examples| ExampleBatch {
            examples,
            gradient: tagger.layout.zeros(),
            slopes: Vec::new(),
            edge_slopes: Vec::new(),
            workspace: Workspace::default(),
        };
        Self { batches: examples.chunks(examples.len().div_ceil(batches)).map(batch).collect(), tagger }
    }
}

impl Loss for Likelihood<'_> {
    fn weights(&mut self) -> &mut [Lanes] {
        &mut self.tagger.weights
    }

    fn evaluate(&mut self, gradient: &mut [Lanes]) -> f64 {
        self.tagger.refresh_shared();
        let losses: Vec<f64> = self.batches.par_iter_mut().map(|batch| batch.evaluate(self.tagger)).collect();
        gradient.copy_from_slice(&self.batches[0].gradient);
        self.batches[1..].iter().for_each(|batch| add_scaled(gradient, 1.0, &batch.gradient));
        losses.iter().sum()
    }
}

impl ExampleBatch<'_> {
    fn evaluate(&mut self, tagger: &Tagger) -> f64 {
        self.gradient.fill(Lanes::default());
        let mut loss = 0.0;
        for example in self.examples {
            loss += if tagger.method == Method::Crf {
                self.whole_path(tagger, example)
            } else {
                self.row_by_row(tagger, example)
            };
            if !loss.is_finite() {
                return f64::INFINITY;
            }
            if tagger.has_transitions() {
                add(&mut flat_mut(&mut self.gradient)[tagger.layout.start()], flat(&self.slopes));
            }
            example.active.spread(&tagger.layout, &self.slopes, &mut self.gradient);
        }
        loss
    }

    /// Sets `slopes`, adds the gradient of the edge features, and returns the loss.
    fn whole_path(&mut self, tagger: &Tagger, Example { active, labels }: &Example) -> f64 {
        let Self { gradient, slopes, edge_slopes, workspace, .. } = self;
        let (states, per_row) = (tagger.labels.len(), tagger.has_matrix_per_row());
        tagger.weigh(active, workspace);
        edge_slopes.clear();
        edge_slopes.resize(states * states * if per_row { labels.len() } else { 1 }, 0.0);
        let chain = Chain::new(tagger.chain_transitions(&workspace.transitions), &workspace.scores);
        let log_total = workspace.trellis.smooth(chain, Some(edge_slopes));
        workspace.trellis.posteriors().lanes(0..labels.len()).clone_into(slopes);

        for (row, &label) in labels.iter().enumerate() {
            flat_mut(slopes)[row * tagger.layout.width() * LANES + label] -= 1.0;
            if row > 0 {
                edge_slopes[(row * usize::from(per_row) * states + labels[row - 1]) * states + label] -= 1.0;
            }
        }
        for (at, slopes) in edge_slopes.chunks_exact(states).enumerate() {
            for exits in tagger.exits(active, at / states, at % states) {
                add(&mut flat_mut(gradient)[exits], slopes);
            }
        }
        log_total - tagger.start()[labels[0]] - tagger.path_weight(labels, workspace)
    }

    /// Like `whole_path`, where each label is normalised alone, given the true one before it.
    fn row_by_row(&mut self, tagger: &Tagger, Example { active, labels }: &Example) -> f64 {
        let Self { gradient, slopes, workspace: Workspace { scores, .. }, .. } = self;
        active.score(&tagger.layout, &tagger.weights, scores);
        scores.lanes(0..labels.len()).clone_into(slopes);
        let (mut loss, states, padded) = (0.0, tagger.labels.len(), tagger.layout.width() * LANES);
        for (row, slopes) in flat_mut(slopes).chunks_exact_mut(padded).enumerate() {
            match row {
                0 => add(slopes, tagger.start()),
                _ => tagger.add_exits(active, row, labels[row - 1], slopes),
            }
            let peak = slopes[likeliest(&slopes[..states])];
            slopes[..states].iter_mut().for_each(|log| *log -= peak);
            loss -= slopes[labels[row]];
        }
        exp_all(flat_mut(slopes));
        for (row, slopes) in flat_mut(slopes).chunks_exact_mut(padded).enumerate() {
            let total: f64 = slopes[..states].iter().sum();
            slopes[..states].iter_mut().for_each(|weight| *weight /= total);
            loss += total.ln();
            slopes[labels[row]] -= 1.0;
            if row > 0 {
                for exits in tagger.exits(active, row, labels[row - 1]) {
                    add(&mut flat_mut(gradient)[exits], slopes);
                }
            }
        }
        loss
    }
}
