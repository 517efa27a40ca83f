//! What earlier releases stored must still open.
//!
//! `samples/1` holds format 1: a state directory, and the topics of a merged stream. Each has a checkpoint and entries
//! after it. Never rewrite the samples of a format that has been released; give a new format a new folder, with
//! `cargo test --test daemon -- --ignored write_samples`.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rdkafka::Message;

use crate::harness::{Broker, Daemon, Rows, eventually_equals};
use crate::{local, merge};

const ROWS: Rows = Rows { hosts: 2 };
const CHECKPOINTED: usize = 220;
const STORED: usize = 240;
const FILES: [&str; 2] = ["journal.redb", "checkpoints.redb"];
const TOPICS: [&str; 3] = ["in", "regimed.s.journal", "regimed.s.changelog"];

/// A topic, a partition, and a key and value in Base64.
type StoredMessage = (String, usize, Option<String>, Option<String>);

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/daemon/samples/1").join(name)
}

/// The keys must go on counting from where they were, and know the regimes that they had.
fn assert_carries_on(broker: &Broker) {
    let out = broker.tap("out");
    let state_at = |host: usize, step: usize| {
        let place = [format!(r#""key":{{"host":"h{host}"}}"#), format!(r#""index":{step},"state""#)];
        let text = out.texts().into_iter().find(|text| place.iter().all(|part| text.contains(part)))?;
        serde_json::from_str::<serde_json::Value>(&text).unwrap()["state"].as_u64()
    };
    for host in 0..ROWS.hosts {
        eventually_equals([Some(true), Some(false)], || [290, 399].map(|step| Some(state_at(host, step)? > 0)));
    }
}

#[test]
fn a_stored_state_directory_opens() {
    let broker = Broker::with_partitions(1);
    let mut daemon = Daemon::prepare(&[&broker.table(), local::STREAM, "publish = { states = 'out' }"].concat());
    for name in FILES {
        daemon.folder.write(&format!("state/streams/s/{name}"), fs::read(sample(name)).unwrap());
    }
    daemon.launch();
    assert_restored(&daemon, 1);
    assert_eq!(daemon.post("s", ROWS.text(STORED..400)).0, 200);
    assert_carries_on(&broker);
}

#[test]
fn stored_topics_open() {
    let broker = Broker::with_partitions(2);
    for line in fs::read_to_string(sample("topics.jsonl")).unwrap().lines() {
        let (topic, partition, key, value): StoredMessage = serde_json::from_str(line).unwrap();
        let [key, value] = [key, value].map(|text| text.map(|text| BASE64_STANDARD.decode(text).unwrap()));
        broker.queue(&topic, partition, key.as_deref(), value.as_deref());
    }
    broker.send_rows("in", ROWS, STORED..400, |_, step| step % 2);
    let daemon = Daemon::start(&(broker.quick_table() + merge::STREAM));
    assert_restored(&daemon, 2);
    assert_carries_on(&broker);
}

fn assert_restored(daemon: &Daemon, units: usize) {
    eventually_equals(units, || {
        let log = daemon.log();
        assert!(!log.contains("unknown format"), "the sample no longer opens");
        log.matches("restored").count()
    });
}

#[test]
#[ignore = "rewrites the stored samples"]
fn write_samples() {
    fs::create_dir_all(sample("")).unwrap();
    let fill = |daemon: &mut Daemon, send: &dyn Fn(&Daemon, std::ops::Range<usize>)| {
        send(daemon, 0..CHECKPOINTED);
        daemon.await_count("regimed_observations_total", "", CHECKPOINTED * ROWS.hosts);
        daemon.stop();
        daemon.launch();
        send(daemon, CHECKPOINTED..STORED);
        daemon.await_count("regimed_observations_total", "", (STORED - CHECKPOINTED) * ROWS.hosts);
        daemon.kill();
    };

    let mut daemon = Daemon::start(local::STREAM);
    fill(&mut daemon, &|daemon, steps| assert_eq!(daemon.post("s", ROWS.text(steps)).0, 200));
    for name in FILES {
        fs::copy(daemon.folder.path("state/streams/s").join(name), sample(name)).unwrap();
    }

    let broker = Broker::with_partitions(2);
    let mut daemon = Daemon::start(&(broker.quick_table() + merge::STREAM));
    fill(&mut daemon, &|_, steps| broker.send_rows("in", ROWS, steps, |_, step| step % 2));
    let mut lines = String::new();
    for topic in TOPICS {
        let tap = broker.tap(topic);
        eventually_equals((0..2).map(|partition| broker.bounds(topic, partition).end as usize).sum(), || tap.len());
        for message in tap.messages() {
            let [key, value] =
                [message.key(), message.payload()].map(|bytes| bytes.map(|bytes| BASE64_STANDARD.encode(bytes)));
            let stored: StoredMessage = (topic.into(), message.partition() as usize, key, value);
            lines += &(serde_json::to_string(&stored).unwrap() + "\n");
        }
    }
    fs::write(sample("topics.jsonl"), lines).unwrap();
}
