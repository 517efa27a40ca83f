//! The daemon with audio, and feeds that are interrupted.

use std::collections::BTreeSet;

use rand::prelude::*;
use regimed::features::motion::Stillness;
use regimed::features::{FeatureSpec, Segment, Segmenter};
use serde_json::{Value, json};
use waveadapter::SampleFormat;

use crate::harness::{Broker, Daemon, Tap, eventually};
use crate::made_up::{GESTURES, Maker, WORDS, pcm, wav};
use crate::support::Scratch;
use crate::words::{feed, labels, trained};

fn daemon(broker: &Broker, models: &Scratch, source: &str, segment: &str) -> Daemon {
    let (kafka, model) = (broker.table(), models.path("words.json"));
    let detector = format!("{{ model = {model:?}, segment = '{segment}' }}");
    let stream = format!("name = 's'\nsource = {source}\ndetector = {detector}\npublish = {{ classes = 'out' }}");
    Daemon::prepare(&format!("{kafka}[[stream]]\n{stream}"))
}

/// The records in the order of their indices, once there are `count`. A repeat counts only if it differs.
fn await_records(tap: &Tap, count: usize) -> Vec<Value> {
    let texts = eventually(|| {
        let texts: BTreeSet<String> = tap.texts().into_iter().collect();
        if texts.len() >= count { Ok(texts) } else { Err(format!("only {texts:?} came")) }
    });
    let mut records: Vec<Value> = texts.iter().map(|text| serde_json::from_str(text).unwrap()).collect();
    records.sort_by_key(|record| record["index"].as_u64());
    records
}

#[test]
fn a_word_that_is_open_at_a_stop_or_a_crash_is_finished_after_the_restart() {
    let (scratch, broker) = (trained(), Broker::with_partitions(1));
    let (samples, places) = feed(3, 16_000, 0.0005);
    let bytes = pcm(&samples);
    let undisturbed = "detect feed.pcm --format pcm-s16le --rate 16000 --model words.json --emit all";
    let expected = scratch.write("feed.pcm", &bytes).records(undisturbed);
    assert_eq!(labels(&expected), WORDS.repeat(3));

    let source = "{ kind = 'kafka', topic = 'in', format = 'pcm-s16le', rate = 16000 }";
    let (mut daemon, out) = (daemon(&broker, &scratch, source, "activity"), broker.tap("out"));
    let (mut sent, mut random) = (0, Maker::new(1).0);
    let mut send_up_to = |end: usize| {
        while sent < end {
            let piece = &bytes[sent..end.min(sent + random.random_range(1..4000))];
            broker.queue("in", 0, Some(b"kitchen"), Some(piece));
            sent += piece.len();
        }
        broker.flush();
    };
    // The middle of a word, and of a sample.
    let within = |word: usize| (places[word].start + places[word].end) as usize * 160 + 1;

    send_up_to(within(4));
    daemon.launch();
    daemon.await_count("regimed_classified_total", "stream=\"s\"", 4);
    assert_eq!(daemon.metrics("regimed_classified_total", "label=\"oi\""), [1.0]);
    assert_eq!(daemon.metrics("regimed_unclassified_total", ""), [0.0]);
    daemon.stop();

    send_up_to(within(8));
    daemon.launch();
    await_records(&out, 8);
    daemon.kill();

    send_up_to(bytes.len());
    daemon.launch();
    let said = |records: &[Value]| {
        let fields = ["type", "index", "since_index", "label", "log_likelihoods"];
        records.iter().map(|record| fields.map(|field| record[field].clone())).collect::<Vec<_>>()
    };
    let records = await_records(&out, 12);
    assert_eq!(said(&records), said(&expected));
    assert_eq!(records[0]["key"], json!({"key": "kitchen"}));
}

#[test]
fn each_posted_wav_file_gets_a_label() {
    let (scratch, broker, mut maker) = (trained(), Broker::with_partitions(1), Maker::new(8));
    let (mut daemon, out) = (daemon(&broker, &scratch, "{ kind = 'http' }", "message"), broker.tap("out"));
    daemon.launch();
    for (word, rate) in WORDS.into_iter().zip([8000, 48_000, 16_000, 8000]) {
        assert_eq!(daemon.post("s", wav(&maker.word(word, rate), rate, 1, SampleFormat::I16)).0, 200);
    }
    assert_eq!(daemon.post("s", wav(&maker.hiss(3000, 0.1), 8000, 1, SampleFormat::I16)).0, 200);
    assert_eq!(daemon.post("s", "{\"x\": 1}").1["errors"][0]["detail"], "this is not WAV audio");
    assert_eq!(labels(&await_records(&out, 5)), [&WORDS[..], &["null"]].concat());
    daemon.await_count("regimed_unclassified_total", "", 1);
}

#[test]
fn a_gesture_feed_can_be_stored_at_any_row() {
    let mut maker = Maker::new(9);
    let examples = GESTURES.map(|name| maker.gesture(name).concat());
    let spec = FeatureSpec::Rows(Stillness::of(&examples.each_ref().map(Vec::as_slice), 3));
    let rows = GESTURES.map(|name| [maker.rest(40), maker.gesture(name), maker.rest(20)].concat()).concat();
    let cut = |is_stored: bool| {
        let (mut segmenter, mut sequences) = (Segmenter::new(&spec, &Segment::Activity), Vec::new());
        for row in &rows {
            segmenter.push(row, &spec, &Segment::Activity, |sequence| sequences.push(sequence));
            if is_stored {
                segmenter = postcard::from_bytes(&postcard::to_stdvec(&segmenter).unwrap()).unwrap();
            }
        }
        sequences
    };
    assert_eq!(cut(false).len(), 4);
    assert_eq!(cut(true), cut(false));
}
