//! Has a release write a sample.

use std::path::Path;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rdkafka::Message as _;

use super::kinds::{self, Kind};
use super::streams::{Message, Part, Source, Streams, send};
use super::{folder, models};
use crate::harness::{Broker, Daemon, eventually};
use crate::support::Scratch;

/// Longer than a merge holds a row, and than a unit takes to save how far delivery has come.
const QUIET: Duration = Duration::from_secs(3);

pub fn sample(program: &Path, sample: &Path) {
    assert!(!sample.exists(), "{} exists, and a sample is never overwritten", sample.display());
    let (files, packed) = (Scratch::new(), Scratch::new());
    models::write(program, &files);
    folder::pack(&files.path("models"), &packed.path("models"));
    for source in [Source::Http, Source::Kafka] {
        let mut daemon = Daemon::prepare("");
        daemon.program = program.into();
        folder::unpack(&packed.path("models"), &daemon.folder.path("models"));
        let kinds = kinds::all(source);
        let mut streams = run_until_killed(&mut daemon, &kinds, source);
        if source == Source::Http {
            folder::pack(&daemon.folder.path("state/streams"), &packed.path("state"));
            folder::unpack(&packed.path("state"), &files.path("state/streams"));
        }
        streams.further = go_on(&mut daemon, &streams, &kinds, source);
        files.write(source.file(), serde_json::to_string(&streams).unwrap());
    }
    folder::pack(&files.path(""), sample);
}

/// Leaves each stream with a checkpoint from a clean stop, and with entries after it.
fn run_until_killed(daemon: &mut Daemon, kinds: &[Kind], source: Source) -> Streams {
    let mut streams = Streams { config: kinds.iter().map(|kind| kind.table(source)).collect(), ..Streams::default() };
    if source == Source::Kafka {
        streams.topics = kinds.iter().flat_map(|kind| kind.topics().map(|name| (name, kind.partitions()))).collect();
    }
    let broker = streams.open(daemon);
    feed(daemon, &broker, kinds, source, 0);
    daemon.stop();
    daemon.launch();
    feed(daemon, &broker, kinds, source, 1);
    assert_eq!(daemon.count("regimed_checkpoints_total", ""), 0, "a checkpoint has taken in the later entries");
    daemon.kill();

    let messages = streams.topics.keys().flat_map(|topic| broker.read_all(topic).messages());
    let stored = messages.map(|message| Message {
        topic: message.topic().into(),
        partition: message.partition(),
        milliseconds: message.timestamp().to_millis(),
        key: message.key().map(|key| BASE64_STANDARD.encode(key)),
        value: message.payload().map(|value| BASE64_STANDARD.encode(value)),
    });
    streams.messages = stored.collect();
    streams
}

/// This stays in the same folder, since the first release starts keys afresh if their model file has moved.
fn go_on(daemon: &mut Daemon, streams: &Streams, kinds: &[Kind], source: Source) -> Vec<Part> {
    let (broker, mut published) = (streams.open(daemon), 0);
    let parts = [2, 3].map(|part| {
        let input = feed(daemon, &broker, kinds, source, part);
        let records = broker.read_all("out").texts().split_off(published);
        published += records.len();
        for Kind { name, .. } in kinds {
            assert!(records.iter().any(|record| record.contains(&label(name, "\":"))), "{name} published nothing");
        }
        Part { input, records }
    });
    assert!(!daemon.log().contains("afresh"));
    parts.into()
}

fn label(stream: &str, separator: &str) -> String {
    format!("stream{separator}\"{stream}\"")
}

/// Sends one part of every kind's input, and waits until all streams have taken rows and have then been quiet.
fn feed(daemon: &Daemon, broker: &Broker, kinds: &[Kind], source: Source, part: usize) -> Vec<Message> {
    let observed = || kinds.iter().map(|kind| daemon.count("regimed_observations_total", &label(kind.name, "=")));
    let before: Vec<_> = observed().collect();
    let input: Vec<_> = kinds.iter().flat_map(|kind| messages(kind, part)).collect();
    send(&input, source, broker, daemon);
    let (mut last, mut since) = (before.clone(), Instant::now());
    eventually(|| {
        let now: Vec<_> = observed().collect();
        if now != last || daemon.count("regimed_lag_messages", "") > 0 {
            (last, since) = (now, Instant::now());
        }
        let is_done = last.iter().zip(&before).all(|(last, before)| last > before) && since.elapsed() > QUIET;
        is_done.then_some(()).ok_or(format!("the streams have observed {last:?}"))
    });
    assert_eq!(daemon.count("regimed_dropped_total", ""), 0);
    input
}

fn messages(kind: &Kind, part: usize) -> impl Iterator<Item = Message> {
    let earlier: usize = kind.input[..part].iter().map(Vec::len).sum();
    (earlier as i32..).zip(&kind.input[part]).map(|(number, value)| Message {
        topic: kind.name.into(),
        partition: number % kind.partitions(),
        milliseconds: Some(1_700_000_000_000 + 150 * i64::from(number)),
        key: Some(BASE64_STANDARD.encode("sensor")),
        value: Some(BASE64_STANDARD.encode(value)),
    })
}
