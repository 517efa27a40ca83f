//! Random taggers against finite differences and enumeration.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::prelude::*;

use super::likelihood::Likelihood;
use super::{Method, Recipe, Tagger, TaggerTraining, Template};
use crate::chain::simd::{flat, flat_mut};
use crate::model::Workspace;
use crate::model::blocks::Blocks;
use crate::model::lbfgs::Loss;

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

fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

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
    fn blocks_change_nothing(
        method in methods(),
        recipe in 0..4usize,
        states in 2..11usize,
        stride in 1..8usize,
        seed: u64,
    ) {
        with_random(method, recipe, states, 2.0, seed, |tagger, training| {
            let (rows, labels) = (training.sequences.concat(), training.labels);
            let (one, other) = (&mut Workspace::default(), &mut Workspace::default());
            let blocks = || Blocks::with_stride(&*tagger, &rows, stride);
            let log_likelihood = tagger.log_likelihood(&rows, labels, one);
            assert!((tagger.log_likelihood_by(blocks(), labels, other) - log_likelihood).abs() < 1e-9);

            // Where paths tie, either may be found.
            let paths = [tagger.viterbi(&rows, one).to_vec(), blocks().viterbi(other).unwrap().to_vec()];
            let [whole, cut] = paths.map(|path| tagger.log_likelihood(&rows, &path, one));
            assert!((whole - cut).abs() < 1e-9);

            let (mut whole, mut cut) = (tagger.posteriors(&rows, one), blocks().posteriors(other).unwrap());
            for row in 0..labels.len() {
                assert!(whole.row(row).iter().zip(cut.row(row)).all(|(a, b)| (a - b).abs() < 1e-10), "row {row}");
            }
        });
    }

    #[test]
    fn a_memm_on_a_stream_believes_what_it_would_of_the_whole(recipe in 0..4usize, seed: u64) {
        with_random(Method::Memm, recipe, 3, 2.0, seed, |tagger, training| {
            let (rows, mut carried) = (training.sequences.concat(), Vec::new());
            let (one, other) = (&mut Workspace::default(), &mut Workspace::default());
            let mut whole = tagger.posteriors(&rows, one);
            for row in 0..training.labels.len() {
                let belief = tagger.follow(&rows, row, &mut carried, other);
                assert!(whole.row(row).iter().zip(belief).all(|(a, b)| (a - b).abs() < 1e-10), "row {row}");
            }
        });
    }

    #[test]
    fn huge_weights_leave_finite_marginals_on_a_long_sequence(recipe in 1..3usize, seed: u64) {
        with_random(Method::Crf, recipe, 3, 1.0, seed, |tagger, training| {
            flat_mut(&mut tagger.weights).iter_mut().filter(|w| **w != 0.0).for_each(|w| *w = 800f64.copysign(*w));
            tagger.refresh_shared();
            let (rows, mut workspace) = (training.sequences[2].repeat(1000), Workspace::default());
            let mut marginals = tagger.posteriors(&rows, &mut workspace);
            assert!((0..5000).all(|row| (marginals.row(row).iter().sum::<f64>() - 1.0).abs() < 1e-9));
        });
    }
}
