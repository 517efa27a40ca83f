//! Several nodes, some of which fail.

use rustix::process::Signal;

use crate::cluster::Cluster;
use crate::fixture::{Fixture, MERGED, SPLIT};
use crate::harness::{Daemon, Rows, detect, eventually_equals};

const ROWS: Rows = Rows { hosts: 2 };
const ONE: Rows = Rows { hosts: 1 };
/// The group's coordinator stays on the node that never fails.
const SETTINGS: &str = "offsets.topic.replication.factor=1";

/// One test, since each step leaves the nodes as the next needs them, and they take long to start.
#[test]
#[ignore = "needs Apache Kafka"]
fn leaders_change_and_go_missing_and_an_unclean_election_cuts_a_log() {
    let cluster = Cluster::new(3, SETTINGS, "");
    let fixture = |name, source: &[&[i32]], out: &[i32], settings: &[(&str, &str)]| {
        let kafka = Fixture::on(&cluster, name);
        kafka.create_on(&kafka.source, source, settings);
        kafka.create_on(&kafka.out, &[out], settings);
        kafka.create_on(&kafka.changelog, &[&[1]], &[("cleanup.policy", "compact")]);
        kafka.create_on(&format!("{name}.s.journal"), &[&[1]], &[]);
        kafka
    };
    let start = |kafka: &Fixture, source| (Daemon::start(&kafka.config("", source)), kafka.tap(&kafka.out));

    let moving = fixture("moving", &[&[3, 1]], &[3, 1], &[]);
    moving.create_on("__consumer_offsets", &[&[1]], &[("cleanup.policy", "compact")]);
    let leaderless = fixture("leaderless", &[&[1], &[3]], &[1], &[]);
    let unconfirmed = fixture("unconfirmed", &[&[1]], &[1, 3], &[("min.insync.replicas", "2")]);
    let unclean = [("unclean.leader.election.enable", "true")];
    let cut = ["cut", "cut-merged", "cut-stopped"].map(|name| fixture(name, &[&[2, 3]], &[1], &unclean));
    let runs = [&moving, &leaderless, &unconfirmed].map(|kafka| (kafka, start(kafka, SPLIT)));
    let mut cut_runs = [(&cut[0], SPLIT), (&cut[1], MERGED), (&cut[2], SPLIT)].map(|(kafka, way)| start(kafka, way));
    for (kafka, (_, out)) in &runs {
        kafka.feed(ROWS, 0..50, 1);
        out.await_exactly(&ROWS.records("s", 0..50));
    }
    cut.iter().for_each(|kafka| kafka.feed(ONE, 0..500, 1));

    cluster.stop(3, Signal::TERM);
    runs.iter().for_each(|(kafka, _)| kafka.feed(ROWS, 50..100, 1));
    let [(_, (moving_daemon, moving_out)), (_, (leaderless_daemon, _)), (_, (unconfirmed_daemon, _))] = &runs;
    moving_out.await_exactly(&ROWS.records("s", 0..100));
    moving_daemon.await_ready();
    for (daemon, cause) in [
        (leaderless_daemon, "partition 1 of topic leaderless.in has no leader"),
        (unconfirmed_daemon, "partition 0 of topic unconfirmed.out are not confirmed. It has 1 of 2 replicas in sync"),
    ] {
        daemon.await_trouble(cause);
        daemon.await_log(cause);
        assert_eq!(daemon.metrics("regimed_ready", ""), [0.0]);
    }
    unconfirmed_daemon.await_count("regimed_lag_messages", "", 100);

    // Node 3 never gets these ten rows, and then leads.
    for (kafka, (_, out)) in cut.iter().zip(&cut_runs) {
        kafka.feed(ONE, 500..510, 1);
        out.await_exactly(&ONE.records("s", 0..510));
    }
    cut_runs[2].0.stop();
    cluster.stop(2, Signal::KILL);
    cluster.start(3);
    for kafka in &cut {
        eventually_equals(vec![(3, 1)], || kafka.leaders(&kafka.source));
        kafka.feed(ONE, 510..550, 1);
        assert_eq!(kafka.bounds(&kafka.source, 0), 0..540);
    }
    cut_runs[2].0.launch();
    for (daemon, out) in &cut_runs {
        out.await_exactly(&detect("--key host --stream s", &ONE.text(0..550)));
        daemon.await_log("reading goes on from entry 500, and not 510");
        assert_eq!(daemon.count("regimed_dropped_total", ""), 0);
    }

    for (_, (daemon, out)) in &runs {
        out.await_exactly(&ROWS.records("s", 0..100));
        daemon.await_ready();
    }
}
