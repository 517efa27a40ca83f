//! `regimed detect` as users run it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::rows::latency_table;
use crate::support::Scratch;

fn scratch(hosts: usize, steps: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.csv", latency_table(hosts, steps));
    scratch
}

#[test]
fn the_report_tells_of_regimes_changes_and_pages() {
    let (report, notes) = scratch(2, 4000).succeeds("detect in.csv --key host");
    assert_eq!(notes, "regimed: time from ts (seconds); observing latency\n");
    assert!(report.starts_with("2 pages and 0 warnings in 2 of 2 keys:\n"), "{report}");
    assert!(
        report.contains("\nhost=web0: 4,000 rows from 2023-11-14 22:13:20 to 2023-11-17 16:52:20 UTC\n"),
        "{report}"
    );
    assert!(report.contains("0 → 1   new   latency rose from 1"), "{report}");
    assert!(
        report.ends_with("2 changes among 2 keys in 3 days. Of 2 alerts, 2 would have paged: 0.72 pages per day.\n"),
        "{report}"
    );
}

#[test]
fn records_have_the_documented_fields() {
    let scratch = scratch(1, 600);
    let all = scratch.records("detect in.csv --key host --stream api --emit all");
    let of_type = |kind: &str| all.iter().filter(|record| record["type"] == kind).cloned().collect::<Vec<_>>();
    let (states, changes) = (of_type("state"), of_type("change"));
    assert_eq!(states, scratch.records("detect in.csv --key host --stream api --emit states"));
    assert_eq!(changes, scratch.records("detect in.csv --key host --stream api --emit changes"));

    let fields = |record: &Value| record.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    let state_fields = "born index key log_likelihood model_version posterior probability \
                        sequence_log_likelihood state stream surprise ts type";
    assert_eq!(fields(&states[1]), state_fields);
    assert_eq!(
        fields(&changes[0]),
        "born columns from index key learning novel since since_index stream summary to ts type"
    );
    let identity = ["stream", "key", "born", "ts", "index"].map(|field| &states[1][field]);
    assert_eq!(json!(identity), json!(["api", {"host": "web0"}, "2023-11-14T22:13:20Z", "2023-11-14T22:14:20Z", 1]));
    assert_eq!(states.len(), 600);
    assert!(changes[0]["since_index"].as_u64().unwrap().abs_diff(300) <= 2);
}

#[test]
fn every_format_gives_the_same_records() {
    let scratch = scratch(3, 300);
    // A key's first row waits for more fragments, so keys may take turns differently.
    let records = |file: &str| {
        let mut records = scratch.records(&format!("detect {file} --key host --emit all"));
        records.sort_by_key(|record| record["key"].to_string());
        records
    };
    let expected = records("in.csv");
    for line in [
        r#"{"ts":TIME,"host":"HOST","latency":VALUE}"#,
        "api,host=HOST latency=VALUE TIME000000000",
        r#"{"fields":{"latency":VALUE},"name":"api","tags":{"host":"HOST"},"timestamp":TIME}"#,
        r#"{"labels":{"__name__":"latency","host":"HOST"},"name":"latency","timestamp":TIME,"value":"VALUE"}"#,
    ] {
        let fill = |row: &str| {
            ["TIME", "HOST", "VALUE"]
                .iter()
                .zip(row.split(','))
                .fold(format!("{line}\n"), |line, (slot, cell)| line.replace(slot, cell))
        };
        scratch.write("other", scratch.read("in.csv").lines().skip(1).map(fill).collect::<String>());
        assert!(records("other") == expected, "{line}");
    }
}

#[test]
fn many_keys_come_out_in_the_order_of_the_input_and_each_as_it_would_alone() {
    let scratch = scratch(37, 400);
    let states = scratch.records("detect in.csv --key host --emit states");
    assert_eq!(states.len(), 37 * 400);
    assert!(states.iter().enumerate().all(|(at, state)| state["key"]["host"] == format!("web{}", at % 37)));
    let table = scratch.read("in.csv");
    scratch.write(
        "one.csv",
        table.lines().filter(|row| row.contains("host") || row.contains("web5,")).collect::<Vec<_>>().join("\n"),
    );
    assert!(states.iter().skip(5).step_by(37).eq(&scratch.records("detect one.csv --key host --emit states")));
}

#[test]
fn hindsight_labels_every_row_of_every_key() {
    let states = scratch(3, 600).records("detect in.csv --key host --hindsight --emit states");
    assert_eq!(states.len(), 1800);
    assert!(states.chunks(600).all(|key| key[0]["state"] != key[599]["state"] && key[0]["key"] == key[599]["key"]));
}

#[test]
fn rows_out_of_order_are_reported_and_can_be_sorted() {
    let scratch = scratch(1, 100);
    let table = scratch.read("in.csv");
    let mut lines: Vec<_> = table.lines().collect();
    lines.swap(10, 11);
    let notes = scratch.write("swapped.csv", lines.join("\n")).succeeds("detect swapped.csv").1;
    assert!(
        notes.contains("line 12 dropped: the row is older") && notes.contains("dropped 1 of 100 rows (1 late)"),
        "{notes}"
    );
    lines[1..].reverse();
    assert!(scratch.write("reversed.csv", lines.join("\n")).fails("detect reversed.csv").contains("--sort"));
    assert_eq!(scratch.records("detect reversed.csv --sort --emit all"), scratch.records("detect in.csv --emit all"));
}

#[test]
fn notes_say_what_is_ignored() {
    let scratch = scratch(2, 10);
    assert!(
        scratch
            .succeeds("detect in.csv")
            .1
            .contains("ignoring host; rows share their times, so you may want --key 'host'")
    );
    scratch.write("two.json", "{\"ts\":1,\"host\":\"a\",\"x\":1}\n{\"ts\":1,\"host\":\"b\",\"x\":2}");
    assert!(scratch.succeeds("detect two.json").1.contains("you may want --key 'host'"));
    scratch.write("in.json", "{\"ts\":1,\"host\":\"a\",\"x\":1}\n{\"ts\":2,\"x\":1,\"y\":2}");
    let notes = scratch.succeeds("detect in.json").1;
    assert!(notes.contains("time from ts; observing x; ignoring host") && notes.contains("ignored 1 value"), "{notes}");
    assert!(scratch.fails("detect absent.csv").contains("absent.csv: No such file"));
}

#[test]
fn standard_input_is_streamed_and_a_closed_pipe_ends_quietly() {
    for (header, row) in [("x\r\n", "1.5\r\n"), ("", "{\"x\":1.5}\n")] {
        let scratch = Scratch::new();
        let mut command = scratch.command("detect - --emit states");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (mut input, mut output) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        input.write_all(header.as_bytes()).unwrap();
        for index in 0..3 {
            input.write_all(row.as_bytes()).unwrap();
            assert!(output.next().unwrap().unwrap().contains(&format!("\"index\":{index},")));
        }
        drop(output);
        while input.write_all(row.as_bytes()).is_ok() {}
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn the_example_configurations_read_what_their_sources_send() {
    let scratch = Scratch::new();
    scratch.write("prometheus.toml", include_str!("../../config/prometheus.toml")).succeeds("check -c prometheus.toml");
    scratch.write("telegraf.toml", include_str!("../../config/telegraf.toml"));
    scratch.write("in", "system,host=a load1=0.5 60\nswap,host=a used_percent=1 60\nmem,host=a used_percent=40 60");
    let report = scratch.succeeds("detect -c telegraf.toml --stream pushed in").0;
    assert!(
        report.contains("\nhost=a: 1 row") && report.contains("0.5000 ± 0") && report.contains("40.00 ± 0"),
        "{report}"
    );
    assert!(scratch.fails("detect -c telegraf.toml in").contains("hosts, pushed, samples"));
    assert!(scratch.fails("detect -c telegraf.toml --stream hosts --since 1d").contains("needs a Prometheus source"));
}
