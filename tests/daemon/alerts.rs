//! Alerts on their topic, in the metrics and in the API.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::{Value, json};

use crate::harness::{Broker, Daemon, Rows, detect, eventually_equals};
use crate::local::STREAM;

/// Steps are 10 s apart, so a key learns for so many.
const DAY: usize = 8640;
/// It has lasted long enough to page after 30 steps.
const OUTAGE: Range<usize> = DAY + 150..DAY + 220;

/// The rows of a host that stays at one level.
fn calm(host: &str, steps: Range<usize>) -> String {
    steps.map(|step| row(host, step, 10.0)).collect()
}

/// The rows of a host that is far off that level during the outage.
fn troubled(host: &str, steps: Range<usize>) -> String {
    steps.map(|step| row(host, step, if OUTAGE.contains(&step) { 100.0 } else { 10.0 })).collect()
}

fn row(host: &str, step: usize, level: f64) -> String {
    let mut row: Value = serde_json::from_str(&Rows { hosts: 1 }.line(0, step)).unwrap();
    (row["host"], row["x"]) = (host.into(), (level + row["x"].as_f64().unwrap().fract()).into());
    format!("{row}\n")
}

/// Returns once the rows have been observed.
fn feed(daemon: &Daemon, rows: &str) {
    let before = daemon.count("regimed_observations_total", "");
    assert_eq!(daemon.post("s", rows.to_owned()).1["refused"], 0);
    daemon.await_count("regimed_observations_total", "", before + rows.lines().count());
}

fn list(daemon: &Daemon, name: &str, query: &str) -> Vec<Value> {
    let answer: Value = serde_json::from_str(&daemon.get(&format!("/api/streams/s/{name}{query}")).1).unwrap();
    answer[name].as_array().unwrap().clone()
}

fn alert_metrics(daemon: &Daemon) -> Vec<String> {
    daemon.get("/metrics").1.lines().filter(|line| line.starts_with("regimed_alert{")).map(str::to_owned).collect()
}

#[test]
fn an_outage_warns_pages_outlasts_restarts_and_resolves_as_in_a_backtest() {
    let broker = Broker::with_topics(&[("out", 1)]);
    let mut daemon = Daemon::start(&[&broker.table(), STREAM, "publish = { alerts = 'out' }"].concat());
    let rows = |steps: Range<usize>| calm("calm", steps.clone()) + &troubled("web", steps);
    let open = |severity| vec![format!(r#"regimed_alert{{stream="s",host="web",severity="{severity}"}} 1"#)];
    let counts = |daemon: &Daemon| ["regimed_alerts_total", "regimed_pages_total"].map(|name| daemon.count(name, ""));

    feed(&daemon, &rows(0..DAY + 150));
    assert_eq!((alert_metrics(&daemon), counts(&daemon)), (vec![], [0, 0]));
    feed(&daemon, &rows(DAY + 150..DAY + 170));
    assert_eq!((alert_metrics(&daemon), counts(&daemon)), (open("warning"), [1, 0]));
    feed(&daemon, &rows(DAY + 170..DAY + 200));
    assert_eq!((alert_metrics(&daemon), counts(&daemon)), (open("page"), [1, 1]));

    // After a kill it comes from the journal, and after a stop from the checkpoint.
    daemon.kill();
    daemon.launch();
    eventually_equals(open("page"), || alert_metrics(&daemon));
    daemon.stop();
    daemon.launch();
    eventually_equals(open("page"), || alert_metrics(&daemon));
    let (keys, page) = (list(&daemon, "keys", ""), list(&daemon, "alerts", "?limit=1").remove(0));
    assert_eq!([&keys[0]["key"]["host"], &keys[0]["status"], &keys[1]["status"]], ["web", "alerting", "steady"]);
    assert_eq!(keys[0]["alert"], json!({ "severity": "page", "summary": page["summary"], "since": page["since"] }));
    assert!(daemon.get("/api/streams").1.contains(r#""alerting_keys":1"#));

    feed(&daemon, &rows(DAY + 200..DAY + 500));
    assert_eq!(alert_metrics(&daemon), [""; 0]);
    assert_eq!(list(&daemon, "keys", "")[0]["alert"], Value::Null);

    let mut backtest = detect("--key host --stream s", &rows(0..DAY + 500));
    backtest.retain(|record| record.starts_with(r#"{"type":"alert""#));
    broker.tap("out").await_exactly(&backtest);
    let alerts = list(&daemon, "alerts", "");
    let course = alerts.iter().map(|alert| json!([alert["serial"], alert["status"], alert["severity"]]));
    assert_eq!(
        Value::from_iter(course),
        json!([[0, "firing", "warning"], [1, "firing", "page"], [2, "resolved", "page"]])
    );
    let parsed = backtest.iter().map(|record| serde_json::from_str::<Value>(record).unwrap().to_string());
    assert_eq!(BTreeSet::from_iter(alerts.iter().map(Value::to_string)), parsed.collect());
    let paged = page["ts"].as_str().unwrap();
    assert_eq!(list(&daemon, "alerts", &format!("?since={paged}")), alerts[1..]);
    assert_eq!(list(&daemon, "alerts", &format!("?until={paged}")), alerts[..2]);
    assert_eq!(list(&daemon, "alerts", &format!("?since={paged}&until={paged}")), alerts[1..2]);
    assert!(list(&daemon, "alerts", "?key=%7B%22host%22:%22calm%22%7D").is_empty());
    assert_eq!(Vec::from_iter(list(&daemon, "changes", "").iter().map(|record| &record["type"])), ["change"; 2]);
}

#[test]
fn keys_with_alerts_are_exported_first_and_no_alert_is_left_out() {
    let daemon = Daemon::start(&[STREAM, "limits = { exported_keys = 2 }"].concat());
    let exported = |host: &str| daemon.metrics("regimed_state", &format!("host=\"{host}")).len();
    let figures = || [exported("calm"), exported("web"), daemon.count("regimed_unexported_keys", "")];
    feed(&daemon, &[calm("calm1", 0..DAY + 200), calm("calm2", 0..DAY + 200), troubled("web1", 0..DAY + 200)].concat());
    assert_eq!((figures(), alert_metrics(&daemon).len()), ([1, 1, 1], 1));
    feed(&daemon, &[troubled("web2", 0..DAY + 200), troubled("web3", 0..DAY + 200)].concat());
    assert_eq!((figures(), alert_metrics(&daemon).len()), ([0, 2, 3], 3));
}

#[test]
fn labels_of_a_key_make_way_for_those_of_its_alert() {
    let daemon = Daemon::start(&STREAM.replace("['host']", "['severity', 'alertname']"));
    feed(&daemon, &troubled("error", 0..DAY + 200).replace(r#""host""#, r#""alertname":"Disk","severity""#));
    let metric = r#"regimed_alert{stream="s",key_severity="error",key_alertname="Disk",severity="page"} 1"#;
    assert_eq!(alert_metrics(&daemon), [metric]);
    assert_eq!(daemon.metrics("regimed_state", r#"{stream="s",severity="error",alertname="Disk"}"#).len(), 1);
}

#[test]
fn a_flood_of_changes_pushes_out_no_alert() {
    let daemon = Daemon::start(STREAM);
    feed(&daemon, &troubled("web", 0..DAY + 200));
    // These keys are still learning when they change, and their long names soon fill the feed.
    let young = |number| troubled(&format!("{number:0>900}"), DAY + 90..DAY + 170);
    (0..8).for_each(|batch| feed(&daemon, &String::from_iter((50 * batch..50 * (batch + 1)).map(young))));
    let of_web = |name| list(&daemon, name, "?key=%7B%22host%22:%22web%22%7D").len();
    assert_eq!((of_web("changes"), of_web("alerts")), (0, 2));
}
