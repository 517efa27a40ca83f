//! Gaussian HMMs, on the inputs that break other libraries.

use std::f64::consts::TAU;

use proptest::prelude::*;
use rand::prelude::*;
use regimed::chain::Grid;
use regimed::model::{AnyEmission, BaumWelch, Covariance, Em, Emission, Gaussians, Hmm, Moments, Prior, StopReason};
use serde_json::json;

use crate::{Scratch, assert_all_close, assert_close, field, levels, noisy, numbers, seeded, table};

#[test]
fn a_state_without_data_keeps_its_parameters() {
    let scratch = Scratch::new();
    let rows = json!([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]);
    scratch.write("init.json", levels(&[0.4, 0.3, 0.3], rows, &[0.0, 5.0, 1e6]).to_string());
    let model = scratch.write("data.csv", table("x", noisy(&[0.0, 5.0], 100, 1))).fit("hmm data.csv --init init.json");
    assert_all_close(&numbers(&model["emission"]["means"]), &[0.0, 5.0, 1e6], 0.3);
    assert_eq!(model["emission"]["variances"][2][0], 1.0);
    numbers(&model["transitions"]).chunks(3).for_each(|row| assert_close(row.iter().sum(), 1.0, 1e-12));
}

#[test]
fn constant_and_copied_columns_keep_a_positive_variance() {
    let scratch = Scratch::new();
    scratch.write("data.csv", table("a,b,c", noisy(&[0.0, 5.0], 100, 1).iter().map(|x| format!("{x},3,{}", 2.0 * x))));
    for shape in ["diag", "full"] {
        scratch.write("off.csv", "a,b,c\n0,3.001,0\n").fit(&format!("hmm data.csv --states 2 --covariance {shape}"));
        assert!(field(&scratch.records("score model.json off.csv --json"), "log_likelihood")[0].abs() < 20.0);
    }
}

#[test]
fn the_order_of_sequences_does_not_matter() {
    let scratch = Scratch::new();
    scratch.write("init.json", levels(&[0.5, 0.5], json!([[0.9, 0.1], [0.1, 0.9]]), &[1.0, 2.0]).to_string());
    let rows = |length: usize| {
        noisy(&[0.0, 3.0], 40, length as u64).into_iter().cycle().take(length).map(move |x| format!("{length},{x}"))
    };
    let [forward, backward] = [[50, 7, 1, 200], [200, 1, 7, 50]].map(|lengths| {
        scratch.write("data.csv", table("sequence,x", lengths.into_iter().flat_map(rows)));
        numbers(&scratch.fit("hmm data.csv --init init.json"))
    });
    assert_all_close(&forward, &backward, 1e-10);
}

#[test]
fn only_an_unreachable_state_fits() {
    let scratch = Scratch::new();
    scratch.write("model.json", levels(&[1.0, 0.0], json!([[0.5, 0.5], [0, 1]]), &[0.0, 100.0]).to_string());
    for (rows, expected) in [(&[100][..], -5000.9189), (&[0, 100, 0, 0, 0], -5007.3673)] {
        scratch.write("data.csv", table("x", rows));
        assert_close(field(&scratch.records("score model.json data.csv --json"), "log_likelihood")[0], expected, 1e-4);
        let decoded = scratch.records("decode model.json data.csv --json");
        assert_eq!(field(&decoded, "state"), vec![0.0; rows.len()]);
        assert_all_close(&field(&decoded, "posterior"), &[1.0, 0.0].repeat(rows.len()), 1e-12);
    }
}

#[test]
fn a_huge_outlier_does_not_blur_the_rows_after_it() {
    let scratch = Scratch::new();
    scratch.write("model.json", levels(&[0.5, 0.5], json!([[0.9, 0.1], [0.1, 0.9]]), &[0.0, 10.0]).to_string());
    let decoded = scratch.write("data.csv", "x\n0\n1e99\n0\n10\n0\n").records("decode model.json data.csv --json");
    assert_eq!(field(&decoded, "state")[2..], [0.0, 1.0, 0.0]);
}

#[test]
fn states_have_the_same_numbers_from_every_seed() {
    let scratch = Scratch::new();
    scratch.write("data.csv", table("x", noisy(&[10.0, 0.0, 10.0, 0.0], 50, 1)));
    for seed in 0..20 {
        let model = scratch.fit(&format!("hmm data.csv --states 2 --seed {seed}"));
        assert_all_close(&numbers(&model["emission"]["means"]), &[0.0, 10.0], 0.3);
    }
}

#[test]
fn variance_is_exact_far_from_zero() {
    let scratch = Scratch::new();
    scratch.write("init.json", levels(&[1.0], json!([[1]]), &[0.0]).to_string());
    scratch.write("data.csv", table("x", (0..5).map(|step| 2_000_000_000 + step)));
    for arguments in ["--states 1", "--init init.json --iterations 1"] {
        assert_close(
            numbers(&scratch.fit(&format!("hmm data.csv {arguments}"))["emission"]["variances"])[0],
            2.0,
            1e-9,
        );
    }
    scratch.write("data.csv", table("x", noisy(&[0.0, 1e9], 500, 1)));
    assert_all_close(&numbers(&scratch.fit("hmm data.csv")["emission"]["variances"]), &[1.0, 1.0], 0.2);
}

#[test]
fn one_row_is_a_sequence() {
    let scratch = Scratch::new();
    scratch.write("init.json", levels(&[0.5, 0.5], json!([[0.9, 0.1], [0.1, 0.9]]), &[0.0, 10.0]).to_string());
    scratch.write("one.csv", "x\n0\n");
    assert_eq!(field(&scratch.records("decode init.json one.csv --json"), "state"), [0.0]);
    assert_close(field(&scratch.records("score init.json one.csv --json"), "log_likelihood")[0], -1.6121, 1e-4);

    scratch.write("data.csv", "sequence,x\na,0\na,1\na,10\na,11\nb,0\n");
    let model = scratch.fit("hmm data.csv --init init.json --iterations 1 --concentration 0");
    assert_all_close(&numbers(&model["transitions"]), &[0.5, 0.5, 0.0, 1.0], 1e-9);
}

#[test]
fn missing_values_are_marginalised() {
    let scratch = Scratch::new();
    scratch.write("data.csv", "sequence,a,b\nfirst,1,\nsecond,,2\nnone,,\nboth,1,\nboth,,\nboth,,2\n");
    let normal = |deviation: f64, variance: f64| -0.5 * (deviation * deviation / variance + (TAU * variance).ln());
    let (first, second) = (normal(1.0, 2.0), normal(1.0, 3.0));
    for (name, spread) in [("variances", json!([[2, 3]])), ("covariances", json!([[[2, 1], [1, 3]]]))] {
        let model = json!({"format": 1, "kind": "hmm", "columns": ["a", "b"], "start": [1], "transitions": [[1]],
                           "emission": {"kind": "gaussian", "means": [[0, 1]], name: spread}});
        let scores = scratch.write("model.json", model.to_string()).records("score model.json data.csv --json");
        assert_all_close(&field(&scores, "log_likelihood"), &[first, second, 0.0, first + second], 1e-12);
    }
}

#[test]
fn correlation_fills_gaps_that_are_not_at_random() {
    let rows = noisy(&[0.0], 4000, 1).into_iter().zip(noisy(&[0.0], 4000, 2));
    let rows = rows.map(|(a, noise)| if a > 0.0 { format!(",{a}") } else { format!("{},{a}", a + 0.5 * noise) });
    let model = Scratch::new().write("data.csv", table("b,a", rows)).fit("hmm data.csv --states 1 --covariance full");
    assert_all_close(&numbers(&model["emission"]["means"]), &[0.0, 0.0], 0.08);
    assert_all_close(&numbers(&model["emission"]["covariances"]), &[1.25, 1.0, 1.0, 1.0], 0.12);
}

#[test]
fn forbidden_transitions_stay_forbidden() {
    let scratch = Scratch::new();
    let rows = json!([[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]]);
    scratch.write("init.json", levels(&[1.0, 0.0, 0.0], rows.clone(), &[0.0, 5.0, 10.0]).to_string());
    scratch.write("data.csv", table("x", noisy(&[0.0, 5.0, 10.0, 0.0], 30, 1)));
    for prior in ["symmetric", "hierarchical"] {
        let model = scratch.fit(&format!("hmm data.csv --init init.json --concentration 2 --prior {prior}"));
        let zeros = |rows| numbers(rows).into_iter().map(|p| p == 0.0).collect::<Vec<_>>();
        assert_eq!((zeros(&model["transitions"]), &model["start"]), (zeros(&rows), &json!([1.0, 0.0, 0.0])));
    }
}

#[test]
fn the_number_of_states_is_chosen() {
    let scratch = Scratch::new();
    for means in [&[0.0][..], &[0.0, 3.0], &[0.0, 4.0, 8.0, 30.0]] {
        scratch.write("data.csv", table("x", noisy(&means.repeat(6), 60, 2)));
        assert_all_close(&numbers(&scratch.fit("hmm data.csv")["emission"]["means"]), means, 0.25);
    }
    let calm_and_wild = noisy(&[0.0], 2000, 3).into_iter().enumerate().map(|(row, x)| x * [1.0, 4.0][row / 100 % 2]);
    let mut variances =
        numbers(&scratch.write("data.csv", table("x", calm_and_wild)).fit("hmm data.csv")["emission"]["variances"]);
    variances.sort_by(f64::total_cmp);
    assert_all_close(&variances, &[1.0, 16.0], 1.5);
}

#[test]
fn labels_are_counted_and_remembered() {
    let scratch = Scratch::new();
    scratch.write("data.csv", "mode,x,y\nidle,1,\nidle,3,4\nidle,2,6\nbusy,10,0\nbusy,14,2\n");
    let model = scratch.fit("hmm data.csv --label mode --concentration 0");
    assert_eq!(model["names"], json!(["busy", "idle"]));
    assert_all_close(&numbers(&model["transitions"]), &[1.0, 0.0, 1.0 / 3.0, 2.0 / 3.0], 1e-12);
    assert_all_close(&numbers(&model["emission"]["means"]), &[12.0, 1.0, 2.0, 5.0], 1e-12);
    assert_all_close(&numbers(&model["emission"]["variances"]), &[4.0, 1.0, 2.0 / 3.0, 1.0], 1e-12);
    assert_eq!(scratch.accuracy("data.csv"), 100.0);
    assert_eq!(scratch.records("decode model.json data.csv --json")[3]["name"], "busy");
}

fn shapes() -> impl Strategy<Value = Covariance> {
    prop::sample::select(&[Covariance::Diag, Covariance::Full][..])
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_objective_never_falls(
        (states, columns, order) in (1..10usize, 1..4usize, 1..3u32),
        shape in shapes(),
        gaps in prop::sample::select(&[0.0, 0.2][..]),
        is_rounded: bool,
        seed: u64,
    ) {
        let mut rng = StdRng::seed_from_u64(seed);
        let spoil = |x: f64| if rng.random_bool(gaps) { f64::NAN } else if is_rounded { x.round() } else { x };
        let values: Vec<f64> = noisy(&[0.0, 3.0, -2.0, 0.0], 25 * columns, seed).into_iter().map(spoil).collect();
        let sequences = [&values[..columns], &values[columns..8 * columns], &values[8 * columns..]];
        let prior = Prior::new(0.5, columns, &sequences);
        let emission = AnyEmission::Gaussian(Gaussians::blank(states, shape, &sequences, &prior));
        let mut hmm = Hmm::uniform(vec![String::new(); columns], order, emission).unwrap();
        hmm.seed(&sequences, &prior, seed);
        let convergence = BaumWelch::new(&mut hmm, &sequences, &prior).improve(30, f64::MIN);
        prop_assert_eq!(convergence.stop_reason, StopReason::OutOfIterations);
    }

    #[test]
    fn the_statistics_hold_the_moments_of_its_rows(shape in shapes(), columns in 1..20usize, rows in 1..300usize, seed: u64) {
        let (values, states) = (noisy(&[5.0], rows * columns, seed), 9);
        let weights: Vec<f64> = noisy(&[0.0], rows * states, seed).into_iter().map(f64::abs).collect();
        let gaussians = Gaussians::blank(states, shape, &[&values], &Prior::new(0.0, columns, &[&values]));
        let mut stats = gaussians.empty_stats();
        gaussians.accumulate(&values, &Grid::from_rows(states, &weights), &mut stats);
        for (state, found) in stats.moments.iter().enumerate() {
            let mut expected = Moments::new(columns, shape);
            values.chunks(columns).zip(weights.chunks(states)).for_each(|(row, own)| expected.add(own[state], row));
            assert_all_close(found.mean(), expected.mean(), 1e-10);
            assert_all_close(found.scatter(), expected.scatter(), 1e-9);
        }
    }

    #[test]
    fn a_row_with_gaps_scores_as_it_would_without_those_columns(columns in 2..12usize, seed: u64) {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut moments = Moments::new(columns, Covariance::Full);
        noisy(&[1.0], 2 * columns * columns, seed).chunks(columns).for_each(|row| moments.add(1.0, row));
        let over = |kept: &[usize]| {
            let matrix = Covariance::Full.pairs(kept.len()).map(|(i, j)| moments.covariance(kept[i], kept[j]));
            let means = kept.iter().map(|&column| moments.mean()[column]).collect();
            Gaussians::new(Covariance::Full, kept.len(), means, matrix.collect())
        };
        let spoil = |value| if rng.random_bool(0.4) { f64::NAN } else { value };
        let rows: Vec<f64> = noisy(&[0.0], 8 * columns, seed ^ 1).into_iter().map(spoil).collect();
        let (mut found, mut expected) = (Grid::default(), Grid::default());
        over(&Vec::from_iter(0..columns)).score(&rows, &mut found);
        for (at, row) in rows.chunks(columns).enumerate() {
            let (kept, values): (Vec<_>, Vec<_>) = row.iter().copied().enumerate().filter(|x| !x.1.is_nan()).unzip();
            if kept.is_empty() {
                assert_eq!(found.row(at), [0.0]);
            } else {
                over(&kept).score(&values, &mut expected);
                assert_all_close(found.row(at), expected.row(0), 1e-9);
            }
        }
    }

    #[test]
    fn moments_merge_as_they_add(shape in shapes(), split in 0..20usize, seed: u64) {
        let values = noisy(&[1e6], 60, seed);
        let of = |rows: &[f64]| {
            let mut moments = Moments::new(3, shape);
            rows.chunks(3).for_each(|row| moments.add(1.0 + row[0].fract(), row));
            moments
        };
        let (whole, mut merged) = (of(&values), of(&values[..3 * split]));
        merged.merge(&of(&values[3 * split..]));
        assert_all_close(merged.mean(), whole.mean(), 1e-8);
        assert_all_close(merged.scatter(), whole.scatter(), 1e-7);
    }
}

/// With 4,096 histories these rows are worked on in blocks, and with 2 states all at once.
#[test]
fn a_sequence_in_blocks_gives_what_it_does_whole() {
    let scratch = Scratch::new();
    let matrix = [[0.9, 0.1], [0.3, 0.7]];
    let whole = levels(&[0.6, 0.4], json!(matrix), &[0.0, 1.5]);
    let mut cut = whole.clone();
    (cut["order"], cut["transitions"]) = (json!(12), json!(matrix.repeat(2048)));
    scratch.write("data.csv", table("x", noisy(&[0.0, 1.5].repeat(50), 21, 1)));
    let [whole, cut] = [whole, cut].map(|model| {
        let decoded = scratch.write("init.json", model.to_string()).records("decode init.json data.csv --json");
        let fitted = scratch.fit("hmm data.csv --init init.json --iterations 1");
        let fitted = [numbers(&fitted["start"]), numbers(&fitted["emission"])].concat();
        [field(&decoded, "state"), field(&decoded, "posterior"), fitted].concat()
    });
    assert_all_close(&cut, &whole, 1e-9);
}
