//! A model file of each kind, and what the commands make of it.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use rand::RngExt;
use serde_json::Value;

use super::inputs::{reading, regime};
use super::{compare, folder};
use crate::made_up::{GESTURES, Maker};
use crate::support::Scratch;

const TEMPLATE: &str = "U0:%x[-1,0]\nU1:%x[0,0]\nU2:%x[0,0]/%x[1,0]\nB\n";
/// A model's name, the subcommand of `fit`, its data, and further flags.
const HMMS: [[&str; 4]; 9] = [
    ["chain", "markov-chain", "events.csv", "--order 2"],
    ["categorical", "hmm", "events.csv", "--emission categorical --states 3"],
    ["counted", "hmm", "tokens.txt", ""],
    ["gaussian", "hmm", "numbers.csv", "--columns x,y --states 3 --order 2 --prior hierarchical"],
    ["gaussian-full", "hmm", "numbers.csv", "--columns x,y --states 3 --covariance full"],
    ["mixture", "hmm", "numbers.csv", "--columns x,y --states 2 --emission mixture --components 2"],
    ["labelled", "hmm", "numbers.csv", "--label label"],
    ["motion", "classifier", "gestures.csv", "--states 3 --emission mixture --components 2 --covariance full"],
    ["sound", "classifier", "words", "--states 5 --emission gaussian --covariance diag"],
];
const TAGGERS: [&str; 4] = ["crf", "memm", "maxent", "naive-bayes"];

/// Each command, and the lines that it printed.
type Outputs = BTreeMap<String, String>;

/// Has `program` train the models and apply them. All that a sample keeps of that is put in `files`.
pub fn write(program: &Path, files: &Scratch) {
    let training = Scratch::new();
    write_data(&training, 1, 900, 8);
    write_data(files, 2, 24, 1);
    training.write("unigrams", TEMPLATE).write("bigrams", format!("{TEMPLATE}B1:%x[0,0]\n"));
    std::fs::create_dir(files.path("models")).unwrap();

    let run = |folder: &Scratch, arguments: &str| {
        let output = Command::new(program).args(arguments.split_whitespace()).current_dir(folder.path("")).output();
        let output = output.unwrap();
        assert!(output.status.success(), "`{arguments}` failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let mut outputs = Outputs::new();
    let mut add = |[name, method, data, flags]: [&str; 4]| {
        run(&training, &format!("fit {method} data/{data} -o model.json {flags}"));
        files.write(&format!("models/{name}.json"), training.read("model.json"));
        for verb in if method == "classifier" { &["classify"][..] } else { &["decode", "score"] } {
            let command = format!("{verb} models/{name}.json data/{data} --json");
            outputs.insert(command.clone(), run(files, &command));
        }
    };
    HMMS.into_iter().for_each(&mut add);
    for method in TAGGERS {
        add([&format!("{method}-numbers"), method, "numbers.csv", ""]);
        add([&format!("{method}-templates"), method, "tokens.txt", "--template unigrams"]);
    }
    add(["crf-bigram-templates", "crf", "tokens.txt", "--template bigrams"]);
    files.write("outputs.json", serde_json::to_string(&outputs).unwrap());
}

pub fn verify(sample: &Path) {
    let scratch = Scratch::new();
    folder::unpack(sample, &scratch.path(""));
    for (command, output) in serde_json::from_str::<Outputs>(&scratch.read("outputs.json")).unwrap() {
        let released: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(!released.is_empty(), "{command}");
        let what = format!("`{command}` in {}", sample.display());
        compare::assert_same_values(&what, &Vec::from_iter(&scratch.records(&command)), &Vec::from_iter(&released));
    }
}

/// Writes tables of so many `rows`, and so many `examples` of each gesture and word.
fn write_data(folder: &Scratch, seed: u64, rows: usize, examples: usize) {
    let mut maker = Maker::new(seed);
    let (mut numbers, mut events, mut tokens) = ("x,y,label\n".to_owned(), "event\n".to_owned(), String::new());
    for row in 0..rows {
        // Few rows still pass through every regime.
        let step = row * 900 / rows;
        let ([x, y], label) = (reading(&mut maker, step), ["idle", "busy", "stuck"][regime(step)]);
        let event = ["get", "put", "wait", "重试"][regime(step) + maker.0.random_range(0..2)];
        numbers += &format!("{x:.2},{y:.2},{label}\n");
        events += &format!("{event}\n");
        tokens += &format!("{event} {label}\n{}", if row % 14 == 13 { "\n" } else { "" });
    }
    folder.write("data/numbers.csv", numbers).write("data/events.csv", events).write("data/tokens.txt", tokens);
    folder.write("data/gestures.csv", maker.gesture_table(&GESTURES, examples));
    maker.word_folders(folder, "data/words", examples);
}
