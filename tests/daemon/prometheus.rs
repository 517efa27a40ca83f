//! The Prometheus source, on a stand-in whose answers are known and on the real server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use regimed::data::Time;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::{Broker, Daemon, Tap, eventually, serve};
use crate::servers::Server;
use crate::support::Scratch;

fn noise(seed: u64) -> f64 {
    StdRng::seed_from_u64(seed).sample(rand_distr::StandardNormal)
}

struct StandIn {
    /// How many more queries it answers before it is down.
    answers_left: AtomicU64,
    /// When the level goes from 12 to 48, in milliseconds.
    shift: i64,
}

impl StandIn {
    /// A server whose level shifted so many seconds ago, and a stream `s` that polls it with these further settings.
    fn start(seconds_ago: i64, settings: &str) -> (Runtime, Arc<Self>, String) {
        let shift = jiff::Timestamp::now().as_millisecond() - 1000 * seconds_ago;
        let state = Arc::new(Self { answers_left: u64::MAX.into(), shift });
        let (runtime, address) =
            serve(Router::new().route("/prom/api/v1/query_range", post(answer)).with_state(state.clone()));
        let access = "token = 'hunter2'\nheaders = { X-Scope-OrgID = 'ops' }";
        let source = format!("kind = 'prometheus'\nurl = 'http://{address}/prom/'\n{access}\n{settings}");
        (runtime, state, format!("[[stream]]\nname = 's'\nkey = ['service']\nMORE\n[stream.source]\n{source}\n"))
    }
}

async fn answer(State(server): State<Arc<StandIn>>, headers: HeaderMap, body: String) -> (StatusCode, Json<Value>) {
    let form: BTreeMap<_, _> =
        reqwest::Url::parse(&format!("form:?{body}")).unwrap().query_pairs().into_owned().collect();
    let [start, end, step] =
        ["start", "end", "step"].map(|name| (form[name].parse::<f64>().unwrap() * 1e3).round() as i64);
    let series = |service: &str, value: &dyn Fn(i64) -> Option<f64>| {
        // Rows count from the shift, so that the data is the same whenever the test runs.
        let point = |time: i64| Some(json!([time as f64 / 1e3, value(time / step - server.shift / step)?.to_string()]));
        let values: Vec<_> = (start..=end).step_by(step as usize).filter_map(point).collect();
        (!values.is_empty())
            .then(|| json!({"metric": {"__name__": form["query"], "service": service}, "values": values}))
    };
    let level = |row: i64| Some(if row <= 0 { 12.0 } else { 48.0 } + noise(row as u64));
    let fail =
        |status: u16, error: &str| (status.try_into().unwrap(), Json(json!({"status": "error", "error": error})));
    let result = match form["query"].as_str() {
        _ if headers["authorization"] != "Bearer hunter2" || headers["x-scope-orgid"] != "ops" => {
            return fail(401, "who?");
        }
        _ if server.answers_left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() => {
            return fail(503, "starting");
        }
        _ if (end - start) / step > 700 => return fail(422, "too many samples"),
        "level" => vec![series("api", &level)],
        "queue" => vec![
            series("api", &|row| Some(if row % 7 == 0 { f64::NAN } else { noise(!row as u64) })),
            series("batch", &|row| (row.rem_euclid(10) < 3).then(|| noise(row as u64))),
        ],
        "young" => vec![series("api", &|row| (row > 0).then(|| noise(row as u64)))],
        "twice" => vec![series("api", &level), series("api", &level)],
        _ => return fail(400, "parse error"),
    };
    let result: Vec<_> = result.into_iter().flatten().collect();
    (StatusCode::OK, Json(json!({"status": "success", "warnings": ["a replica is away"], "data": {"result": result}})))
}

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
    let pages = report.matches("new, pages").count();
    let ending = format!("{pages} would have paged: {:.2} pages per day.\n", pages as f64 / 5.0);
    assert!(pages > 0 && report.ends_with(&ending), "{report}");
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

const MINUTE: i64 = 60 * Time::SECOND;
const DAY: i64 = 1440 * MINUTE;

/// Waits until the state records reach the last few minutes. Returns each run of equal steps between them: the step in
/// minutes, and how many days it lasts.
fn await_backfill(tap: &Tap) -> Vec<(i64, f64)> {
    let now = Time::from_timestamp(jiff::Timestamp::now()).unwrap();
    let rows = eventually(|| {
        let rows = state_rows(tap);
        rows.last().is_some_and(|row| row.1.0 > now.0 - 3 * MINUTE).then_some(rows).ok_or("still backfilling".into())
    });
    assert!(rows.iter().zip(0..).all(|(row, index)| row.0 == index));
    let steps: Vec<_> = rows.windows(2).map(|pair| pair[1].1.0 - pair[0].1.0).collect();
    assert!(rows.iter().zip(&steps).all(|(row, step)| *step > 0 && row.1.0 % step == 0), "off the grid");
    let days = |run: &[i64]| (10.0 * run.iter().sum::<i64>() as f64 / DAY as f64).round() / 10.0;
    steps.chunk_by(|a, b| a == b).map(|run| (run[0] / MINUTE, days(run))).collect()
}

#[test]
fn a_backfill_is_two_weeks_with_the_older_days_coarse_wherever_it_is_killed() {
    let (_server, server, stream) = StandIn::start(0, "query = 'level'");
    let broker = Broker::with_topics(&[("out", 1)]);
    server.answers_left.store(2, SeqCst);
    let config = broker.table() + &stream.replace("MORE", "publish = { states = 'out' }");
    let (mut daemon, tap) = (Daemon::start(&config), broker.tap("out"));
    // After a start, two answers are 320 steps. The coarse days are 3,744, so kills fall on both sides of the join.
    for answers in [2; 13].into_iter().chain([u64::MAX]) {
        daemon.await_trouble("503");
        daemon.kill();
        server.answers_left.store(answers, SeqCst);
        daemon.launch();
    }
    assert_eq!(await_backfill(&tap), [(5, 13.0), (1, 1.0)]);
}

#[test]
fn a_server_with_little_history_gives_what_it_has_in_a_few_answers() {
    let (_server, server, stream) = StandIn::start(3 * 3600, "query = 'young'");
    let broker = Broker::with_topics(&[("out", 1)]);
    server.answers_left.store(40, SeqCst);
    let _daemon = Daemon::start(&(broker.table() + &stream.replace("MORE", "publish = { states = 'out' }")));
    assert_eq!(await_backfill(&broker.tap("out")), [(1, 0.1)]);
}

#[test]
fn a_backtest_learns_from_the_backfill_before_it_and_reports_on_its_own_span() {
    let (_server, _, stream) = StandIn::start(1800, "query = 'level'");
    let scratch = Scratch::new();
    scratch.write("regimed.toml", stream.replace("MORE", ""));
    let records = scratch.records("detect --config regimed.toml --since 1h --emit all");
    let of_type = |kind: &'static str| records.iter().filter(move |record| record["type"] == kind);
    assert_eq!(of_type("state").count(), 60);
    assert!((5184..5190).contains(&records[0]["index"].as_u64().unwrap()), "{}", records[0]);
    assert_eq!(of_type("alert").map(|alert| &alert["severity"]).collect::<Vec<_>>(), ["warning", "page"]);
}

#[test]
fn a_backfilled_key_alerts_from_its_first_live_row() {
    // The level moves before the daemon starts, so the alert's first record is only held back by the backfill.
    let (_server, _, stream) = StandIn::start(5, "query = 'level'\nstep = '1s'\nbackfill = '1h'");
    let broker = Broker::with_topics(&[("out", 1)]);
    let more = "publish = { alerts = 'out' }\ndetector = { learn_for = '50m' }";
    let started = Time::from_timestamp(jiff::Timestamp::now()).unwrap();
    let (_daemon, tap) = (Daemon::start(&(broker.table() + &stream.replace("MORE", more))), broker.tap("out"));
    let alert: Value = eventually(|| tap.texts().first().map(|text| text.parse().unwrap()).ok_or("no alert".into()));
    let time = |field: &str| alert[field].as_str().unwrap().parse::<Time>().unwrap().0;
    assert!(time("since") < started.0 - 3 * Time::SECOND && time("ts") > started.0 - 2 * Time::SECOND, "{alert}");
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
#[ignore = "needs prometheus"]
fn real_prometheus_gives_two_weeks_or_what_it_has() {
    let mut prometheus = Server::new();
    prometheus.folder.write("prometheus.yml", "");
    prometheus.start(PROMETHEUS);
    let three_days_ago = jiff::Timestamp::now().as_second() - 3 * 86_400;
    for (query, expected) in [
        ("vector(time())".to_owned(), [(5, 13.0), (1, 1.0)]),
        (format!("vector(time()) > {three_days_ago}"), [(5, 2.0), (1, 1.0)]),
    ] {
        let source = format!("kind = 'prometheus', url = 'http://{}', query = '{query}'", prometheus.address);
        let stream = format!("[[stream]]\nname = 's'\npublish = {{ states = 'out' }}\nsource = {{ {source} }}");
        let broker = Broker::with_topics(&[("out", 1)]);
        let _daemon = Daemon::start(&(broker.table() + &stream));
        assert_eq!(await_backfill(&broker.tap("out")), expected);
    }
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
