//! The loss that CRFs, MEMMs and maximum entropy minimise: -ln P(labels | rows), with its gradient.

use rayon::prelude::*;

use super::{Activations, Method, Tagger, add, soften};
use crate::chain::simd::{LANES, Lanes, flat, flat_mut};
use crate::model::Workspace;
use crate::model::lbfgs::{Loss, add_scaled};

const MOST_SHARES: usize = 16;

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
    shares: Vec<Share<'a>>,
}

/// The examples that one thread sums at a time. Their number depends on the data alone, so training is repeatable.
struct Share<'a> {
    examples: &'a [Example<'a>],
    gradient: Vec<Lanes>,
    /// The loss's slope along each row's scores: the probability of each label, less 1 for the true one.
    slopes: Vec<Lanes>,
    edge_slopes: Vec<f64>,
    workspace: Workspace,
}

impl<'a> Likelihood<'a> {
    pub fn new(tagger: &'a mut Tagger, examples: &'a [Example<'a>]) -> Self {
        // Each share has a gradient of its own to clear and add, which must stay cheap beside its work.
        let work: usize = examples.iter().map(|example| example.active.dense.len() * tagger.layout.width()).sum();
        let shares = (work / (8 * tagger.weights.len() + 100_000)).next_power_of_two().min(MOST_SHARES);
        let share = |examples| Share {
            examples,
            gradient: tagger.layout.zeros(),
            slopes: Vec::new(),
            edge_slopes: Vec::new(),
            workspace: Workspace::default(),
        };
        Self { shares: examples.chunks(examples.len().div_ceil(shares)).map(share).collect(), tagger }
    }
}

impl Loss for Likelihood<'_> {
    fn weights(&mut self) -> &mut [Lanes] {
        &mut self.tagger.weights
    }

    fn evaluate(&mut self, gradient: &mut [Lanes]) -> f64 {
        self.tagger.refresh_shared();
        let losses: Vec<f64> = self.shares.par_iter_mut().map(|share| share.evaluate(self.tagger)).collect();
        gradient.copy_from_slice(&self.shares[0].gradient);
        self.shares[1..].iter().for_each(|share| add_scaled(gradient, 1.0, &share.gradient));
        losses.iter().sum()
    }
}

impl Share<'_> {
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
        let chain = tagger.chain(&workspace.transitions, &workspace.scores);
        let log_total = workspace.trellis.smooth(chain, Some(edge_slopes));
        workspace.trellis.posteriors().lanes(0..labels.len()).clone_into(slopes);

        for (row, &label) in labels.iter().enumerate() {
            flat_mut(slopes)[row * tagger.layout.width() * LANES + label] -= 1.0;
            if row > 0 {
                edge_slopes[(row * usize::from(per_row) * states + labels[row - 1]) * states + label] -= 1.0;
            }
        }
        for (at, slopes) in edge_slopes.chunks_exact(states).enumerate() {
            tagger
                .exits(active, at / states, at % states)
                .for_each(|exits| add(&mut flat_mut(gradient)[exits], slopes));
        }
        log_total - tagger.path_weight(labels, workspace)
    }

    /// Like `whole_path`, where each label is normalised alone, given the true one before it.
    fn row_by_row(&mut self, tagger: &Tagger, Example { active, labels }: &Example) -> f64 {
        let Self { gradient, slopes, workspace: Workspace { scores, .. }, .. } = self;
        active.score(&tagger.layout, &tagger.weights, scores);
        slopes.resize(labels.len() * tagger.layout.width(), Lanes::default());
        let mut loss = 0.0;
        for (row, slopes) in flat_mut(slopes).chunks_exact_mut(tagger.layout.width() * LANES).enumerate() {
            let slopes = &mut slopes[..tagger.labels.len()];
            slopes.copy_from_slice(scores.row(row));
            match row {
                0 => add(slopes, &flat(&tagger.weights)[tagger.layout.start()]),
                _ => tagger.add_exits(active, row, labels[row - 1], slopes),
            }
            loss -= slopes[labels[row]];
            loss += soften(slopes);
            slopes[labels[row]] -= 1.0;
            if row > 0 {
                tagger
                    .exits(active, row, labels[row - 1])
                    .for_each(|exits| add(&mut flat_mut(gradient)[exits], slopes));
            }
        }
        loss
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rand::prelude::*;

    use super::*;
    use crate::model::{Recipe, TaggerTraining, Template};

    /// A tagger with random weights up to `range`, on random data, for `check`.
    fn with_random(
        method: Method,
        recipe: usize,
        states: usize,
        range: f64,
        seed: u64,
        check: impl Fn(&mut Tagger, &TaggerTraining),
    ) {
        let mut rng = StdRng::seed_from_u64(seed);
        let values: Vec<f64> = (0..20).map(|_| rng.random_range(0..3).into()).collect();
        let labels: Vec<usize> = (0..10).map(|_| rng.random_range(0..states)).collect();
        let templates = |text| Recipe::Templates { templates: Template::parse_all(text).unwrap(), least: 1 };
        let recipe = match recipe {
            0 => Recipe::Numeric { neighbours: 1, squares: true },
            1 => templates("U0:%x[0,0]\nU1:%x[-1,1]/%x[1,0]\nB"),
            2 => templates("U0:%x[0,0]\nB1:%x[0,1]\nB"),
            _ => templates("U0:%x[0,0]"),
        };
        let sequences = [&values[..8], &values[8..10], &values[10..]];
        let training = TaggerTraining::new(method, recipe, &sequences, &labels);
        let mut tagger =
            training.blank(vec!["a".into(), "b".into()], (0..states).map(|state| state.to_string()).collect()).unwrap();
        let layout = &tagger.layout;
        let chained = if tagger.has_transitions() { layout.start().start..layout.matrix(1).start } else { 0..0 };
        let used = (0..layout.dense).flat_map(|feature| layout.dense_row(feature)).chain(chained);
        for at in used.chain(layout.matrix(1).start..layout.sparse().end) {
            flat_mut(&mut tagger.weights)[at] = rng.random_range(-range..range);
        }
        tagger.refresh_shared();
        check(&mut tagger, &training);
    }

    fn methods() -> impl Strategy<Value = Method> {
        prop::sample::select(&[Method::Crf, Method::Memm, Method::Maxent][..])
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn gradients_match_finite_differences(method in methods(), recipe in 0..4usize, states in 2..11usize, seed: u64) {
            with_random(method, recipe, states, 1.0, seed, |tagger, training| {
                let examples = training.examples(tagger);
                let (mut gradient, mut unused) = (tagger.layout.zeros(), tagger.layout.zeros());
                let mut likelihood = Likelihood::new(tagger, &examples);
                likelihood.evaluate(&mut gradient);
                for (at, &slope) in flat(&gradient).iter().enumerate() {
                    let weight = flat(likelihood.weights())[at];
                    if weight == 0.0 {
                        assert_eq!(slope, 0.0, "an unused weight must stay at zero");
                        continue;
                    }
                    let [below, above, _] = [-1e-5, 1e-5, 0.0].map(|nudge| {
                        flat_mut(likelihood.weights())[at] = weight + nudge;
                        likelihood.evaluate(&mut unused)
                    });
                    assert!(((above - below) / 2e-5 - slope).abs() < 1e-6, "weight {at}");
                }
            });
        }

        #[test]
        fn all_labellings_sum_to_one_and_agree_with_the_loss(
            method in methods(),
            recipe in 0..4usize,
            range in prop::sample::select(&[1.0, 800.0][..]),
            seed: u64,
        ) {
            with_random(method, recipe, 3, range, seed, |tagger, training| {
                let (rows, workspace) = (training.sequences[0], &mut Workspace::default());
                let labellings = (0..81).map(|code| [1, 3, 9, 27].map(|digit| code / digit % 3));
                let total: f64 = labellings.map(|labels| tagger.log_likelihood(rows, &labels, workspace).exp()).sum();
                assert!((total - 1.0).abs() < 1e-9, "{total}");

                let (examples, mut gradient) = (training.examples(tagger), tagger.layout.zeros());
                let scored = tagger.log_likelihood(rows, examples[0].labels, workspace);
                assert!((Likelihood::new(tagger, &examples[..1]).evaluate(&mut gradient) + scored).abs() < 1e-9);
            });
        }

        #[test]
        fn huge_weights_leave_finite_marginals_on_a_long_sequence(recipe in 1..3usize, seed: u64) {
            with_random(Method::Crf, recipe, 3, 1.0, seed, |tagger, training| {
                flat_mut(&mut tagger.weights).iter_mut().filter(|w| **w != 0.0).for_each(|w| *w = 800f64.copysign(*w));
                tagger.refresh_shared();
                let mut workspace = Workspace::default();
                let marginals = tagger.posteriors(&training.sequences[2].repeat(1000), &mut workspace);
                assert!((0..5000).all(|row| (marginals.row(row).iter().sum::<f64>() - 1.0).abs() < 1e-9));
            });
        }
    }
}
