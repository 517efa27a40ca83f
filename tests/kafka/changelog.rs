//! The topics that the daemon keeps its state in.

use std::collections::BTreeSet;

use rdkafka::Message;

use crate::fixture::{Fixture, MERGED, SPLIT};
use crate::harness::{Daemon, Rows, eventually, eventually_equals};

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
