//! The topics that the daemon keeps its state in.

use std::collections::BTreeSet;

use rdkafka::Message;
use rdkafka::admin::{AlterConfig, ResourceSpecifier};

use crate::cluster::Cluster;
use crate::fixture::{Fixture, MERGED, SPLIT, block_on, options};
use crate::harness::{Client, Daemon, Rows, eventually, eventually_equals};

const ROWS: Rows = Rows { hosts: 4 };

#[test]
#[ignore = "needs Apache Kafka"]
fn missing_topics_are_created_and_the_changelog_is_compact() {
    let kafka = Fixture::new("created", 2);
    let daemon = Daemon::start(&kafka.config("", MERGED));
    kafka.feed(ROWS, 0..60, 2);
    kafka.tap(&kafka.out).await_exactly(&ROWS.records("s", 0..60));
    assert_eq!([&kafka.changelog, "created.s.journal"].map(|topic| kafka.leaders(topic).len()), [2, 2]);
    assert!(daemon.folder.succeeds("check --config regimed.toml --connect").0.contains("compact exists"));
}

#[test]
#[ignore = "needs Apache Kafka"]
fn state_outlives_compaction() {
    let kafka = Fixture::new("compacted", 1);
    let eager = [("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0"), ("delete.retention.ms", "100")];
    kafka.create(&kafka.changelog, 1, &[&eager[..], &[("cleanup.policy", "compact")]].concat());
    let (mut daemon, out) = (Daemon::prepare(&kafka.config("", SPLIT)), kafka.tap(&kafka.out));
    for end in [60, 120, 180] {
        daemon.launch();
        kafka.feed(ROWS, end - 60..end, 1);
        out.await_exactly(&ROWS.records("s", 0..end));
        daemon.stop();
    }

    // Only closed segments are compacted, and a write closes one. In the end a chunk, a manifest and a mark are left.
    eventually(|| {
        kafka.queue(&kafka.changelog, 0, Some(b"other"), Some(b""));
        kafka.flush();
        let (tap, last) = (kafka.tap(&kafka.changelog), kafka.bounds(&kafka.changelog, 0).end - 1);
        eventually_equals(Some(last), || tap.messages().last().map(Message::offset));
        let own = tap.messages().into_iter().filter(|message| message.key() != Some(b"other"));
        let left: BTreeSet<_> = own.map(|message| message.offset()).collect();
        (left.len() == 3).then_some(()).ok_or(format!("{left:?} are left"))
    });
    daemon.launch();
    kafka.feed(ROWS, 180..240, 1);
    let expected = ROWS.records("s", 0..240);
    out.await_exactly(&expected);
    assert_eq!(out.len(), expected.len());
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_changelog_that_is_not_compacted_is_pointed_out() {
    let kafka = Fixture::new("uncompacted", 1);
    kafka.create(&kafka.changelog, 1, &[]);
    let daemon = Daemon::start(&kafka.config("", SPLIT));
    daemon.await_log("cleanup.policy=delete");
    assert!(daemon.folder.fails("check --config regimed.toml --connect").contains("cleanup.policy=delete"));
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_changelog_that_is_deleted_is_made_again_and_checkpointed_at_once() {
    for (name, source) in [("deleted", SPLIT), ("deleted-merged", MERGED)] {
        let kafka = Fixture::new(name, 2);
        let config = kafka.config("'session.timeout.ms' = 6000", &format!("start = 'latest', {source}"));
        let (mut daemon, out) = (Daemon::start(&config), kafka.tap(&kafka.out));
        daemon.await_count("regimed_units", "", 2);
        daemon.await_ready();
        // The units are idle at the first deletion, and at work at the second.
        for (round, end) in [(1, 50), (2, 100)] {
            kafka.feed(ROWS, end - 50..end - 25, 2);
            out.await_exactly(&ROWS.records("s", 0..end - 25));
            eventually_equals(Some(2 * (end as i64 - 25)), || kafka.committed_by(name, &kafka.source));
            kafka.delete(&kafka.changelog);
            if round == 1 {
                eventually_equals(2, || daemon.log().matches("has a new checkpoint").count());
            }
            kafka.feed(ROWS, end - 25..end, 2);
            out.await_exactly(&ROWS.records("s", 0..end));
            eventually_equals(2 * round, || daemon.log().matches("has a new checkpoint").count());
        }
        let holds_bookmarks = |message: &_| Message::key(message).unwrap().ends_with(b"bookmarks");
        let changelog = Client::new(&kafka.address).tap(&kafka.changelog);
        eventually_equals(source == MERGED, || changelog.messages().iter().any(holds_bookmarks));
        daemon.kill();
        kafka.feed(ROWS, 100..200, 2);
        daemon.launch();
        out.await_exactly(&ROWS.records("s", 0..200));
        assert!(daemon.folder.succeeds("check --config regimed.toml --connect").0.contains("compact exists"));
    }
}

#[test]
#[ignore = "needs Apache Kafka"]
fn records_and_checkpoints_get_through_a_small_limit_on_messages() {
    for (name, limit, source) in
        [("small", "256000", SPLIT), ("smaller", "40000", MERGED), ("lowered", "512000", SPLIT)]
    {
        let (kafka, rows) = (Fixture::on(Cluster::shared(), name), Rows { hosts: 1000 });
        let limit = ("max.message.bytes", limit);
        kafka.create(&kafka.source, 1, &[]);
        [&kafka.out, &format!("{name}.s.journal")].iter().for_each(|topic| kafka.create(topic, 1, &[limit]));
        kafka.create(&kafka.changelog, 1, &[limit, ("cleanup.policy", "compact")]);
        // A long linger fills the batches.
        let (mut daemon, out) = (Daemon::start(&kafka.config("'linger.ms' = 500", source)), kafka.tap(&kafka.out));
        daemon.await_count("regimed_units", "", 1);
        // The daemon learns of this limit only from refusals, as of one that it may not read.
        if name == "lowered" {
            let lower = AlterConfig::new(ResourceSpecifier::Topic(&kafka.out)).set("max.message.bytes", "100000");
            block_on(kafka.cluster.admin.alter_configs([&lower], &options())).unwrap().remove(0).unwrap();
        }
        kafka.feed(rows, 0..10, 1);
        out.await_exactly(&rows.records("s", 0..10));
        daemon.await_ready();
        daemon.stop();
        assert_eq!(daemon.log().contains("ERROR"), name == "lowered");
        daemon.launch();
        daemon.await_log("restored keys=1000");
    }
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_unit_that_cannot_restore_shows_its_lag() {
    let kafka = Fixture::new("damaged", 4);
    let (mut daemon, out) = (Daemon::start(&kafka.config("", SPLIT)), kafka.tap(&kafka.out));
    kafka.feed(ROWS, 0..20, 4);
    out.await_states(80);
    daemon.stop();
    kafka.queue(&kafka.changelog, 2, Some(b"damaged.in/2/mark"), Some(b"{"));
    kafka.flush();
    kafka.feed(ROWS, 20..50, 4);
    daemon.launch();
    out.await_states(80 + 3 * 30);
    daemon.await_trouble("partition 2: the delivery mark");
    daemon.await_count("regimed_lag_messages", "", 30);
    assert_eq!(daemon.metrics("regimed_ready", ""), [0.0]);
}
