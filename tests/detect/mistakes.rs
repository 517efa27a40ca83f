//! Flags that are misspelt, contradict each other or would do harm.

use crate::support::Scratch;

/// `x` is just under 0 on average, and `req_total` rises by 2 a second and later by 20.
fn scratch() -> Scratch {
    let row = |at: u32| {
        let (x, total) = (if at.is_multiple_of(2) { 1.0 } else { -1.002 }, 20 * at + 180 * at.saturating_sub(300));
        format!("{},{x},{total}\n", 1_700_000_000 + 10 * at)
    };
    let scratch = Scratch::new();
    scratch.write("in.csv", format!("ts,x,req_total\n{}", (0..600).map(row).collect::<String>()));
    scratch.write("in.jsonl", "{\"ts\":1,\"x\":1}\n{\"ts\":2,\"x\":2}\n").write("in.lp", "m x=1 1\nm x=2 2\n");
    scratch
}

#[test]
fn flags_that_cannot_be_followed_are_refused() {
    let scratch = scratch();
    scratch.succeeds("fit hmm in.csv --columns x --states 1 -o m.json");
    for (arguments, expected) in [
        ("detect in.csv --counters nope", "no column `nope` is observed; the observed ones are x, req_total"),
        ("detect in.csv --columns x --counters req_total", "no column `req_total` is observed"),
        ("detect in.jsonl --columns x --counters y", "`counters` names `y`"),
        ("detect in.csv --model m.json --columns req_total", "but the model reads x"),
        ("detect in.csv --time-unit ms", "lies in 1970"),
        ("detect in.csv --columns x,X", "names `x` twice"),
        ("detect in.jsonl --columns x,x", "names `x` twice"),
        ("detect in.csv --plot out.PNG", "--plot writes SVG; try out.svg"),
        ("detect in.csv --page-on nope=up", "no column `nope` is observed"),
        ("detect in.csv --page-on x", "name a column and its conditions"),
        ("detect in.csv --page-on x=high", "`high` is none of up, down"),
        ("detect in.csv --page-on x=above=many", "`many` is not a number"),
        ("detect in.csv --page-on x=up,down", "the direction is given twice"),
        ("detect in.csv --page-on x=up --page-on x=above=1", "names `x` twice"),
        ("detect in.csv --page-on x=up --page-on X=down", "names `x` twice"),
        ("detect in.csv --page-after soon", "--page-after"),
        ("detect in.csv --timezone Berlin", "`timezone` is \"Berlin\""),
        ("detect in.csv --emit classes", "needs a classifier"),
        ("detect in.csv --measurements cpu", "does not apply to a table"),
        ("detect in.lp --time ts", "does not apply to the influx format"),
        ("fit hmm in.jsonl -o other.json", "this is JSON"),
        ("score m.json in.lp", "this is Influx line protocol"),
    ] {
        let message = scratch.fails(arguments);
        assert!(message.contains(expected), "{arguments}: {message}");
    }
    scratch.succeeds("detect in.csv --model m.json --columns x");
    let stream = "[[stream]]\nname = 's'\nsource = { kind = 'http' }\ndetector = { model = 'm.json' }\ncolumns = ['y']";
    assert!(scratch.write("c.toml", stream).fails("check -c c.toml").contains("but the model reads x"));
}

#[test]
fn an_output_never_replaces_the_input() {
    let scratch = scratch();
    let before = scratch.read("in.csv");
    std::fs::hard_link(scratch.path("in.csv"), scratch.path("link")).unwrap();
    for arguments in ["detect in.csv --plot ./in.csv", "fit hmm in.csv -o link", "fit crf in.csv -o in.csv"] {
        assert!(scratch.fails(arguments).contains("would overwrite the input"), "{arguments}");
    }
    assert_eq!(scratch.read("in.csv"), before);
}

#[test]
fn a_field_that_never_appears_is_warned_of() {
    for flags in ["--columns x,nope", "--counters x,nope", "--page-on nope=up"] {
        let notes = scratch().succeeds(&format!("detect in.jsonl {flags}")).1;
        assert!(notes.contains("has the field `nope`") && !notes.contains("`x`"), "{notes}");
    }
}

#[test]
fn the_report_shows_counters_as_rates_and_no_negative_zero() {
    let report = |flags: &str| scratch().succeeds(&format!("detect in.csv {flags}")).0;
    let found = report("");
    assert!(found.contains("req_total per second") && found.contains(" 20.0") && !found.contains("-0.0"), "{found}");
    assert_eq!(report("--counters REQ_TOTAL"), found);
    for none in ["--counters", "--counters="] {
        assert!(!report(none).contains("per second"), "{none}");
    }
}
