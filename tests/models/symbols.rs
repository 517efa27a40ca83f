//! Categorical HMMs, Markov chains and their priors.

use rand::prelude::*;
use regimed::model::Model;
use serde_json::json;

use crate::{Scratch, assert_all_close, assert_close, field, numbers, table};

fn stationary(scratch: &Scratch) -> Vec<f64> {
    let Model::Hmm(hmm) = regimed::model::read_model(&scratch.path("model.json")).unwrap() else {
        panic!("not an HMM")
    };
    hmm.stationary()
}

#[test]
fn an_unseen_symbol_is_the_unknown_one() {
    let scratch = Scratch::new();
    scratch.write("data.csv", table("event", "aabbcc".repeat(20).chars()));
    scratch.write("new.csv", "sequence,event\n1,a\n1,z\n1,b\n2,a\n2,a\n2,b\n");
    let mut model = scratch.fit("hmm data.csv --states 2");
    assert_eq!(model["emission"]["symbols"], json!(["a", "b", "c", "<unknown>"]));
    let scores = field(&scratch.records("score model.json new.csv --json"), "log_likelihood");
    assert!(scores[0] < scores[1]);

    model["emission"]["symbols"][3] = json!("d");
    assert!(scratch.write("model.json", model.to_string()).fails("score model.json new.csv").contains(r#"symbol "z""#));
}

#[test]
fn baum_welch_finds_a_loaded_die() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut throw = |is_loaded: bool| if is_loaded && rng.random_bool(0.5) { 6 } else { rng.random_range(1..=6) };
    let rows = (0..3000).map(|row| format!("{},{}", row / 100 % 2, throw(row / 100 % 2 == 1)));
    let scratch = Scratch::new();
    let model = scratch.write("data.csv", table("label,die", rows)).fit("hmm data.csv --emission categorical");
    assert_eq!(numbers(&model["start"]).len(), 2);
    assert!(scratch.accuracy("data.csv") > 90.0);
}

#[test]
fn a_markov_chain_counts_its_steps() {
    let scratch = Scratch::new();
    scratch.write(
        "data.csv",
        table("time,weather", "ssssrrssr".chars().zip(1..).map(|(day, time)| format!("{time},{day}"))),
    );
    let model = scratch.fit("markov-chain data.csv --concentration 0");
    assert_eq!(model["names"], json!(["r", "s"]));
    assert_all_close(&numbers(&model["transitions"]), &[0.5, 0.5, 1.0 / 3.0, 2.0 / 3.0], 1e-12);
    assert_all_close(&stationary(&scratch), &[0.4, 0.6], 1e-12);
    let scores = scratch.write("new.csv", "weather\ns\nr\nr\n").records("score model.json new.csv --json");
    assert_close(field(&scores, "log_likelihood")[0], (1.0f64 / 6.0).ln(), 1e-12);
}

#[test]
fn the_long_run_of_sticky_periodic_and_absorbing_chains() {
    let scratch = Scratch::new();
    for (transitions, expected) in [
        (json!([[1.0 - 1e-12, 1e-12, 0], [3e-12, 1.0 - 3e-12, 0], [0, 0, 1]]), [0.75, 0.25, 0.0]),
        (json!([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), [1.0 / 3.0; 3]),
        (json!([[0.5, 0.1, 0.4], [0, 1, 0], [0, 0, 1]]), [0.0, 0.2, 0.8]),
    ] {
        scratch.write("model.json", crate::levels(&[1.0, 0.0, 0.0], transitions, &[0.0; 3]).to_string());
        assert_all_close(&stationary(&scratch), &expected, 1e-9);
    }
}

#[test]
fn a_second_order_sees_what_the_first_cannot() {
    let scratch = Scratch::new();
    scratch.write("data.csv", table("event", "aabb".repeat(100).chars()));
    for fit in ["markov-chain data.csv", "hmm data.csv --states 2"] {
        let [first, second] = [1, 2].map(|order| {
            scratch.fit(&format!("{fit} --order {order}"));
            field(&scratch.records("score model.json data.csv --json"), "log_likelihood")[0]
        });
        assert!(first < -200.0 && second > -10.0, "{fit}: {first} and {second}");
        assert_all_close(&stationary(&scratch), &[0.5, 0.5], 0.01);
        let states = field(&scratch.records("decode model.json data.csv --json"), "state");
        assert!(states[0] == states[1] && states[1] != states[2] && states[2] == states[3]);
    }
}

#[test]
fn a_hierarchical_prior_predicts_better_from_few_counts() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut events = |rows| {
        table("event", (0..rows).map(|row| if row < 20 { row } else { (20.0 * rng.random::<f64>().powi(5)) as i32 }))
    };
    let scratch = Scratch::new();
    scratch.write("few.csv", events(200)).write("many.csv", events(3000));
    let [sharp, flat, shared] = ["--concentration 0.01", "--concentration 1", "--prior hierarchical"].map(|prior| {
        scratch.fit(&format!("markov-chain few.csv {prior}"));
        field(&scratch.records("score model.json many.csv --json"), "log_likelihood")[0]
    });
    assert!(shared > sharp.max(flat) + 100.0, "{shared} against {sharp} and {flat}");
}
