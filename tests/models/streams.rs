//! Models as the detectors of streams: the settings `model`, `refit` and `states`.

use regimed::data::Stamp;
use regimed::engine::Plan;
use regimed::regime::{Detector, Options, Settings, Workspace};
use regimed_engine::stored::StoredPlan;
use serde_json::{Value, json};

use crate::taggers::conll;
use crate::{Scratch, assert_all_close, assert_close, field, levels, noisy, numbers, table};

fn two_levels() -> Value {
    let mut model = levels(&[0.5, 0.5], json!([[0.99, 0.01], [0.01, 0.99]]), &[0.0, 10.0]);
    model["names"] = json!(["idle", "busy"]);
    model
}

fn names(records: &[Value]) -> String {
    records.iter().map(|record| record["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_given_model_agrees_with_score_and_decode() {
    let scratch = Scratch::new();
    let rows = noisy(&[2.0, 0.0].repeat(5), 70, 1).into_iter().zip(noisy(&[0.0], 700, 2)).enumerate();
    scratch.write(
        "data.csv",
        table("x,y", rows.map(|(row, (x, y))| if row % 9 == 4 { format!("{x},") } else { format!("{x},{y}") })),
    );
    for options in ["--covariance full", "--order 2", "--emission mixture"] {
        scratch.fit(&format!("hmm data.csv --states 2 {options}"));
        let online = scratch.records("detect data.csv --model model.json --emit states");
        let score = field(&scratch.records("score model.json data.csv --json"), "log_likelihood")[0];
        assert_close(field(&online, "sequence_log_likelihood")[699], score, 1e-9);
        assert_close(field(&online, "log_likelihood").iter().sum(), score, 1e-9);
        let decoded = scratch.records("decode model.json data.csv --json");
        assert_all_close(&numbers(&online[699]["posterior"]), &numbers(&decoded[699]["posterior"]), 1e-9);

        let hindsight = scratch.records("detect data.csv --model model.json --hindsight --emit states");
        assert_eq!(field(&hindsight, "state"), field(&decoded, "state"));
    }
}

#[test]
fn changes_have_names_and_the_first_state_is_no_change() {
    let scratch = Scratch::new();
    scratch.write("model.json", two_levels().to_string()).write("data.csv", table("x", noisy(&[10.0, 0.0], 50, 1)));
    assert_eq!(scratch.records("detect data.csv --model model.json --emit states")[0]["name"], "busy");
    let changes = scratch.records("detect data.csv --model model.json --emit changes");
    assert_eq!((field(&changes, "since_index"), names(&changes)), (vec![50.0], "idle".into()));
    assert!(changes[0]["summary"].as_str().unwrap().starts_with("from busy to idle: x fell from 10"));
}

#[test]
fn the_filter_recovers_a_state_that_was_all_but_ruled_out() {
    let scratch = Scratch::new();
    scratch.write("model.json", levels(&[1.0, 0.0], json!([[0.5, 0.5], [0, 1]]), &[0.0, 100.0]).to_string());
    let records =
        scratch.write("data.csv", "x\n0\n100\n0\n0\n0\n").records("detect data.csv --model model.json --emit states");
    assert_close(field(&records, "sequence_log_likelihood")[4], -5007.3673, 1e-4);
    assert_eq!(records[4]["state"], 0);
}

#[test]
fn surprise_is_the_tail_probability() {
    let scratch = Scratch::new();
    scratch.write("model.json", levels(&[1.0], json!([[1]]), &[0.0]).to_string());
    let records = scratch
        .write("data.csv", "x\n0\n1.959964\n-3.290527\n100\n")
        .records("detect data.csv --model model.json --emit states");
    assert_all_close(&field(&records, "surprise"), &[0.0, -0.05f64.log10(), 3.0, 2173.5705], 1e-3);
}

#[test]
fn refits_follow_a_drift_and_keep_an_absent_state() {
    let scratch = Scratch::new();
    let values = [noisy(&[2.0], 3000, 1), noisy(&[10.0], 100, 2)].concat();
    scratch.write("model.json", two_levels().to_string()).write("data.csv", table("x", values));
    let [fixed, adapted] = ["", "--refit"]
        .map(|refit| scratch.records(&format!("detect data.csv --model model.json {refit} --emit states")));
    let mean = |records: &[Value]| field(records, "log_likelihood").iter().sum::<f64>() / records.len() as f64;
    assert!(mean(&fixed[1000..3000]) < -3.0 && mean(&adapted[1000..3000]) > -1.5 && mean(&adapted[3001..]) > -1.7);
    assert!(
        fixed[3099]["model_version"] == 0 && adapted[3099]["model_version"] == 24 && adapted[3099]["name"] == "busy"
    );
}

#[test]
fn fitted_states_keep_their_numbers_and_a_refit_announces_nothing() {
    let scratch = Scratch::new();
    for (seed, stay, states) in [(1, 100, 2), (2, 700, 2), (3, 300, 4), (4, 37, 2)] {
        scratch.write("data.csv", table("x", noisy(&[0.0, 10.0].repeat(5), stay, seed)));
        for hindsight in ["", "--hindsight"].into_iter().take(if states == 2 { 2 } else { 1 }) {
            let changes = scratch.records(&format!("detect data.csv --states {states} {hindsight} --emit changes"));
            let starts: Vec<f64> = (1..10).map(|turn| (turn * stay) as f64).collect();
            assert_all_close(&field(&changes, "since_index"), &starts, 0.0);
            assert_all_close(&field(&changes, "index"), &starts, 8.0);
            assert_eq!(field(&changes, "to"), [1.0, 0.0].repeat(5)[..9]);
            assert!(changes[0]["novel"] == true && changes[2]["novel"] == false);
        }
    }
    scratch.write("data.csv", table("x", noisy(&[0.0], 10_000, 1)));
    assert_eq!(scratch.records("detect data.csv --states 3 --emit changes"), [] as [Value; 0]);
}

#[test]
fn a_restored_detector_carries_on_exactly() {
    let scratch = Scratch::new();
    scratch.write("model.json", two_levels().to_string());
    let given = Options { model: Some(scratch.path("model.json")), refit: true, ..Options::default() };
    for options in [given, Options { states: Some(3), ..Options::default() }] {
        let model = options.model.as_deref().map(|path| regimed::model::read_model(path).unwrap());
        let (settings, columns) = (Settings::new(options, model).unwrap(), ["x".to_owned()]);
        let plan = Plan { settings: settings.clone(), ..Plan::default() };
        let restored_settings = StoredPlan::from(&plan).into_plan(&Plan::default()).unwrap().settings;
        assert_eq!(restored_settings, settings);
        let (mut steady, mut restored) = (Detector::new(&settings, &columns), Detector::new(&settings, &columns));
        let (mut one, mut other) = (Workspace::default(), Workspace::default());
        for value in noisy(&[1.0, 9.0, 4.0, 1.0], 150, 1) {
            restored = postcard::from_bytes(&postcard::to_stdvec(&restored).unwrap()).unwrap();
            let expected = steady.observe(&settings, &columns, Stamp::Unknown, &[value], &mut one);
            assert_eq!(restored.observe(&restored_settings, &columns, Stamp::Unknown, &[value], &mut other), expected);
        }
    }
}

#[test]
fn every_tagger_labels_a_stream_of_symbols() {
    let scratch = Scratch::new();
    scratch.write("train.txt", conll(&[("the/D dog/N barks/V the/D 404/N sleeps/V the/D dog/N sleeps/V", 10)]));
    let tokens = [json!("the"), json!(404), json!("barks"), json!("the"), json!("cat"), json!("sleeps")];
    scratch.write(
        "live.jsonl",
        tokens
            .iter()
            .zip(1..)
            .map(|(token, ts)| format!("{}\n", json!({"ts": ts, "token": token})))
            .collect::<String>(),
    );
    for method in ["crf", "memm", "maxent", "naive-bayes", "hmm"] {
        scratch.fit(&format!("{method} train.txt"));
        let records = scratch.records("detect live.jsonl --model model.json --emit states");
        assert_eq!(names(&records), "D N V D N V", "{method}");
        assert_eq!((&records[5]["index"], &records[5]["ts"]), (&json!(5), &json!("1970-01-01T00:00:06Z")));
    }
}

#[test]
fn a_crf_waits_for_the_rows_that_settle_a_label() {
    let scratch = Scratch::new();
    scratch.write(
        "train.txt",
        conll(&[("x/A x/A a/A x/B x/B b/B x/B x/B b/B x/A x/A a/A x/A x/A a/A", 30), ("x/B x/B b/B", 30)]),
    );
    scratch.write("template", "U0:%x[0,0]\nU1:%x[1,0]\nU2:%x[2,0]\nB\n").fit("crf train.txt --template template");
    scratch.write("live.csv", table("token", "xxbxxaxxb".chars()));
    assert_eq!(names(&scratch.records("detect live.csv --model model.json --emit states")), "B B B A A A B B B");
}

#[test]
fn a_step_that_a_chain_forbids_is_surprising_but_not_fatal() {
    let scratch = Scratch::new();
    scratch.write("train.csv", table("event", "abc".repeat(9).chars())).fit("markov-chain train.csv --concentration 0");
    let records = scratch
        .write("live.csv", table("event", "abacz".chars()))
        .records("detect live.csv --model model.json --emit states");
    assert_eq!(names(&records[..4]), "a b a c");
    assert!(field(&records, "surprise")[1] == 0.0 && field(&records, "surprise")[2] > 100.0);
    assert!(field(&records, "surprise")[4] > 100.0, "an event never seen before");
}

#[test]
fn settings_that_do_not_go_together_are_refused() {
    let scratch = Scratch::new();
    scratch.write("data.csv", "label,x\na,1\nb,2\n").fit("crf data.csv");
    for (options, message) in [
        ("--refit", "needs a `model`"),
        ("--states 0", "from 1 to 64"),
        ("--states 2 --model model.json", "has its own"),
        ("--model model.json --refit", "is a tagger"),
    ] {
        assert!(scratch.fails(&format!("detect data.csv {options}")).contains(message), "{options}");
    }
}
