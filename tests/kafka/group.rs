//! The consumer group, under both protocols.

use crate::cluster::Cluster;
use crate::fixture::{Fixture, SPLIT};
use crate::harness::{Daemon, Rows, eventually_equals};
use crate::source::PROTOCOLS;

const ROWS: Rows = Rows { hosts: 8 };

#[test]
#[ignore = "needs Apache Kafka"]
fn partitions_move_with_their_state_when_an_instance_joins_and_when_it_dies() {
    for (name, protocol) in ["classic", "consumer"].into_iter().zip(PROTOCOLS) {
        let kafka = Fixture::new(name, 4);
        let (config, out) = (kafka.config(protocol, SPLIT), kafka.tap(&kafka.out));
        let mut first = Daemon::start(&config);
        kafka.feed(ROWS, 0..100, 4);
        out.await_states(800);
        first.folder.succeeds("check --config regimed.toml --connect");
        let second = Daemon::start(&config);
        eventually_equals([4, 4], || [&first, &second].map(|daemon| daemon.count("regimed_keys", "")));
        kafka.feed(ROWS, 100..200, 4);
        first.kill();
        kafka.feed(ROWS, 200..300, 4);
        out.await_exactly(&ROWS.records("s", 0..300));
    }
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_broker_without_the_consumer_protocol_is_named() {
    const CAUSE: &str = "the broker does not offer `group.protocol=consumer`";
    let cluster = Cluster::new(1, "", "--feature group.version=0");
    let kafka = Fixture::on(&cluster, "old");
    kafka.create(&kafka.source, 1, &[]);
    let daemon = Daemon::start(&kafka.config(PROTOCOLS[1], SPLIT));
    daemon.await_trouble(CAUSE);
    daemon.await_log(CAUSE);
    assert!(daemon.folder.fails("check --config regimed.toml --connect").contains(CAUSE));
}
