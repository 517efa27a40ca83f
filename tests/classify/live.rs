//! The daemon on Kafka, with audio.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rand::prelude::*;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::made_up::{Maker, WORDS, pcm};
use crate::words::{feed, labels, trained};

const PATIENCE: Duration = Duration::from_secs(180);

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[test]
fn a_word_that_is_open_at_a_stop_or_a_crash_is_finished_after_the_restart() {
    let (scratch, broker) = (trained(), MockCluster::new(1).unwrap());
    for topic in ["sound", "classes", "regimed.mic.changelog"] {
        broker.create_topic(topic, 1, 1).unwrap();
    }
    let (brokers, listen) =
        (broker.bootstrap_servers(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    scratch.write(
        "regimed.toml",
        format!(
            r#"
            listen = "{listen}"
            state_dir = "state"
            kafka = {{ brokers = "{brokers}", client = {{ "session.timeout.ms" = "6000", "heartbeat.interval.ms" = "500" }} }}

            [[stream]]
            name = "mic"
            source = {{ kind = "kafka", topic = "sound", format = "pcm-s16le", rate = 16000 }}
            detector = {{ model = "words.json" }}
            publish = {{ classes = "classes" }}
            "#
        ),
    );
    let (samples, places) = feed(3, 16_000, 0.0005);
    let bytes = pcm(&samples);
    let expected = scratch
        .write("feed.pcm", &bytes)
        .records("detect feed.pcm --format pcm-s16le --rate 16000 --model words.json --emit all");
    assert_eq!(labels(&expected), WORDS.repeat(3));

    let mut client = ClientConfig::new();
    let producer: BaseProducer =
        client.set("bootstrap.servers", &brokers).set("enable.idempotence", "true").create().unwrap();
    let consumer: BaseConsumer = client
        .remove("enable.idempotence")
        .set("group.id", "test")
        .set("enable.auto.commit", "false")
        .create()
        .unwrap();
    let mut classes = TopicPartitionList::new();
    classes.add_partition_offset("classes", 0, Offset::Beginning).unwrap();
    consumer.assign(&classes).unwrap();

    // Each run hears up to the middle of a word, and of a sample.
    let within = |word: usize| (places[word].start + places[word].end) as usize * 160 + 1;
    let (mut sent, mut records, mut random) = (0, BTreeMap::new(), Maker::new(1).0);
    for (end, words, signal) in
        [(within(4), 4, Signal::TERM), (within(8), 8, Signal::KILL), (bytes.len(), 12, Signal::TERM)]
    {
        while sent < end {
            let piece = &bytes[sent..end.min(sent + random.random_range(1..4000))];
            producer.send(BaseRecord::to("sound").key("kitchen").payload(piece)).unwrap();
            sent += piece.len();
        }
        producer.flush(PATIENCE).unwrap();
        let mut daemon = Daemon(scratch.command("run --config regimed.toml").stdout(Stdio::null()).spawn().unwrap());
        let started = Instant::now();
        while records.len() < words {
            assert!(started.elapsed() < PATIENCE, "only {} records came", records.len());
            let Some(Ok(message)) = consumer.poll(Duration::from_millis(100)) else { continue };
            let record: Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
            assert_eq!(*records.entry(record["index"].as_u64()).or_insert(record.clone()), record, "a repeat differs");
        }
        if words == 4 {
            let metrics = reqwest::blocking::get(format!("http://{listen}/metrics")).unwrap().text().unwrap();
            for line in [
                r#"regimed_classified_total{label="oi",stream="mic"} 1"#,
                r#"regimed_unclassified_total{stream="mic"} 0"#,
            ] {
                assert!(metrics.lines().any(|other| other == line), "{line} is not in {metrics}");
            }
        }
        kill_process(Pid::from_child(&daemon.0), signal).unwrap();
        daemon.0.wait().unwrap();
    }
    for (record, expected) in records.values().zip(&expected) {
        assert_eq!(record["key"], json!({"key": "kitchen"}));
        for field in ["type", "index", "since_index", "label", "log_likelihoods"] {
            assert_eq!(record[field], expected[field]);
        }
    }
}
