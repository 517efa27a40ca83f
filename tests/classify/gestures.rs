//! Sensor rows, from labelled tables to labels in a feed.

use serde_json::{Value, json};

use crate::made_up::{GESTURES, Maker};
use crate::support::Scratch;
use crate::words::labels;

fn trained() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("train.csv", Maker::new(1).gesture_table(&GESTURES, 8))
        .succeeds("fit classifier train.csv -o wand.json");
    scratch
}

fn csv(rows: &[[f64; 3]]) -> String {
    rows.iter().fold("x,y,z\n".into(), |table, [x, y, z]| format!("{table}{x},{y},{z}\n"))
}

fn objects(rows: &[[f64; 3]]) -> Vec<Value> {
    rows.iter().map(|[x, y, z]| json!({"x": x, "y": y, "z": z})).collect()
}

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

#[test]
fn every_design_tells_gestures_apart() {
    let scratch = Scratch::new();
    scratch
        .write("train.csv", Maker::new(1).gesture_table(&GESTURES, 8))
        .write("test.csv", Maker::new(2).gesture_table(&GESTURES, 5));
    for (flags, shape) in [
        (
            "--topology left-to-right --states 6 --covariance diag --emission gaussian",
            "6 left-to-right states of 1 diag",
        ),
        ("--topology full --states 5 --covariance full --emission gaussian", "5 states of 1 full-covariance"),
        ("--topology left-to-right --states 4 --covariance full --components 3", "4 left-to-right states of 3 full"),
        ("", "states of"),
    ] {
        scratch.succeeds(&format!("fit classifier train.csv -o wand.json {flags}"));
        assert!(scratch.succeeds("show wand.json").0.contains(shape), "{flags}");
        let (_, report) = scratch.succeeds("classify wand.json test.csv");
        assert!(report.contains("accuracy 100.00% (20 of 20"), "{flags}: {report}");
    }
}

#[test]
fn a_folder_of_tables_with_gaps_and_a_constant_column_is_learned() {
    let (scratch, mut maker) = (Scratch::new(), Maker::new(1));
    for (take, name) in GESTURES.repeat(4).into_iter().enumerate() {
        let rows = maker.gesture(name).into_iter().enumerate();
        let rows = rows
            .map(|(at, [x, y, _])| if at % 7 == 3 { format!("{at},,{y},1\n") } else { format!("{at},{x},{y},1\n") });
        let folder = if take < 12 { "train" } else { "test" };
        scratch.write(&format!("{folder}/{name}/{take}.csv"), format!("time,x,y,on\n{}", rows.collect::<String>()));
    }
    let (_, said) = scratch.succeeds("fit classifier train -o wand.json");
    assert_eq!(said.matches("observing x, y, on").count(), 1, "{said}");
    let records = scratch.records("classify wand.json test --json");
    assert_eq!(labels(&records), GESTURES);
    assert_eq!(records[0]["sequence"], "test/circle/12.csv");
}

/// Only the order of their phases tells these apart, which the slices that validation takes must keep.
#[test]
fn long_examples_are_judged_by_slices() {
    let (scratch, mut maker, mut text) = (Scratch::new(), Maker::new(1), "sequence,label,x\n".to_owned());
    for (sequence, (label, slope)) in [("up", 1.0), ("down", -1.0)].repeat(5).into_iter().enumerate() {
        for row in -1500..1500 {
            text += &format!("{sequence},{label},{}\n", slope * f64::from(row) / 300.0 + maker.noise(1.0));
        }
    }
    let flags = "--topology left-to-right --states 3 --emission gaussian";
    let (_, report) = scratch.write("ramps.csv", text).succeeds(&format!("fit classifier ramps.csv -o m.json {flags}"));
    assert!(report.contains("10 of 10 held-out"), "{report}");
    assert!(scratch.succeeds("classify m.json ramps.csv").1.contains("accuracy 100.00% (10 of 10"));
}

#[test]
fn one_example_of_each_label_is_enough() {
    let scratch = Scratch::new();
    scratch
        .write("train.csv", Maker::new(1).gesture_table(&GESTURES, 1))
        .write("test.csv", Maker::new(2).gesture_table(&GESTURES, 2));
    assert!(
        scratch.succeeds("fit classifier train.csv -o wand.json").1.contains("cannot tell when a sequence fits none")
    );
    assert_eq!(labels(&scratch.records("classify wand.json test.csv --json")), GESTURES.repeat(2));
}

#[test]
fn activity_finds_each_gesture_and_nothing_in_between() {
    let (scratch, mut maker) = (trained(), Maker::new(2));
    let (mut rows, mut places) = (maker.rest(500), Vec::new());
    let names = [&GESTURES.repeat(10)[..], &["fumble"]].concat();
    for name in &names {
        let start = rows.len() as u64;
        rows.extend(maker.gesture(name));
        places.push((start, rows.len() as u64));
        rows.extend(maker.rest(25));
    }
    // A knock, and then the wand is laid down another way.
    rows.push([2.0, 0.0, 9.8]);
    rows.extend(maker.rest(50));
    rows.extend(maker.rest(500).into_iter().map(|[x, y, z]| [z, y, x]));
    let records = scratch.write("feed.csv", csv(&rows)).records("detect feed.csv --model wand.json --emit all");
    assert_eq!(labels(&records), [&names[..40], &["null"]].concat());
    for (record, (start, end)) in records.iter().zip(places) {
        let [since, index] = ["since_index", "index"].map(|name| record[name].as_u64().unwrap());
        assert!(since.abs_diff(start) <= 3 && (end..end + 16).contains(&index), "{record} is not at {start}..{end}");
    }
}

#[test]
fn slow_ramps_held_poses_and_double_taps_stay_whole() {
    let (scratch, mut maker, names) = (Scratch::new(), Maker::new(6), ["ramp", "hold", "taps"]);
    scratch.write("train.csv", maker.gesture_table(&names, 8)).succeeds("fit classifier train.csv -o wand.json");
    let mut rows = maker.rest(40);
    for name in names.repeat(5) {
        rows.extend([maker.gesture(name), maker.rest(40)].concat());
    }
    let records = scratch.write("feed.csv", csv(&rows)).records("detect feed.csv --model wand.json --emit all");
    assert_eq!(labels(&records), names.repeat(5));
}

#[test]
fn a_feed_that_begins_with_a_gesture_or_rests_noisily_is_still_cut_rightly() {
    let (scratch, mut maker) = (trained(), Maker::new(3));
    for (lead, noise) in [(0, 0.0), (60, 0.1)] {
        let mut rows = maker.rest(lead);
        for name in GESTURES {
            rows.extend(maker.gesture(name));
            rows.extend(maker.rest(40).into_iter().map(|row| row.map(|value| value + maker.noise(noise))));
        }
        let records = scratch.write("feed.csv", csv(&rows)).records("detect feed.csv --model wand.json --emit all");
        assert_eq!(labels(&records), GESTURES, "with noise {noise}");
    }
}

#[test]
fn a_field_or_a_message_ends_a_sequence_exactly() {
    let (scratch, mut maker) = (trained(), Maker::new(4));
    let gestures = GESTURES.map(|name| maker.gesture(name));
    let (mut by_name, mut by_flag, mut offline) = (Vec::new(), Vec::new(), Vec::new());
    for (take, gesture) in gestures.iter().enumerate() {
        by_name.extend(objects(&maker.rest(3)));
        for (at, mut row) in objects(gesture).into_iter().enumerate() {
            (row["take"], row["end"]) = (json!(format!("take {take}")), json!(at + 1 == gesture.len()));
            by_name.push(row.clone());
            by_flag.push(row);
        }
        offline.extend(scratch.write("one.csv", csv(gesture)).records("classify wand.json one.csv --json"));
    }
    assert_eq!(labels(&offline), GESTURES);
    scratch.write("take", lines(by_name)).write("end", lines(by_flag));
    scratch.write("message", lines(gestures.iter().map(|rows| json!(objects(rows)))));
    for segment in ["take", "end", "message"] {
        let live = scratch.records(&format!("detect {segment} --segment {segment} --model wand.json --emit classes"));
        let scores =
            |records: &[Value]| records.iter().map(|record| record["log_likelihoods"].clone()).collect::<Vec<_>>();
        assert_eq!(scores(&live), scores(&offline), "by {segment}");
        assert_eq!(
            live[0]["index"].as_u64().unwrap() - live[0]["since_index"].as_u64().unwrap() + 1,
            gestures[0].len() as u64
        );
    }
    let by_column = scratch.records("detect train.csv --segment sequence --model wand.json --emit classes");
    assert_eq!(labels(&by_column), GESTURES.repeat(8));
}

#[test]
fn a_message_ends_the_sequence_of_every_key_in_it() {
    let (scratch, mut maker) = (trained(), Maker::new(5));
    let mut message = Vec::new();
    for name in ["left", "right"] {
        message.extend(objects(&maker.gesture(name)).into_iter().map(|mut row| {
            row["hand"] = json!(name);
            row
        }));
    }
    scratch.write("feed", lines([json!(message), json!(message)]));
    let records = scratch.records("detect feed --key hand --segment message --model wand.json --emit classes");
    assert_eq!(labels(&records), ["left", "right", "left", "right"]);
}

#[test]
fn mistakes_are_named() {
    let scratch = trained();
    scratch.write("unsplit.csv", "label,x\na,1\nb,2\n").write("plain.csv", "sequence,x\n0,1\n0,2\n");
    scratch.write("broken.json", scratch.read("wand.json").replacen("\"pause\":", "\"pause\":99999", 1));
    for (arguments, message) in [
        ("fit classifier unsplit.csv -o m.json", "its own value in a `sequence` column"),
        ("fit classifier plain.csv -o m.json", "needs a `label` column"),
        ("classify wand.json plain.csv", "there is no column `y`"),
        ("classify wand.json hello.wav", "not audio"),
        ("classify broken.json train.csv", "`pause` must be"),
        ("detect train.csv --model wand.json --segment x", "one of the model's own columns"),
        ("detect train.csv --model wand.json --emit changes", "--emit classes"),
        ("fit classifier train.csv -o train.csv", "would overwrite the input"),
        ("detect train.csv --model wand.json --learn-for 1h", "no detector setting but `segment`"),
    ] {
        let error = scratch.fails(arguments);
        assert!(error.contains(message), "`{arguments}` said {error}");
    }
}
