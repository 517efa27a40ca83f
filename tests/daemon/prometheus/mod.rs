//! The Prometheus source, on a stand-in whose answers are known and on the real server.

mod backfill;
mod stand_in;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use axum::Router;
use axum::routing::get;
use regimed::data::Time;
use serde_json::{Value, json};

use crate::harness::{Broker, Daemon, Tap, eventually, serve};
use crate::servers::Server;
use crate::support::Scratch;
use stand_in::{StandIn, noise};

/// The index and time of each distinct state record, in order.
fn state_rows(tap: &Tap) -> Vec<(i64, Time)> {
    let distinct: BTreeSet<_> = tap.texts().into_iter().filter(|text| text.contains(r#""type":"state""#)).collect();
    let parse = |text: &String| {
        let record: Value = serde_json::from_str(text).unwrap();
        (record["index"].as_i64().unwrap(), record["ts"].as_str().unwrap().parse().unwrap())
    };
    let mut rows: Vec<_> = distinct.iter().map(parse).collect();
    rows.sort();
    rows
}

/// Waits for `more` state records from now on, and checks that all there are have one step each, with none missed.
fn await_unbroken_steps(tap: &Tap, step: i64, more: usize) -> usize {
    let now = Time::from_timestamp(jiff::Timestamp::now()).unwrap();
    let rows = eventually(|| {
        let rows = state_rows(tap);
        (rows.iter().filter(|row| row.1 > now).count() >= more).then_some(rows).ok_or("too few rows".into())
    });
    for (at, &(index, time)) in rows.iter().enumerate() {
        assert_eq!((index, time), (at as i64, Time(rows[0].1.0 + at as i64 * step * 1_000_000)));
    }
    rows.len()
}

fn changes(tap: &Tap) -> Vec<Value> {
    let records = tap.texts().into_iter().map(|text| serde_json::from_str::<Value>(&text).unwrap());
    records.filter(|record| record["type"] == "change").collect()
}

#[test]
fn a_backtest_joins_its_queries_over_many_pages_and_counts_pages_per_day() {
    let (_server, _, stream) = StandIn::start(86_400, "queries = { level = 'level', queue = 'queue' }");
    let scratch = Scratch::new();
    scratch.write("regimed.toml", stream.replace("MORE", ""));
    let (report, notes) = scratch.succeeds("detect --config regimed.toml --stream s --since 5d --plot out.svg");
    assert!(report.contains("service=api: 7,200 rows") && report.contains("service=batch: 2,160 rows"), "{report}");
    assert!(report.contains("level rose"), "{report}");
    assert!(
        report.starts_with("1 page and ") && report.ends_with("1 would have paged: 0.20 pages per day.\n"),
        "{report}"
    );
    assert_eq!(notes.matches("a replica is away").count(), 1);
    assert!(scratch.read("out.svg").contains("service=api"));

    let relaxed = scratch.succeeds("detect --config regimed.toml --since 5d --learn-for 19d").0;
    assert!(relaxed.ends_with("0.00 pages per day.\n"), "{relaxed}");
    let records = scratch
        .write("in.csv", "service,level,queue\napi,1,2\n")
        .records("detect --config regimed.toml in.csv --emit all");
    assert_eq!((&records[0]["stream"], &records[0]["key"]), (&json!("s"), &json!({"service": "api"})));
}

#[test]
fn a_backfill_pages_nobody_and_no_step_is_lost_to_a_kill_or_an_outage() {
    let (_server, server, stream) = StandIn::start(30, "query = 'level'\nstep = '100ms'\nbackfill = '2m'");
    let broker = Broker::with_topics(&[("out", 1)]);
    let more = "publish = { states = 'out', changes = 'out' }\ndetector = { learn_for = '1s' }";
    let (mut daemon, tap) = (Daemon::start(&(broker.table() + &stream.replace("MORE", more))), broker.tap("out"));
    assert!(await_unbroken_steps(&tap, 100, 1) > 1200);
    let announced = changes(&tap);
    assert!(announced.iter().any(|change| change["novel"] == true && change["learning"] == true), "{announced:?}");
    assert_eq!(daemon.metrics("regimed_in_novel_state", ""), [0.0]);

    daemon.kill();
    server.answers_left.store(0, SeqCst);
    daemon.launch();
    daemon.await_trouble("503");
    server.answers_left.store(u64::MAX, SeqCst);
    await_unbroken_steps(&tap, 100, 3);
    daemon.await_ready();
    assert!(!daemon.log().contains("hunter2"));
}

#[test]
fn check_tries_the_queries_and_names_what_is_wrong() {
    let outcome = |settings: &str, edit: [&str; 2]| {
        let ((_server, _, stream), scratch) = (StandIn::start(0, settings), Scratch::new());
        scratch.write("regimed.toml", stream.replace("MORE", "").replace(edit[0], edit[1]));
        let output = scratch.command("check --config regimed.toml --connect").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!text.contains("hunter"), "{text}");
        (output.status.code().unwrap(), text)
    };
    for (settings, edit, status, words) in [
        ("query = 'level'", ["", ""], 0, "has 1 key at the latest step"),
        ("query = 'sum('", ["", ""], 78, "400 Bad Request: parse error"),
        ("query = 'twice'", ["", ""], 78, "aggregate the query"),
        ("query = 'level'", ["'service'", "'pod'"], 78, "no label `pod`"),
        ("query = 'level'", ["hunter2", "hunter3"], 78, "401"),
        ("query = 'level'", ["http://", "https://me:hunter4@"], 78, "cannot reach https://127.0.0.1"),
        ("query = 'level'", ["http://", ""], 78, "`url` must be like"),
        ("query = 'level'\nstep = '0s'", ["", ""], 78, "`step`"),
        ("query = 'level'\nca_file = 'absent.pem'", ["", ""], 78, "absent.pem"),
        ("", ["", ""], 78, "either `query` or `queries`"),
    ] {
        let (code, text) = outcome(settings, edit);
        assert!(code == status && text.contains(words), "{settings}: {text}");
    }
}

const PROMETHEUS: &str =
    "prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=ADDRESS";

#[test]
#[ignore = "needs prometheus"]
fn real_prometheus_shows_a_shift_and_either_side_may_be_killed() {
    let (level, scrapes) = (Arc::new(AtomicU64::new(12)), Arc::new(AtomicU64::new(0)));
    let shown = level.clone();
    let page =
        move || async move { format!("level {}\n", shown.load(SeqCst) as f64 + noise(scrapes.fetch_add(1, SeqCst))) };
    let (_exporter, exporter) = serve(Router::new().route("/metrics", get(page)));
    let mut prometheus = Server::new();
    let job = format!("{{job_name: app, scrape_interval: 100ms, static_configs: [{{targets: ['{exporter}']}}]}}");
    prometheus.folder.write("prometheus.yml", format!("scrape_configs: [{job}]"));
    prometheus.start(PROMETHEUS);

    // On a loaded machine a scrape may time out, which would end a plain series until the next.
    let source =
        format!("kind = 'prometheus', url = 'http://{}', query = 'last_over_time(level[1h])'", prometheus.address);
    let stream = format!(
        "[[stream]]\nname = 's'\npublish = {{ states = 'out', changes = 'out' }}\n\
         source = {{ {source}, step = '200ms', backfill = '1m' }}"
    );
    let broker = Broker::with_topics(&[("out", 1)]);
    let (mut daemon, tap) = (Daemon::start(&(broker.table() + &stream)), broker.tap("out"));
    await_unbroken_steps(&tap, 200, 100);
    level.store(48, SeqCst);
    let is_the_shift = |change: &Value| change["columns"]["value"]["mean"][1].as_f64().is_some_and(|mean| mean > 30.0);
    eventually(|| changes(&tap).iter().any(is_the_shift).then_some(()).ok_or("no change".into()));

    daemon.kill();
    daemon.launch();
    await_unbroken_steps(&tap, 200, 5);
    prometheus.kill();
    daemon.await_trouble("cannot reach");
    prometheus.start(PROMETHEUS);
    await_unbroken_steps(&tap, 200, 5);
    let report = daemon.folder.succeeds("detect --config regimed.toml --since 1h").0;
    assert!(report.contains("name=level") && report.contains("value rose"), "{report}");
}

#[test]
#[ignore = "needs prometheus and openssl"]
fn real_prometheus_is_trusted_through_its_ca_file() {
    let mut prometheus = Server::new();
    let certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1";
    assert!(prometheus.command(certify).output().unwrap().status.success());
    prometheus
        .folder
        .write("prometheus.yml", "")
        .write("web.yml", "tls_server_config: {cert_file: ca.pem, key_file: key.pem}");
    prometheus.start(&format!("{PROMETHEUS} --web.config.file=web.yml"));
    let stream = format!(
        "[[stream]]\nname = 's'\n[stream.source]\nkind = 'prometheus'\nurl = 'https://{}'\nquery = 'vector(1)'",
        prometheus.address
    );
    let (folder, check) = (&prometheus.folder, "check --config regimed.toml --connect");
    assert!(folder.write("regimed.toml", &stream).fails(check).contains("certificate"));
    folder.write("regimed.toml", stream + "\nca_file = 'ca.pem'");
    eventually(|| {
        let output = folder.command(check).output().unwrap();
        output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
    });
}
