//! `regimed demo`: the real daemon on an embedded broker.

mod services;
mod wand;

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::Value;
use tracing::level_filters::LevelFilter;

use super::logging::{self, LogFormat};
use super::signals::Signals;
use crate::config::{Config, DEFAULT_LISTEN};
use crate::daemon::Daemon;
use crate::model_file::write_model;
use regimed_data::Time;
use regimed_models::model::Model;
use services::Services;
use wand::Wand;

const STEP: SignedDuration = SignedDuration::from_millis(100);
/// The rows of history that the services start with, so that there is something to show at once.
const HISTORY: i32 = 270;
/// Each topic with its number of partitions.
const TOPICS: [(&str, i32); 8] = [
    ("metrics", 2),
    ("demo.services.changelog", 2),
    ("states", 2),
    (CHANGES, 1),
    (ALERTS, 1),
    ("motion", 1),
    ("demo.wand.changelog", 1),
    (CLASSES, 1),
];
const CHANGES: &str = "changes";
const ALERTS: &str = "alerts";
const CLASSES: &str = "classes";

#[derive(clap::Args)]
pub struct Args {
    /// Stop after this long, such as 30s [default: run until interrupted]
    #[arg(long = "for", value_name = "DURATION", value_parser = regimed_data::duration::parse)]
    duration: Option<SignedDuration>,
    /// Serve the page and the metrics here [default: 127.0.0.1:9753, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

pub fn run(args: Args) -> Result<()> {
    logging::start(LogFormat::Text, LevelFilter::ERROR);
    let (started, mut signals) = (Instant::now(), Signals::catch()?);
    let broker = MockCluster::new(1).context("cannot start the embedded broker")?;
    for (topic, partitions) in TOPICS {
        broker.create_topic(topic, partitions, 1)?;
    }
    let brokers = broker.bootstrap_servers();
    let listen = args.listen.unwrap_or_else(|| match TcpListener::bind(DEFAULT_LISTEN) {
        Ok(_) => DEFAULT_LISTEN,
        Err(_) => SocketAddr::new(DEFAULT_LISTEN.ip(), 0),
    });
    let mut wand = Wand::new();
    let daemon = Daemon::start(configuration(listen, &brokers, &wand.train()?)?)?;

    let mut client = ClientConfig::new();
    let producer: BaseProducer = client.set("bootstrap.servers", &brokers).create()?;
    let consumer: BaseConsumer = client.set("group.id", "viewer").set("enable.auto.commit", "false").create()?;
    let mut printed = TopicPartitionList::new();
    for topic in [CHANGES, ALERTS, CLASSES] {
        printed.add_partition_offset(topic, 0, Offset::Beginning)?;
    }
    consumer.assign(&printed)?;

    let (mut out, address) = (io::stdout(), daemon.address());
    writeln!(out, "Page     http://{address}/")?;
    writeln!(out, "Metrics  http://{address}/metrics")?;
    writeln!(out, "Broker   {brokers} (topics metrics, states, changes, alerts, motion and classes)")?;
    writeln!(
        out,
        "\nFour simulated services report ten times a second. Their alerts and changes of regime follow,\n\
         with the gestures that are recognised in the feed of a simulated wand.\n"
    )?;

    let history_ends = Timestamp::now();
    let (mut services, mut next) = (Services::new(), history_ends - STEP * HISTORY);
    while args.duration.is_none_or(|duration| started.elapsed() < duration.unsigned_abs()) {
        while next <= Timestamp::now() {
            for (service, message) in services.report(Time::from_timestamp(next).context("the clock is wrong")?) {
                producer.send(BaseRecord::to("metrics").key(service).payload(&message)).map_err(|(error, _)| error)?;
            }
            if next > history_ends {
                producer
                    .send(BaseRecord::to("motion").key("wand").payload(&wand.report()))
                    .map_err(|(error, _)| error)?;
            }
            next += STEP;
        }
        producer.poll(Duration::ZERO);
        while let Some(message) = consumer.poll(Duration::ZERO) {
            writeln!(out, "{}", describe(&serde_json::from_slice(message?.payload().unwrap_or_default())?))?;
        }
        if signals.wait(STEP.unsigned_abs() / 2).is_some() {
            break;
        }
    }
    daemon.stop();
    Ok(())
}

fn configuration(listen: SocketAddr, brokers: &str, gestures: &Model) -> Result<Config> {
    let file = tempfile::NamedTempFile::new().context("cannot make a temporary file for the wand's model")?;
    write_model(gestures, file.path())?;
    let model = Value::from(file.path().to_string_lossy());
    let text = format!(
        r#"
        listen = "{listen}"
        kafka = {{ brokers = "{brokers}", group = "demo" }}

        [[stream]]
        name = "services"
        source = {{ kind = "kafka", topic = "metrics", format = "json", partitioned = true }}
        key = ["service"]
        publish = {{ states = "states", changes = "{CHANGES}", alerts = "{ALERTS}" }}
        detector = {{ learn_for = "20s", page_after = "3s" }}

        [[stream]]
        name = "wand"
        source = {{ kind = "kafka", topic = "motion", format = "json" }}
        publish = {{ classes = "{CLASSES}" }}
        detector = {{ model = {model} }}
        "#
    );
    Config::parse(&text, Path::new("")).context("the demo listens on loopback only")
}

/// A line for a change, alert or class record.
fn describe(record: &Value) -> String {
    let text = |field: &str| record[field].as_str().unwrap_or_default();
    let (event, detail) = match text("type") {
        "class" => ("gesture".into(), record["label"].as_str().unwrap_or("none that it was taught")),
        "alert" if text("status") == "resolved" => ("alert: resolved".into(), text("summary")),
        "alert" => (format!("alert: {}", text("severity")), text("summary")),
        _ => {
            let novel = if record["novel"] == true { " (new)" } else { "" };
            (format!("regime {} -> {}{novel}", record["from"], record["to"]), text("summary"))
        }
    };
    let source = record["key"]["service"].as_str().unwrap_or(text("stream"));
    format!("{}  {source:<9} {event:<20} {detail}", text("ts").get(11..19).unwrap_or_default())
}
