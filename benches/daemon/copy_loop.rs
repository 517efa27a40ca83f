//! The least that any program does: read each message, and write a record of the daemon's size under its key.

use std::time::Duration;

use rdkafka::producer::{BaseProducer, BaseRecord};
use rdkafka::{ClientConfig, Message};

use crate::contender::consumer;

/// The first argument with which this program is the loop.
pub const ROLE: &str = "copy-loop";
/// About the size of a state record here.
const RECORD_BYTES: usize = 360;

#[derive(serde::Serialize, serde::Deserialize)]
struct Row<'a> {
    host: &'a str,
    ts: u64,
    latency_ms: f64,
}

pub fn run(brokers: &str, partitions: usize) -> ! {
    let consumer = consumer(brokers, "in", partitions, 10);
    let mut settings = ClientConfig::new();
    let producer: BaseProducer =
        settings.set("bootstrap.servers", brokers).set("enable.idempotence", "true").create().unwrap();
    let mut value = Vec::new();
    loop {
        for _ in 0..100 {
            let Some(Ok(message)) = consumer.poll(Duration::from_millis(10)) else { break };
            let row: Row = serde_json::from_slice(message.payload().unwrap()).unwrap();
            value.clear();
            serde_json::to_writer(&mut value, &row).unwrap();
            value.resize(RECORD_BYTES, b' ');
            while producer.send(BaseRecord::to("out").key(message.key().unwrap()).payload(&value[..])).is_err() {
                producer.poll(Duration::from_millis(5));
            }
        }
        producer.poll(Duration::ZERO);
    }
}
