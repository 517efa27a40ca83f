//! What happens to a source topic in ordinary life.

use std::collections::BTreeSet;
use std::ops::Range;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use rustix::process::Signal;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::fixture::{Fixture, MERGED, SPLIT, block_on, options};
use crate::harness::{Client, Daemon, PATIENCE, Rows, eventually_equals};

const ROWS: Rows = Rows { hosts: 4 };
const ONE: Rows = Rows { hosts: 1 };
pub const PROTOCOLS: [&str; 2] = ["'group.protocol' = 'classic'", "'group.protocol' = 'consumer'"];

#[test]
#[ignore = "needs Apache Kafka"]
fn a_misspelt_source_is_named_and_never_created() {
    let kafka = Fixture::on(Cluster::shared(), "misspelt");
    let daemon = Daemon::start(&kafka.config("", SPLIT));
    daemon.await_trouble("topic misspelt.in does not exist");
    assert!(daemon.folder.fails("check --config regimed.toml --connect").contains("misspelt.in does not exist"));
    assert_eq!(kafka.leaders(&kafka.source), []);
    kafka.create(&kafka.source, 1, &[]);
    daemon.await_count("regimed_units", "", 1);
    daemon.await_ready();
}

/// Hosts 2 and 3 move from the first two partitions to the added ones, unless the stream had only one.
fn grow(name: &str, protocol: &str, source: &str, from: usize, is_running: bool) -> (Daemon, BTreeSet<String>) {
    let kafka = Fixture::new(name, from as i32);
    kafka.send_rows(&kafka.source, Rows { hosts: 9 }, 0..5, |_, _| 0);
    let mut daemon = Daemon::start(&kafka.config(protocol, &format!("start = 'latest', {source}")));
    daemon.await_count("regimed_units", "", from);
    daemon.await_ready();
    let out = kafka.tap(&kafka.out);
    kafka.feed(ROWS, 0..100, from);
    out.await_states(400);
    if !is_running {
        daemon.stop();
    }
    kafka.grow_source(4);
    if source == MERGED {
        // The old partitions have later rows of each series than the new ones.
        Client::new(&kafka.address).send_rows(&kafka.source, ROWS, 100..200, |_, step| 3 - (step - 100) / 25);
    } else {
        kafka.feed(ROWS, 100..200, 4);
    }
    if !is_running {
        daemon.launch();
    }
    out.await_states(800);
    assert_eq!(daemon.count("regimed_dropped_total", ""), 0);
    (daemon, out.texts().into_iter().collect())
}

#[test]
#[ignore = "needs Apache Kafka"]
fn added_partitions_are_read_from_their_start_and_a_moved_key_is_shown_once() {
    for (name, protocol) in ["grown-classic", "grown-consumer"].into_iter().zip(PROTOCOLS) {
        let (daemon, _) = grow(name, protocol, SPLIT, 2, true);
        daemon.await_log("starts afresh there");
        assert_eq!(daemon.count("regimed_keys", ""), 4);
        let page: Value = serde_json::from_str(&daemon.get("/api/streams/s/keys").1).unwrap();
        let observations = page["keys"].as_array().unwrap().iter().map(|key| key["observations"].as_u64().unwrap());
        assert_eq!(observations.sum::<u64>(), 2 * 200 + 2 * 100);
        // The copy that was left behind had not seen the shift at step 150.
        assert_eq!(daemon.metrics("regimed_changes_total", "host=").iter().filter(|&&count| count > 0.0).count(), 4);
    }
}

#[test]
#[ignore = "needs Apache Kafka"]
fn partitions_added_while_the_daemon_is_stopped_are_read_from_their_start() {
    grow("grown-stopped", "", SPLIT, 2, false);
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_merged_stream_keeps_its_keys_and_their_order_when_partitions_are_added() {
    assert_eq!(grow("grown-merged", "", MERGED, 2, true).1, ROWS.records("s", 0..200));
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_topic_of_one_partition_that_is_given_more_loses_no_row() {
    grow("grown-one", "", "", 1, true).0.await_log("now merged, so its keys start afresh");
}

/// The new topic reaches past the old offset by the time that the daemon sees it.
fn replace_source(name: &str, protocol: &str, source: &str) {
    let kafka = Fixture::new(name, 2);
    let (mut daemon, out) = (Daemon::start(&kafka.config(protocol, source)), kafka.tap(&kafka.out));
    let refill = |steps: Range<usize>| {
        kafka.delete(&kafka.source);
        kafka.create(&kafka.source, 2, &[]);
        kafka.feed(ROWS, steps, 2);
    };
    kafka.feed(ROWS, 0..30, 2);
    out.await_exactly(&ROWS.records("s", 0..30));

    daemon.signal(Signal::STOP);
    refill(30..80);
    daemon.signal(Signal::CONT);
    out.await_exactly(&ROWS.records("s", 0..80));
    daemon.await_log("made again, and is read from its start");

    refill(80..150);
    out.await_exactly(&ROWS.records("s", 0..150));

    daemon.stop();
    refill(150..250);
    daemon.launch();
    out.await_exactly(&ROWS.records("s", 0..250));
    assert_eq!(daemon.count("regimed_dropped_total", ""), 0);
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_source_that_is_deleted_and_refilled_is_read_from_its_start() {
    replace_source("replaced", PROTOCOLS[0], SPLIT);
    replace_source("replaced-consumer", PROTOCOLS[1], SPLIT);
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_merged_source_that_is_deleted_and_refilled_is_read_from_its_start() {
    replace_source("replaced-merged", "", MERGED);
}

#[test]
#[ignore = "needs Apache Kafka"]
fn only_committed_rows_count_and_a_log_that_ends_in_an_abort_leaves_no_lag_and_no_gap() {
    for (name, source) in [("transactions", SPLIT), ("transactions-merged", MERGED)] {
        let kafka = Fixture::new(name, 1);
        let producer: BaseProducer = ClientConfig::new()
            .set("bootstrap.servers", &kafka.address)
            .set("transactional.id", name)
            .create()
            .unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        let write = |steps: Range<usize>, commits: bool| {
            producer.begin_transaction().unwrap();
            for (.., line) in ONE.each(steps) {
                producer.send(BaseRecord::<(), _>::to(&kafka.source).payload(&line)).unwrap();
            }
            producer.flush(PATIENCE).unwrap();
            if commits { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }.unwrap();
        };
        for (steps, commits) in [(0..50, true), (500..600, false), (50..100, true), (1000..3000, false)] {
            write(steps, commits);
        }
        let (mut daemon, out) = (Daemon::start(&kafka.config("", source)), kafka.tap(&kafka.out));
        out.await_exactly(&ONE.records("s", 0..100));
        let end = 2200 + 4;
        eventually_equals(Some(end), || kafka.committed_by(name, &kafka.source));
        daemon.await_count("regimed_lag_messages", "", 0);
        daemon.stop();

        let mut all = TopicPartitionList::new();
        all.add_partition_offset(&kafka.source, 0, Offset::Offset(end)).unwrap();
        block_on(kafka.cluster.admin.delete_records(&all, &options())).unwrap();
        assert_eq!(kafka.bounds(&kafka.source, 0), end..end);
        write(100..150, true);
        daemon.launch();
        out.await_exactly(&ONE.records("s", 0..150));
        assert_eq!(daemon.count("regimed_dropped_total", ""), 0);
    }
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_quiet_partition_is_fetched_with_long_waits_and_a_busy_one_is_not() {
    let kafka = Fixture::new("quiet", 1);
    let mut daemon = Daemon::prepare(&kafka.config("debug = 'protocol'", SPLIT));
    daemon.environment.push(("RUST_LOG", "debug".into()));
    daemon.launch();
    let out = kafka.tap(&kafka.out);
    kafka.feed(ONE, 0..10, 1);
    // librdkafka logs how long each fetch has taken.
    let last_waits_are_long = || {
        let log = daemon.log();
        let fetches = log.lines().rev().filter(|line| line.contains("Received FetchResponse")).take(4);
        let millis = |line: &str| line.split_once("rtt ")?.1.split_once("ms")?.0.parse::<f64>().ok();
        fetches.map(|line| millis(line).unwrap() >= 450.0).collect::<Vec<_>>()
    };
    out.await_states(10);
    eventually_equals(vec![true; 4], last_waits_are_long);

    kafka.feed(ONE, 10..20_000, 1);
    out.await_exactly(&ONE.records("s", 0..20_000));
    eventually_equals(vec![false; 4], last_waits_are_long);
    daemon.await_count("regimed_observations_total", "", 20_000);
    assert_eq!(daemon.count("regimed_dropped_total", ""), 0);
}
