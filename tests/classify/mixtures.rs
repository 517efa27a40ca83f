//! Mixture emissions, and the prior on spreads.

use std::f64::consts::TAU;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use regimed::model::{AnyEmission, BaumWelch, Covariance, Em, Gaussians, Hmm, Mixtures, Moments, Prior};
use serde_json::{Value, json};

use crate::inspect::assert_near;
use crate::made_up::Maker;
use crate::support::Scratch;

/// Two sticky states whose components lie among each other's.
fn interleaved() -> Scratch {
    let model = json!({"format": 1, "kind": "hmm", "columns": ["x"], "start": [1, 0],
        "transitions": [[0.95, 0.05], [0.05, 0.95]],
        "emission": {"kind": "mixture", "weights": [[0.3, 0.7], [0.5, 0.5]],
        "components": {"means": [[0], [12], [6], [18]], "variances": [[1], [1], [1], [1]]}}});
    let scratch = Scratch::new();
    scratch.write("true.json", model.to_string());
    scratch
}

#[test]
fn the_density_is_the_weighted_sum_even_far_out() {
    let scratch = interleaved();
    scratch.write("d.csv", "sequence,x\n0,6.5\n1,1000\n2,\n");
    let scores = scratch.records("score true.json d.csv --json");
    let density = |gap: f64| (-0.5 * gap * gap).exp() / TAU.sqrt();
    assert_near(&scores[0]["log_likelihood"], (0.3 * density(6.5) + 0.7 * density(5.5)).ln(), 1e-11);
    assert_near(&scores[1]["log_likelihood"], (0.7 * density(0.0)).ln() - 0.5 * 988.0 * 988.0, 1e-8);
    assert_near(&scores[2]["log_likelihood"], 0.0, 1e-12);
}

#[test]
fn fitting_finds_the_states_and_their_components() {
    let scratch = interleaved();
    scratch.write("d.csv", scratch.succeeds("sample true.json --rows 2000 --labelled").0);
    let score =
        |model: &str| scratch.records(&format!("score {model} d.csv --json"))[0]["log_likelihood"].as_f64().unwrap();
    for flags in
        ["--emission mixture", "--states 2 --components 2", "--emission mixture --label label", "--init true.json"]
    {
        scratch.succeeds(&format!("fit hmm d.csv -o m.json {flags}"));
        let model: Value = serde_json::from_str(&scratch.read("m.json")).unwrap();
        assert_eq!(model["emission"]["components"]["means"].as_array().unwrap().len(), 4, "{flags}");
        assert_near(&model["transitions"][1][1], 0.95, 0.02);
        assert!(score("m.json") > score("true.json"), "{flags}");
    }
}

#[test]
fn the_objective_never_falls_under_a_prior_on_the_spread() {
    for (seed, shape) in (0..6).zip([Covariance::Diag, Covariance::Full].into_iter().cycle()) {
        let mut maker = Maker::new(seed);
        let mut rows = [maker.gesture("circle"), maker.gesture("shake")].concat().concat();
        rows[10 * seed as usize] = f64::NAN;
        let (sequences, mut spread) = ([&rows[..]], Moments::new(3, shape));
        maker.gesture("fumble").iter().for_each(|row| spread.add(0.1, row));
        let prior = Prior { spread: Some(spread), ..Prior::new(0.1, 3, &sequences) };
        let blank = Gaussians::blank(3, shape, &sequences, &prior);
        let mixtures = Mixtures::split(&blank, 3, &mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let mut hmm =
            Hmm::uniform(["x", "y", "z"].map(String::from).into(), 1, AnyEmission::Mixture(mixtures)).unwrap();
        let (mut em, mut last) = (BaumWelch::new(&mut hmm, &sequences, &prior), f64::NEG_INFINITY);
        for _ in 0..60 {
            let objective = em.expect();
            assert!(objective > last - 1e-7, "with seed {seed}, it fell from {last} to {objective}");
            em.maximise();
            last = objective;
        }
    }
}
