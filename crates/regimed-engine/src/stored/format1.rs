//! Format 1, frozen, and its conversion to version 1 of each section. It uses no type that may still change.
//!
//! A checkpoint was three lines of JSON (the plan, the merged rows seen and the recent records) and then a snapshot.
//! That was frames of postcard: the format, the engine, and each key. Those frames are the bodies of the sections
//! `engine` and `key` as they stand, so their schema files of version 1 describe them.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, Read};

use jiff::SignedDuration;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::error::SnapshotError;
use super::section::{RawSection, read_frame};

/// The sections before the snapshot, if `input` is a checkpoint of format 1. No other stored state begins with a brace.
pub(super) fn checkpoint_sections(input: &mut impl BufRead) -> Result<VecDeque<RawSection>, SnapshotError> {
    if !input.fill_buf()?.starts_with(b"{") {
        return Ok(VecDeque::new());
    }
    let Plan { stream, layout, settings, limits } = line(input)?;
    let plan = (stream, layout, settings.model_file(), settings.options, limits, None::<u64>);
    let merged: BTreeMap<u64, SeenOfOrigin> = line(input)?;
    let Feed { events } = line(input)?;
    let records: Vec<_> = events.iter().map(|event| (&event.key, event.time, event.record.get())).collect();
    Ok([converted("plan", &plan), converted("merged", &merged), converted("recent", &records)].into())
}

pub(super) fn engine_section(input: &mut impl Read) -> io::Result<RawSection> {
    Ok(RawSection { tag: b"engine".into(), version: 1, body: read_frame(input)? })
}

pub(super) fn key_section<R: Read>(input: &mut R) -> io::Result<RawSection> {
    Ok(RawSection { tag: b"key".into(), version: 1, body: read_frame(input)? })
}

fn line<T: DeserializeOwned>(input: &mut impl BufRead) -> Result<T, SnapshotError> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    serde_json::from_str(&line).map_err(SnapshotError::damaged)
}

fn converted(tag: &str, fields: &impl Serialize) -> RawSection {
    RawSection { tag: tag.into(), version: 1, body: postcard::to_stdvec(fields).expect("a Vec takes any bytes") }
}

#[derive(Deserialize)]
struct Plan {
    stream: String,
    layout: Layout,
    settings: Settings,
    limits: Limits,
}

#[derive(Serialize, Deserialize)]
struct Layout {
    format: Option<Format>,
    rate: Option<u32>,
    key: Vec<String>,
    time: Option<String>,
    time_unit: Option<TimeUnit>,
    date_order: Option<DateOrder>,
    columns: Vec<String>,
    measurements: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Format {
    Json,
    Influx,
    TelegrafJson,
    PrometheusAdapter,
    PcmS16le,
    Wav,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum TimeUnit {
    S,
    Ms,
    Us,
    Ns,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Deserialize)]
struct Settings {
    options: Options,
    classifying: Option<Classifying>,
    model: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Classifying {
    classifier: Box<RawValue>,
}

impl Settings {
    /// A model was stored as the object in its file, less the `format` and, for a classifier, the `kind`.
    fn model_file(&self) -> Option<String> {
        let classifier = self.classifying.as_ref().map(|settings| (r#""kind":"classifier","#, &settings.classifier));
        let (kind, object) = classifier.or(self.model.as_ref().map(|model| ("", model)))?;
        Some(object.get().replacen('{', &format!(r#"{{"format":1,{kind}"#), 1))
    }
}

/// They also held the path of the model, which is dropped.
#[derive(Serialize, Deserialize)]
struct Options {
    refit: bool,
    states: Option<u64>,
    sensitivity: Option<Sensitivity>,
    min_stay: Option<u32>,
    min_change: Option<f64>,
    window: Option<u32>,
    counters: Option<Vec<String>>,
    learn_for: Option<Length>,
    segment: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sensitivity {
    Low,
    Normal,
    High,
}

#[derive(Serialize, Deserialize)]
struct Limits {
    keys: u64,
    columns: u64,
    idle: Length,
}

/// It was ISO 8601 text, and becomes seconds and nanoseconds.
#[derive(Deserialize)]
struct Length(SignedDuration);

impl Serialize for Length {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.0.as_secs(), self.0.subsec_nanos()).serialize(serializer)
    }
}

#[derive(Serialize, Deserialize)]
struct SeenOfOrigin {
    floor: u64,
    above: Vec<(u64, u32)>,
}

#[derive(Deserialize)]
struct Feed {
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    key: String,
    time: Option<i64>,
    record: Box<RawValue>,
}
