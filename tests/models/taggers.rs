//! CRFs and their relatives, on CoNLL text and on numbers.

use serde_json::json;

use crate::{Scratch, assert_all_close, assert_close, field, noisy, numbers, table};

/// CoNLL text from sentences such as "the/D dog/N", each so many times.
pub fn conll(sentences: &[(&str, usize)]) -> String {
    sentences.iter().map(|(text, times)| (text.replace(' ', "\n").replace('/', " ") + "\n\n").repeat(*times)).collect()
}

fn tags(scratch: &Scratch, sentence: &str) -> String {
    let records = scratch.write("new.txt", conll(&[(sentence, 1)])).records("decode model.json new.txt --json");
    records.iter().map(|record| record["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// `few` has one exit, which a MEMM must take with probability 1 whatever the word. `many` has four.
#[test]
fn a_memm_has_label_bias_and_a_crf_has_none() {
    let scratch = Scratch::new();
    let mut text = conll(&[("go/few y/few y/few", 81), ("go/few x/few y/few", 9), ("go/few y/few x/few", 9)]);
    for (first, second) in (0..4).flat_map(|first| (0..4).map(move |second| (first, second))) {
        text += &conll(&[(&format!("go/many x/many{first} x/many{second}"), 6)]);
    }
    scratch.write("train.txt", text).write("template", "U0:%x[0,0]\nB\n");
    let [evidence, memm, crf] = ["maxent", "memm", "crf"].map(|method| {
        scratch.fit(&format!("{method} train.txt --template template"));
        tags(&scratch, "go x x")
    });
    assert_eq!(evidence.matches(" many").count(), 2, "{evidence}");
    assert_eq!(memm, "few few few");
    assert_eq!(crf.matches("many").count(), 3, "{crf}");
}

#[test]
fn every_tagger_learns_and_writes_conll() {
    let scratch = Scratch::new();
    scratch.write("train.txt", conll(&[("the/B-NP dog/I-NP barks/B-VP ,/O", 9), ("#/B-NP sleeps/B-VP", 9)]));
    scratch.write("test.txt", conll(&[("the/B-NP dog/B-NP sleeps/B-VP", 1), ("#/B-NP barks/B-VP", 1)]));
    for method in ["crf", "memm", "maxent", "naive-bayes", "hmm"] {
        scratch.fit(&format!("{method} train.txt"));
        let (tagged, report) = scratch.succeeds("decode model.json test.txt");
        let expected = "the B-NP B-NP\ndog B-NP I-NP\nsleeps B-VP B-VP\n\n# B-NP B-NP\nbarks B-VP B-VP\n\n";
        assert_eq!(tagged, expected.replace(' ', "\t"), "{method}");
        assert!(report.contains("accuracy 80.00%") && report.contains("chunk F1 66.67"), "{report}");
        let scores = field(&scratch.records("score model.json test.txt --json"), "log_likelihood");
        assert!(scores[0] < scores[1] && scores[1] < 0.0, "{method}");
        assert!(scratch.succeeds("decode model.json test.txt --marginals").0.starts_with("the\tB-NP\tB-NP/"));
    }
}

#[test]
fn words_are_segmented_by_bmes_tags() {
    let scratch = Scratch::new();
    scratch
        .write("train.txt", conll(&[("我/S 喜/B 欢/E 图/B 书/M 馆/E", 5), ("图/B 书/M 馆/E 大/S", 5)]))
        .fit("crf train.txt");
    scratch.write("test.txt", conll(&[("我/S 喜/S 欢/S 图/B 书/M 馆/E", 1)]));
    let report = scratch.succeeds("decode model.json test.txt").1;
    assert!(report.contains("precision 66.67%, recall 50.00%, 4 chunks"), "{report}");
}

#[test]
fn bigram_templates_weigh_a_word_with_two_labels() {
    let scratch = Scratch::new();
    let sentences =
        ["a/A same/A flip/B", "b/B same/B flip/A", "a/A flip/B flip/A", "b/B flip/A same/A", "a/A flip/B same/B"];
    scratch
        .write("train.txt", conll(&sentences.map(|text| (text, 10))))
        .write("template", "# saved on an old Mac\rU0:%x[0,0]\rB1:%x[0,0]\r");
    for method in ["crf", "memm"] {
        scratch.fit(&format!("{method} train.txt --template template"));
        assert_eq!(tags(&scratch, "b flip flip same flip same"), "B A B B A A");
    }
}

#[test]
fn templates_with_one_prefix_share_weights_and_see_the_ends() {
    let scratch = Scratch::new();
    scratch.write("train.txt", conll(&[("mark/N x/Y x/N x/N", 20)]));
    scratch.write("template", "U:%x[-1,0]\nU:%x[-2,0]\n").write("ends", "U:%x[-2,0]\n");
    let chance_of_yes = |arguments: &str, sentence: &str, row: usize| {
        scratch.fit(&format!("maxent train.txt {arguments}"));
        scratch.write("new.txt", conll(&[(sentence, 1)]));
        numbers(&scratch.records("decode model.json new.txt --json")[row]["posterior"])[1]
    };
    assert_close(
        chance_of_yes("--template template", "mark new z", 2),
        chance_of_yes("--template template", "new mark z", 2),
        1e-12,
    );
    assert!(chance_of_yes("--template ends", "p q r", 1) > 0.8 && chance_of_yes("--template ends", "p q r", 0) < 0.1);
}

#[test]
fn the_cut_off_and_l1_make_the_model_smaller() {
    let scratch = Scratch::new();
    let rare: String = (0..300).map(|word| format!("the D\nw{word} {}\n\n", ["N", "N", "V"][word % 3])).collect();
    scratch.write("train.txt", rare);
    let [whole, cut, sparse] = ["", "--min-count 2", "--l1 1"].map(|option| {
        let size = scratch.fit(&format!("crf train.txt {option}")).to_string().len();
        assert_eq!(tags(&scratch, "the unseen"), "D N");
        size
    });
    assert!(cut < whole / 5 && sparse < whole / 5, "{whole}, {cut}, {sparse}");
}

#[test]
fn training_does_not_depend_on_the_threads() {
    let scratch = Scratch::new();
    let rows = noisy(&[0.0, 2.0].repeat(1500), 25, 1).into_iter().enumerate();
    scratch.write(
        "data.csv",
        table("sequence,label,x", rows.map(|(row, x)| format!("{},{},{x:.2}", row / 100, row / 25 % 2))),
    );
    for fit in ["crf data.csv --iterations 5", "hmm data.csv --states 2 --iterations 3"] {
        let [one, three] = ["1", "3"].map(|threads| {
            let mut command = scratch.command(&format!("fit {fit} -o model.json"));
            assert!(command.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
            scratch.read("model.json")
        });
        assert_eq!(one, three);
    }
}

#[test]
fn numbers_are_labelled_by_level_and_by_spread() {
    let scratch = Scratch::new();
    let rows = |seed, spread: f64, level: f64| {
        let states = (0..).map(|row| row / 50 % 2);
        let value =
            move |(x, state): (f64, usize)| format!("{},{}", ["low", "high"][state], [x, level + spread * x][state]);
        table("mode,x", noisy(&[0.0], 2000, seed).into_iter().zip(states).map(value))
    };
    for (spread, level) in [(1.0, 2.0), (4.0, 0.0)] {
        scratch.write("train.csv", rows(1, spread, level)).write("test.csv", rows(2, spread, level));
        let [crf, memm, maxent, bayes] = ["crf", "memm", "maxent", "naive-bayes"].map(|method| {
            scratch.fit(&format!("{method} train.csv --label mode"));
            scratch.accuracy("test.csv")
        });
        assert!(crf > 96.0 && memm > 60.0 && maxent > 75.0 && bayes > 75.0, "{crf}, {memm}, {maxent}, {bayes}");
    }
}

#[test]
fn naive_bayes_on_numbers_is_the_textbook_one() {
    let scratch = Scratch::new();
    scratch.write("train.csv", "label,x,y\na,-1,5\na,1,7\nb,2,0\nb,6,9\nb,2,1\nb,6,3\n").fit("naive-bayes train.csv");
    let records = scratch.write("new.csv", "x,y\n2,\n").records("decode model.json new.csv --json");
    let (a, b) = ((-2.0f64).exp() / 3.0, (-0.5f64).exp() / 2.0 * 2.0 / 3.0);
    assert_all_close(&field(&records, "posterior"), &[a / (a + b), b / (a + b)], 1e-12);
    assert_eq!(records[0]["name"], json!("b"));
}
