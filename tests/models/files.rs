//! Model files, data files and what is said when they are wrong.

use serde_json::json;

use crate::taggers::conll;
use crate::{Scratch, field, levels};

#[test]
fn a_faulty_model_file_is_explained() {
    let scratch = Scratch::new();
    scratch.write("data.csv", "x\n1\n");
    for (place, value, message) in [
        ("/format", json!(2), "format is 2"),
        ("/kind", json!("hnm"), "unknown variant `hnm`"),
        ("/start", json!([1]), "`start` has 1 numbers but needs 2"),
        ("/transitions/1", json!([0.5, 0.6]), "row 1 of `transitions` must sum to 1"),
        ("/transitions/1", json!([1.5, -0.5]), "negative"),
        ("/columns", json!(["x", "y"]), "`columns` has 2 names"),
        ("/columns", json!(["y"]), "no column `y`"),
        ("/emission/variances/0/0", json!(0), "must be positive"),
        ("/emission", json!({"kind": "gaussian", "means": [[0], [1]], "covariances": [[[1]], [[-1]]]}), "matrix 1"),
        ("/emission", json!({"kind": "gaussian", "means": [[0], [1]], "variance": []}), "unknown field `variance`"),
    ] {
        let mut model = levels(&[0.5, 0.5], json!([[0.9, 0.1], [0.1, 0.9]]), &[0.0, 1.0]);
        *model.pointer_mut(place).unwrap() = value;
        let error = scratch.write("model.json", model.to_string()).fails("score model.json data.csv");
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn faulty_data_and_options_are_explained() {
    let scratch = Scratch::new();
    scratch
        .write("text.txt", "the D\ndog N\n\nbig old A\n")
        .write("good.txt", "the D\ndog N\n")
        .write("data.csv", "x,y,z\n1,,a\n2,,\n");
    scratch.write("far", "U:%x[9,0]").write("label", "U:%x[0,1]").write("odd", "# note\nT:%x[0,0]");
    for (arguments, message) in [
        ("crf text.txt", "line 4 has 3 fields"),
        ("crf good.txt --template far", "more than 8 away"),
        ("crf good.txt --template label", "reads column 1"),
        ("crf good.txt --template odd", "line 2"),
        ("crf data.csv", "needs labels"),
        ("crf data.csv --label z", "line 3 has nothing in the column `z`"),
        ("hmm data.csv --columns x,y", "`y` has no values"),
        ("hmm data.csv --states 3", "too few"),
        ("hmm data.csv --emission categorical", "--columns"),
        ("hmm good.txt --order 40", "order may be"),
        ("hmm absent.csv", "absent.csv"),
    ] {
        let error = scratch.fails(&format!("fit {arguments} -o model.json"));
        assert!(error.contains(message), "{arguments}: {error}");
    }
    assert!(!scratch.path("model.json").exists());
    assert!(scratch.fails("fit hmm absent.csv -o absent/model.json").contains("its folder does not exist"));
}

#[test]
fn conll_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    let text = conll(&[("café/N ,/P 12/Q", 3), ("NA/N null/V", 3)]);
    let clean = scratch.write("train.txt", &text).fit("crf train.txt");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        text.replace('\n', " \r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}\n\n{}", text.replace(' ', "\t").trim_end()),
    ];
    for bytes in spellings.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(scratch.write("train.txt", bytes).fit("crf train.txt"), clean);
    }
}

/// Features are stored as hashes, so this also holds the hash function still.
#[test]
fn a_tagger_of_format_1_still_opens() {
    let scratch = Scratch::new();
    scratch
        .write("model.json", include_str!("tagger-format-1.json"))
        .write("new.txt", "operators\ncheck\nthe\nbackup\n");
    let tagged = scratch.succeeds("decode model.json new.txt --marginals").0;
    assert_eq!(
        tagged.split_whitespace().skip(1).step_by(2).collect::<Vec<_>>(),
        ["NOUN/0.582968", "VERB/0.613432", "DET/0.552021", "NOUN/0.543712"]
    );
}

#[test]
fn interleaved_sequences_are_gathered() {
    let scratch = Scratch::new();
    scratch.write("model.json", levels(&[0.5, 0.5], json!([[0.9, 0.1], [0.1, 0.9]]), &[0.0, 10.0]).to_string());
    let records =
        scratch.write("data.csv", "sequence,x\nb,0\n7,10\nb,0\n7,10\n").records("decode model.json data.csv --json");
    assert_eq!((&records[1]["sequence"], &records[2]["sequence"]), (&json!("b"), &json!(7)));
    assert_eq!(field(&records, "state"), [0.0, 0.0, 1.0, 1.0]);
    assert_eq!(field(&records, "index"), [0.0, 1.0, 0.0, 1.0]);
}

#[test]
fn key_columns_split_a_table_as_they_do_for_detect() {
    let scratch = Scratch::new();
    scratch.write("model.json", levels(&[0.5, 0.5], json!([[0.9, 0.1], [0.1, 0.9]]), &[0.0, 10.0]).to_string());
    scratch.write("data.csv", "host,disk,x\na,1,0\nb,1,10\na,2,10\na,1,0\n");
    let records = scratch.records("score model.json data.csv --key host,disk --json");
    assert_eq!(records.iter().map(|record| &record["sequence"]).collect::<Vec<_>>(), ["a,1", "b,1", "a,2"]);
    assert_eq!(field(&records, "rows"), [2.0, 1.0, 1.0]);
    assert_eq!(scratch.fit("hmm data.csv --key host,disk --states 2")["columns"], json!(["x"]));
}

#[test]
fn decode_lines_up_its_table() {
    let scratch = Scratch::new();
    let mut model = levels(&[0.5, 0.5], json!([[0.5, 0.5], [0.5, 0.5]]), &[0.0, 10.0]);
    model["names"] = json!(["idle", "busy"]);
    scratch.write("model.json", model.to_string()).write("data.csv", "sequence,x\né,0\né,5.1\n");
    let expected = [
        "sequence     index  state  posterior  name",
        "é                0      0     1.0000  idle",
        "é                1      1     0.7311  busy",
    ];
    assert_eq!(scratch.succeeds("decode model.json data.csv").0.lines().collect::<Vec<_>>(), expected);
}
