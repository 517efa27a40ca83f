//! The first samples of format 1, of the default detector alone. [`crate::upgrade`] has those of every kind of key.
//!
//! `samples/1` holds a state directory, and the topics of a merged stream. Each has a checkpoint and entries after it.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::harness::{Broker, Daemon, Rows, eventually_equals};
use crate::{local, merge};

const ROWS: Rows = Rows { hosts: 2 };
const STORED: usize = 240;
const FILES: [&str; 2] = ["journal.redb", "checkpoints.redb"];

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
