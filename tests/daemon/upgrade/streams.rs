//! The streams of a sample, and how they are opened and fed.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rdkafka::producer::BaseRecord;
use serde::{Deserialize, Serialize};

use super::compare::Records;
use super::{calendar, folder};
use crate::harness::{Broker, Daemon, eventually};

/// The samples from before the adaptive detector last changed on purpose.
const OLDER_DETECTOR: [&str; 1] = ["format-1"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Http,
    Kafka,
}

impl Source {
    pub fn file(self) -> &'static str {
        match self {
            Self::Http => "http.json",
            Self::Kafka => "kafka.json",
        }
    }
}

/// The streams with one kind of source.
#[derive(Default, Serialize, Deserialize)]
pub struct Streams {
    /// Their tables in the configuration.
    pub config: String,
    /// How many partitions each topic has.
    pub topics: BTreeMap<String, i32>,
    /// What the topics held after the kill.
    pub messages: Vec<Message>,
    /// What the release was sent after that, in one run.
    pub further: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
pub struct Part {
    pub input: Vec<Message>,
    /// What the release published for it.
    pub records: Vec<String>,
}

/// A Kafka message, or a body for the HTTP stream that has the topic's name.
#[derive(Serialize, Deserialize)]
pub struct Message {
    pub topic: String,
    pub partition: i32,
    pub milliseconds: Option<i64>,
    /// In Base64, as is the value.
    pub key: Option<String>,
    pub value: Option<String>,
}

impl Streams {
    /// Starts `daemon` on a new broker that has the stored topics.
    pub fn open(&self, daemon: &mut Daemon) -> Broker {
        let topics = self.topics.iter().map(|(name, &partitions)| (name.as_str(), partitions));
        let broker = Broker::with_topics(&Vec::from_iter(topics.chain([("out", 1)])));
        send(&self.messages, Source::Kafka, &broker, daemon);
        daemon.configure(&(broker.quick_table() + &self.config));
        daemon.launch();
        broker
    }
}

pub fn send(messages: &[Message], source: Source, broker: &Broker, daemon: &Daemon) {
    for Message { topic, partition, milliseconds, key, value } in messages {
        let [key, value] = [key, value].map(|text| text.as_ref().map(|text| BASE64_STANDARD.decode(text).unwrap()));
        if source == Source::Http {
            let (status, reply) = daemon.post(topic, value.unwrap());
            assert!(status == 200 && reply["refused"] == 0, "{topic}: {reply}");
        } else {
            let mut record = BaseRecord::to(topic).partition(*partition);
            (record.key, record.payload, record.timestamp) = (key.as_deref(), value.as_deref(), *milliseconds);
            broker.queue_record(record);
        }
    }
    broker.flush();
}

/// Opens the sample in a new folder, and sends it the further input. A clean restart between the parts has the keys
/// pass through today's format too.
pub fn verify(sample: &Path, source: Source) {
    println!("{source:?} streams of {}", sample.display());
    let mut daemon = Daemon::prepare("");
    folder::unpack(sample, &daemon.folder.path(""));
    let streams: Streams = serde_json::from_str(&daemon.folder.read(source.file())).unwrap();
    let broker = streams.open(&mut daemon);
    let out = broker.tap("out");
    for (number, part) in streams.further.iter().enumerate() {
        if number > 0 {
            daemon.launch();
        }
        send(&part.input, source, &broker, &daemon);
        let mut released = Records::parse(streams.further[..=number].iter().flat_map(|part| &part.records));
        eventually(|| {
            daemon.assert_no_exit();
            Records::parse(&out.texts()).have_caught_up_with(&released)
        });
        daemon.stop();

        let mut today = Records::parse(&broker.read_all("out").texts());
        if source == Source::Http {
            let is_untimed = |stream: &str| stream.ends_with("sound");
            today.forget_times(is_untimed);
            released.forget_times(is_untimed);
        }
        today.assert_same_as(&released, OLDER_DETECTOR.iter().any(|name| sample.ends_with(name)));
    }
    if source == Source::Http {
        calendar::verify(&mut daemon);
    }
}
