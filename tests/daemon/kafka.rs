//! Kafka to Kafka, with a worker for each partition.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rdkafka::Message;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rustix::process::Signal;
use serde_json::Value;

use crate::harness::{Broker, Daemon, Rows, detect, eventually_equals};
use crate::support::Scratch;

pub const STREAM: &str = "
[[stream]]
name = 's'
source = { kind = 'kafka', topic = 'in', format = 'json', partitioned = true }
key = ['host']
publish = { states = 'out', changes = 'out', alerts = 'out' }
";
const ONE: Rows = Rows { hosts: 1 };

#[test]
fn seventeen_keys_come_out_as_detect_gives_them_on_a_broker_without_admin_calls() {
    let (broker, rows) = (Broker::with_topics(&[("in", 8)]), Rows { hosts: 17 });
    broker.send_rows("in", rows, 0..250, |host, _| host % 8);
    let daemon = Daemon::start(&(broker.quick_table() + STREAM));
    let (out, expected) = (broker.tap("out"), rows.records("s", 0..250));
    out.await_exactly(&expected);
    assert_eq!(out.len(), expected.len(), "an undisturbed run repeats nothing");
    for message in out.messages() {
        let record: Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
        assert_eq!(message.key().unwrap(), record["key"].to_string().as_bytes());
    }
    daemon.await_ready();
    daemon.await_count("regimed_observations_total", "", 17 * 250);
    daemon.await_count("regimed_lag_messages", "", 0);
    assert_eq!(daemon.count("regimed_keys", r#"stream="s""#), 17);
    assert!(daemon.metrics("regimed_state", "host=").iter().filter(|&&state| state > 0.0).count() == 17);
}

#[test]
fn records_keep_their_order_through_a_full_queue_and_past_one_that_is_too_large() {
    let (broker, rows) = (Broker::with_partitions(1), Rows { hosts: 3 });
    broker.send_rows("in", rows, 0..100, |_, _| 0);
    broker.send([format!(r#"{{"host":"{}","x":1}}"#, "h".repeat(3000))]);
    broker.send_rows("in", rows, 100..200, |_, _| 0);
    let client = "'group.protocol' = 'consumer', 'queue.buffering.max.messages' = 7, 'message.max.bytes' = 5000";
    let (daemon, out) = (Daemon::start(&(broker.table_with(client) + STREAM)), broker.tap("out"));
    let expected = rows.records("s", 0..200);
    let times: Vec<_> = out.await_states(600).iter().map(|state| state["ts"].to_string()).collect();
    out.await_exactly(&expected);
    assert!(times.is_sorted() && out.len() == expected.len());
    daemon.await_count("regimed_dropped_total", "too_large", 1);
}

#[test]
fn a_clean_restart_repeats_nothing_even_if_the_changelog_ends_in_no_record() {
    let broker = Broker::with_partitions(1);
    let (mut daemon, out) = (Daemon::start(&(broker.quick_table() + STREAM)), broker.tap("out"));
    broker.send_rows("in", ONE, 0..200, |_, _| 0);
    out.await_states(200);
    daemon.stop();

    broker.queue("regimed.s.changelog", 0, Some(b"in/0/nothing"), None);
    broker.send_rows("in", ONE, 200..400, |_, _| 0);
    daemon.launch();
    let expected = ONE.records("s", 0..400);
    out.await_exactly(&expected);
    assert_eq!(out.len(), expected.len());
    daemon.await_count("regimed_observations_total", "", 200);
}

#[test]
fn a_second_instance_takes_over_partitions_with_their_state() {
    let (broker, rows) = (Broker::with_partitions(4), Rows { hosts: 20 });
    let (first, out) = (Daemon::start(&(broker.table() + STREAM)), broker.tap("out"));
    broker.send_rows("in", rows, 0..200, |host, _| host % 4);
    out.await_states(4000);
    let second = Daemon::start(&(broker.table() + STREAM));
    broker.send_rows("in", rows, 200..300, |host, _| host % 4);
    eventually_equals([10, 10], || [&first, &second].map(|daemon| daemon.count("regimed_keys", "")));
    broker.send_rows("in", rows, 300..500, |host, _| host % 4);
    out.await_exactly(&rows.records("s", 0..500));
}

#[test]
fn the_committed_offset_does_not_pass_a_record_that_was_refused() {
    let broker = Broker::with_partitions(1);
    let (daemon, out) = (Daemon::start(&(broker.quick_table() + STREAM)), broker.tap("out"));
    broker.send([ONE.line(0, 0)]);
    eventually_equals(Some(1), || broker.committed());

    daemon.signal(Signal::STOP);
    broker.send([ONE.line(0, 1), ONE.line(0, 2)]);
    broker.mock.request_errors(RDKafkaApiKey::Produce, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_INVALID_RECORD; 1000]);
    daemon.signal(Signal::CONT);
    daemon.await_trouble("cannot write to topic");
    daemon.await_count("regimed_lag_messages", "", 2);
    assert_eq!((broker.committed(), out.len()), (Some(1), 1));

    broker.mock.clear_request_errors(RDKafkaApiKey::Produce);
    out.await_exactly(&ONE.records("s", 0..3));
    eventually_equals(Some(3), || broker.committed());
    daemon.await_ready();
}

#[test]
fn input_that_retention_took_is_counted_as_a_gap() {
    let broker = Broker::with_partitions(1);
    let (mut daemon, out) = (Daemon::start(&(broker.quick_table() + STREAM)), broker.tap("out"));
    broker.send_rows("in", ONE, 0..10, |_, _| 0);
    out.await_states(10);
    daemon.stop();

    // The mock keeps 5 MiB.
    broker.send((10..30).map(|step| ONE.line(0, step) + &" ".repeat(500_000)));
    let kept = broker.bounds("in", 0).start as usize;
    assert!(kept > 10);
    daemon.launch();
    out.await_exactly(&detect("--key host --stream s", &(ONE.text(0..10) + &ONE.text(kept..30))));
    assert_eq!(daemon.count("regimed_dropped_total", "gap"), kept - 10);
    daemon.await_log("a gap");
}

#[test]
fn bad_messages_are_counted_by_reason_and_passed() {
    let broker = Broker::with_partitions(1);
    let config = broker.quick_table() + STREAM + "limits = { message_bytes = 1000 }";
    broker.send([ONE.line(0, 0).as_bytes(), b"\xff", br#"{"host":"h0","x":"#, b"", &[b' '; 1001], br#"{"x":1}"#]);
    broker.queue("in", 0, Some(b"h0"), None);
    broker.send([ONE.line(0, 1)]);
    let daemon = Daemon::start(&config);
    broker.tap("out").await_exactly(&ONE.records("s", 0..2));
    for reason in ["not_utf8", "malformed", "empty", "too_large", "no_key", "tombstone"] {
        assert_eq!(daemon.count("regimed_dropped_total", &format!("\"{reason}\"")), 1, "{reason}");
    }
    eventually_equals(Some(8), || broker.committed());
}

#[test]
fn late_rows_and_repeats_are_dropped_and_times_are_kept_exactly() {
    let broker = Broker::with_partitions(1);
    let row = |host: &str, time: &str, x: u8| format!(r#"{{"host":"{host}","ts":{time},"x":{x}}}"#);
    broker.send([10, 30, 20, 30].map(|second| row("late", &format!("17000000{second}"), second)));
    broker.send([1, 2, 3, 4].map(|x| row("same second", "1700000000", x)));
    broker.send(
        [("s", "1700000000"), ("ms", "1700000000000"), ("ns", "1700000000000000000")]
            .map(|(unit, time)| row(unit, time, 1)),
    );
    broker.send([row("implausible", "1e30", 1), row("exact", "1700000000123456789", 1)]);
    let daemon = Daemon::start(&(broker.quick_table() + STREAM));

    let mut times = BTreeMap::<_, Vec<_>>::new();
    let states = broker.tap("out").await_states(10);
    for state in &states {
        times.entry(state["key"]["host"].as_str().unwrap()).or_default().push(&state["ts"].as_str().unwrap()[11..]);
    }
    assert_eq!(times["late"], ["22:13:30Z", "22:13:50Z"]);
    assert_eq!(times["same second"], ["22:13:20Z"; 4]);
    assert_eq!([times["s"][0], times["ms"][0], times["ns"][0]], ["22:13:20Z"; 3]);
    assert_eq!(times["exact"], ["22:13:20.123456789Z"]);
    assert_eq!(["late", "repeat", "bad_time"].map(|reason| daemon.count("regimed_dropped_total", reason)), [1; 3]);
}

#[test]
fn the_message_key_names_the_series_and_start_can_be_latest() {
    let broker = Broker::with_partitions(2);
    broker.queue("in", 0, Some(b"old"), Some(br#"{"x":1}"#));
    broker.flush();
    let stream = STREAM.replace("partitioned = true", "start = 'latest'").replace("key = ['host']", "");
    let daemon = Daemon::start(&(broker.quick_table() + &stream));
    daemon.await_count("regimed_units", "", 2);
    daemon.await_ready();
    for (partition, key) in [(0, Some(&b"new"[..])), (0, None), (1, None)] {
        broker.queue("in", partition, key, Some(br#"{"x":1}"#));
    }
    broker.flush();
    let keys: BTreeSet<_> = broker.tap("out").await_states(3).iter().map(|state| state["key"].to_string()).collect();
    assert_eq!(keys, [r#"{"key":"new"}"#, r#"{"key":"partition 1"}"#, "{}"].map(String::from).into());
}

#[test]
fn a_broker_that_is_away_stops_nothing_else_and_does_not_hold_up_a_stop() {
    let broker = Broker::with_partitions(1);
    broker.send_rows("in", ONE, 0..20, |_, _| 0);
    broker.mock.broker_down(1).unwrap();
    let mut daemon =
        Daemon::start(&(broker.quick_table() + STREAM + "[[stream]]\nname = 'push'\nsource = { kind = 'http' }"));
    assert_eq!(daemon.post("push", r#"{"x":1}"#).0, 200);
    daemon.await_count("regimed_observations_total", "push", 1);
    daemon.await_trouble("no broker answers");
    assert_eq!(daemon.get("/healthz").0, 200);

    broker.mock.broker_up(1).unwrap();
    broker.tap("out").await_exactly(&ONE.records("s", 0..20));
    daemon.await_ready();

    broker.mock.broker_down(1).unwrap();
    assert!(daemon.stop() < Duration::from_secs(10));
    daemon.launch();
    daemon.await_count("regimed_keys", "push", 1);
    daemon.await_log("to_replay=0");
}

#[test]
fn a_stream_can_be_added_while_the_instance_is_out_of_its_group() {
    let topics = ["in", "late", "out", "regimed.s.changelog", "regimed.t.changelog"];
    let broker = Broker::with_topics(&topics.map(|topic| (topic, 1)));
    let (daemon, out) = (Daemon::start(&(broker.table() + STREAM)), broker.tap("out"));
    daemon.await_count("regimed_units", "", 1);
    broker.mock.broker_down(1).unwrap();
    daemon.await_log("lost=true");
    broker.mock.broker_up(1).unwrap();
    daemon.reload(&[&broker.table(), STREAM, &STREAM.replace("'s'", "'t'").replace("'in'", "'late'")].concat());
    ["in", "late"].iter().for_each(|topic| broker.send_rows(topic, ONE, 0..20, |_, _| 0));
    out.await_exactly(&(&ONE.records("s", 0..20) | &ONE.records("t", 0..20)));
}

#[test]
fn a_reload_keeps_keys_unless_their_meaning_changes() {
    let broker = Broker::with_partitions(1);
    let config = broker.quick_table() + STREAM;
    let (daemon, out) = (Daemon::start(&config), broker.tap("out"));
    let next_index = |step| {
        broker.send([ONE.line(0, step)]);
        out.await_states(step + 1)[step]["index"].as_u64().unwrap()
    };
    assert_eq!(next_index(0), 0);
    daemon.reload(&format!("{config}colums = ['x']"));
    daemon.await_log("unknown field `colums`");
    assert_eq!(next_index(1), 1);

    daemon.reload(&format!("{config}[[stream]]\nname = 'push'\nsource = {{ kind = 'http' }}"));
    assert_eq!((daemon.post("push", r#"{"x":1}"#).0, next_index(2)), (200, 2));
    assert!(!daemon.log().contains("restored"), "the unchanged stream was not restarted");

    daemon.reload(&format!("{config}detector = {{ sensitivity = 'high' }}"));
    daemon.await_log("carry on under the new ones");
    assert_eq!((daemon.post("push", r#"{"x":1}"#).0, next_index(3)), (404, 3));

    daemon.reload(&format!("{config}columns = ['x']"));
    assert_eq!(next_index(4), 4);

    daemon.reload(&format!("{config}columns = ['x', 'y']"));
    daemon.await_log("start afresh");
    assert_eq!(next_index(5), 0);
}

#[test]
fn rows_that_may_have_been_published_before_a_crash_replay_under_the_old_settings() {
    let broker = Broker::with_partitions(1);
    let (mut daemon, out) = (Daemon::start(&(broker.table() + STREAM + "columns = ['x']")), broker.tap("out"));
    broker.send_rows("in", ONE, 0..200, |_, _| 0);
    out.await_states(200);
    daemon.kill();

    daemon.configure(&(broker.table() + STREAM));
    daemon.launch();
    daemon.await_log("start afresh");
    broker.send_rows("in", ONE, 200..300, |_, _| 0);
    out.await_exactly(&(&ONE.records("s", 0..200) | &ONE.records("s", 200..300)));
}

#[test]
fn a_damaged_or_unknown_checkpoint_is_reported_and_left_alone() {
    const CHANGELOG: &str = "regimed.s.changelog";
    let broker = Broker::with_partitions(1);
    let (mut daemon, changelog) = (Daemon::start(&(broker.quick_table() + STREAM)), broker.tap(CHANGELOG));
    broker.send_rows("in", ONE, 0..20, |_, _| 0);
    daemon.await_count("regimed_observations_total", "", 20);
    daemon.stop();
    eventually_equals(broker.bounds(CHANGELOG, 0).end as usize, || changelog.len());
    let last = |suffix: &[u8]| {
        let matches =
            |message: &_| Message::payload(message).is_some() && Message::key(message).unwrap().ends_with(suffix);
        changelog.messages().into_iter().rfind(matches).unwrap()
    };

    let (chunk, manifest) = (last(b"/00000"), last(b"/manifest"));
    let put = |key, value: &[u8]| {
        broker.queue(CHANGELOG, 0, key, Some(value));
        broker.flush();
    };

    put(chunk.key(), &[chunk.payload().unwrap(), b"!"].concat());
    let end = broker.bounds(CHANGELOG, 0).end;
    daemon.launch();
    daemon.await_trouble("fails its checksum");
    put(manifest.key(), br#"{"format":99}"#);
    daemon.await_trouble("has format 99");
    assert_eq!(broker.bounds(CHANGELOG, 0).end, end + 1, "the daemon wrote nothing");

    put(chunk.key(), chunk.payload().unwrap());
    put(manifest.key(), manifest.payload().unwrap());
    broker.send_rows("in", ONE, 20..40, |_, _| 0);
    broker.tap("out").await_exactly(&ONE.records("s", 0..40));
}

#[test]
fn the_demo_shows_a_change_and_a_page() {
    use std::io::{BufRead, BufReader};
    let scratch = Scratch::new();
    let mut demo =
        scratch.command("demo --for 3m --listen 127.0.0.1:0").stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);
    let [change, page] = ["regime 0 -> ", "alert: page"]
        .map(|event| lines.find(|line| line.contains("checkout") && line.contains(event)));
    rustix::process::kill_process(rustix::process::Pid::from_child(&demo), Signal::INT).unwrap();
    assert!(demo.wait().unwrap().success());
    assert!(change.unwrap().contains("latency_ms") && page.unwrap().contains("latency_ms"));
}
