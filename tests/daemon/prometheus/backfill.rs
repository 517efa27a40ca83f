//! The two weeks that a new stream learns from, and the alerts that follow them.

use std::sync::atomic::Ordering::SeqCst;

use regimed::data::Time;
use serde_json::Value;

use super::{PROMETHEUS, StandIn, state_rows};
use crate::harness::{Broker, Daemon, Tap, eventually};
use crate::servers::Server;
use crate::support::Scratch;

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
    assert_eq!(scratch.records("detect --config regimed.toml --since 1h --hindsight --emit states").len(), 60);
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
fn after_a_backfill_an_outage_pages_at_once_and_no_job_does() {
    let (_server, _, stream) = StandIn::start(20 * 60, "query = 'traffic'\nstep = '15s'");
    let daemon = Daemon::start(&stream.replace("MORE", ""));
    let list = |name: &str, query: &str| {
        let answer: Value = daemon.get(&format!("/api/streams/s/{name}{query}")).1.parse().unwrap();
        answer[name].as_array().unwrap().clone()
    };
    eventually(|| match list("keys", "") {
        keys if keys.len() == 5 && keys.iter().all(|key| key["learning"] == false) => Ok(()),
        keys => Err(format!("not all have had a live row: {keys:?}")),
    });
    let alerts = list("alerts", "");
    let described = alerts.iter().map(|alert| [&alert["key"]["service"], &alert["severity"]]);
    assert_eq!(Vec::from_iter(described), [["down", "page"]], "{alerts:?}");

    // The step changed a day ago, and `calm` has had one regime all along.
    assert_eq!(list("changes", "?key=%7B%22service%22:%22calm%22%7D"), Vec::<Value>::new());
}

#[test]
fn in_the_first_day_after_a_backfill_only_the_outage_raises_an_alert() {
    let (_server, _, stream) = StandIn::start(3 * 3600, "query = 'traffic'");
    let scratch = Scratch::new();
    let alerts =
        scratch.write("c.toml", stream.replace("MORE", "")).records("detect -c c.toml --since 1d --emit alerts");
    let described = alerts.iter().map(|alert| [&alert["key"]["service"], &alert["severity"]]);
    assert_eq!(Vec::from_iter(described), [["down", "warning"], ["down", "page"]], "{alerts:?}");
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
