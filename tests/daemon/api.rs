//! The JSON API. The page on top of it is tested in a browser, by tests/ops/page.test.js.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{Broker, Daemon, Rows, eventually_equals};
use crate::local::STREAM;

const ROWS: Rows = Rows { hosts: 2 };

fn ask(daemon: &Daemon, path: &str, query: &[(&str, &str)]) -> (u16, Value) {
    let response = daemon.request("GET", &format!("/api/streams{path}")).query(query).send().unwrap();
    (response.status().as_u16(), response.json().unwrap())
}

/// The hosts of the keys or records in one of the stream's lists.
fn hosts(daemon: &Daemon, list: &str, query: &[(&str, &str)]) -> Vec<String> {
    let (_, answer) = ask(daemon, &format!("/s/{list}"), query);
    answer[list].as_array().unwrap().iter().map(|entry| entry["key"]["host"].as_str().unwrap().to_owned()).collect()
}

fn fed(rows: &str) -> Daemon {
    let daemon = Daemon::start(STREAM);
    assert_eq!(daemon.post("s", rows.to_owned()).1["refused"], 0);
    daemon.await_count("regimed_observations_total", "", rows.lines().count());
    daemon
}

#[test]
fn changes_are_the_records_of_a_backtest_through_a_crash_and_a_stop() {
    let mut daemon = fed(&ROWS.text(0..400));
    let records = ROWS.records("s", 0..400).into_iter().map(|record| serde_json::from_str::<Value>(&record).unwrap());
    let wanted: BTreeSet<_> =
        records.filter(|record| record["type"] == "change").map(|record| record.to_string()).collect();
    assert_eq!(wanted.len(), 4);
    let assert_changes = |daemon: &Daemon| {
        eventually_equals((4, wanted.clone()), || {
            let changes = ask(daemon, "/s/changes", &[]).1["changes"].as_array().unwrap().clone();
            (changes.len(), changes.iter().map(Value::to_string).collect())
        });
    };
    assert_changes(&daemon);
    daemon.kill();
    daemon.launch();
    assert_changes(&daemon);
    daemon.stop();
    daemon.launch();
    assert_changes(&daemon);
}

#[test]
fn changes_are_chosen_by_time_key_and_number() {
    let daemon = fed(&ROWS.text(0..400));
    let count = |name, value| hosts(&daemon, "changes", &[(name, value)]).len();
    for between_the_shifts in ["1700002500", "2023-11-14T22:55:00Z", "2023-11-14T23:55:00+01:00", "2023-11-14 22:55:00"]
    {
        assert_eq!(["since", "until"].map(|bound| count(bound, between_the_shifts)), [2, 2], "{between_the_shifts}");
    }
    assert!(daemon.get("/api/streams/s/changes?since=2023-11-14T23:55:00+01:00").1.matches("summary").count() == 2);
    assert_eq!((count("since", "0"), count("since", "1h"), count("since", "5000w")), (4, 0, 4));
    assert_eq!(hosts(&daemon, "changes", &[("key", r#"{ "host": "h\u0031" }"#)]), ["h1", "h1"]);
    assert_eq!(ask(&daemon, "/s/changes", &[("limit", "1")]).1["changes"][0]["to"], 0);
}

#[test]
fn the_feed_of_changes_keeps_the_latest() {
    let many = Rows { hosts: 900 };
    let daemon = fed(&many.text(100..220));
    assert_eq!(daemon.post("s", many.text(220..330)).0, 200);
    daemon.await_count("regimed_observations_total", "", many.hosts * 230);
    let changes = ask(&daemon, "/s/changes", &[]).1["changes"].as_array().unwrap().clone();
    assert!(
        (many.hosts..daemon.count("regimed_stream_changes_total", "")).contains(&changes.len()),
        "{}",
        changes.len()
    );
    assert!(changes.last().unwrap()["index"].as_u64() > Some(200));
}

#[test]
fn keys_come_most_unusual_first_and_can_be_searched() {
    let one = Rows { hosts: 1 };
    let named = |host: &str, steps| one.text(steps).replace("h0", host);
    let idle = named("gone", 0..200).replace("\"ts\":17", "\"ts\":16");
    let daemon = fed(&[idle, named("calm", 0..140), named("Changed", 0..200), named("spike", 0..151)].concat());
    assert_eq!(hosts(&daemon, "keys", &[]), ["spike", "Changed", "calm", "gone"]);
    assert_eq!(hosts(&daemon, "keys", &[("offset", "1"), ("limit", "2")]), ["Changed", "calm"]);
    assert_eq!(hosts(&daemon, "keys", &[("search", "ED host=c")]), ["Changed"]);
    assert!(hosts(&daemon, "keys", &[("offset", &usize::MAX.to_string())]).is_empty());

    let (_, list) = ask(&daemon, "/s/keys", &[]);
    let statuses: Vec<_> = list["keys"].as_array().unwrap().iter().map(|key| &key["status"]).collect();
    assert_eq!(statuses, ["surprising", "learning", "learning", "idle"]);
    let stream = &ask(&daemon, "", &[]).1["streams"][0];
    assert_eq!([&list["total"], &stream["keys"], &stream["unusual_keys"], &stream["observations"]], [4, 4, 1, 691]);
}

#[test]
fn a_key_has_rows_regimes_and_a_model_that_other_commands_read() {
    let daemon = fed(&ROWS.text(0..280));
    let which = [("key", r#"{"host":"h1"}"#)];
    let (_, key) = ask(&daemon, "/s/key", &which);
    assert_eq!((&key["columns"], &key["state"], &key["rows"][279]["ts"]), (&json!(["x"]), &json!(1), &key["ts"]));
    assert_eq!(key["rows"][3]["ts"], "2023-11-14T22:13:50Z");
    assert_eq!([&key["rows"][149]["state"], &key["rows"][150]["state"]], [0, 1]);
    for (regime, level) in [10.5, 100.5].into_iter().enumerate() {
        assert!((key["regimes"][regime]["means"][0].as_f64().unwrap() - level).abs() < 0.5, "{}", key["regimes"]);
    }
    daemon.folder.write("model.json", ask(&daemon, "/s/model", &which).1.to_string()).write("rows.csv", "x\n100.4\n");
    assert_eq!(daemon.folder.records("decode model.json rows.csv --json")[0]["name"], "regime 1");
}

#[test]
fn a_wrong_request_is_told_why() {
    let daemon = fed(&ROWS.text(0..1));
    for (path, parameter, status, reason) in [
        ("/other/keys", ("limit", "1"), 404, r#"no stream named "other""#),
        ("/s/keys", ("limit", "-1"), 400, "limit"),
        ("/s/keys", ("serach", "a"), 400, "`search`"),
        ("/s/changes", ("since", "yesterday"), 400, "RFC 3339"),
        ("/s/alerts", ("until", "yesterday"), 400, "`until` is"),
        ("/s/key", ("key", "h0"), 400, "JSON object"),
        ("/s/key", ("key", r#"{"host":"h9"}"#), 404, "no key"),
        ("/s/model", ("key", "{}"), 404, "no key"),
    ] {
        let (got, answer) = ask(&daemon, path, &[parameter]);
        assert!(got == status && answer["error"].as_str().unwrap().contains(reason), "{path} gave {got} {answer}");
    }
}

#[test]
fn a_trouble_shows_on_the_stream_that_has_it() {
    let broker = Broker::with_partitions(1);
    broker.mock.broker_down(1).unwrap();
    let daemon = Daemon::start(&format!(
        "{}{STREAM}[[stream]]\nname = 'k'\nsource = {{ kind = 'kafka', topic = 'in' }}",
        broker.table()
    ));
    eventually_equals([true, false], || {
        let (_, answer) = ask(&daemon, "", &[]);
        [0, 1].map(|stream| answer["streams"][stream]["troubles"] == json!([]))
    });
    assert!(daemon.get("/").1.contains("The daemon is not ready"));
}
