//! A stream for each kind of key.

use super::inputs::{Input, SOUND_RATE, counters, fragments, gestures, readings, vibration, words};
use super::streams::Source;

pub struct Kind {
    /// It starts with `adaptive` if the keys teach themselves, and ends with `sound` if the rows have no times.
    pub name: &'static str,
    format: &'static str,
    detector: &'static str,
    pub input: Input,
}

pub fn all(source: Source) -> Vec<Kind> {
    let kind = |name, format, detector, input| Kind { name, format, detector, input };
    let tuned = "sensitivity = 'high', min_stay = 20, min_change = 0.1, learn_for = '90m', counters = []";
    let mut kinds = vec![
        kind("adaptive", "json", "", readings(2)),
        kind("adaptive-tuned", "json", tuned, readings(1)),
        kind("adaptive-windowed", "json", "window = 12", vibration()),
        kind("adaptive-counters", "json", "", counters()),
        kind("adaptive-fragments", "influx", "", fragments()),
        // Whether a change is `learning` must not depend on the day of the test.
        kind("adaptive-sound", "pcm-s16le", "learn_for = '36500d'", words()),
        kind("fixed-states", "json", "states = 3", readings(1)),
        kind("given-model", "json", "model = 'models/labelled.json', sensitivity = 'low'", readings(1)),
        kind("given-mixture", "json", "model = 'models/mixture.json'", readings(1)),
        kind("refitted", "json", "model = 'models/gaussian-full.json', refit = true", readings(1)),
        kind("tagger", "json", "model = 'models/crf-numbers.json'", readings(1)),
        kind("classifier-motion", "json", "model = 'models/motion.json'", gestures()),
        kind("classifier-sound", "pcm-s16le", "model = 'models/sound.json'", words()),
    ];
    if source == Source::Kafka {
        kinds.push(kind("adaptive-merged", "json", "", readings(3)));
        kinds.push(kind("adaptive-fragments-merged", "influx", "", fragments()));
    }
    kinds
}

impl Kind {
    /// The partitions of each of its topics.
    pub fn partitions(&self) -> i32 {
        if self.name.ends_with("merged") { 2 } else { 1 }
    }

    /// Its source topic, which has its name, and the daemon's own.
    pub fn topics(&self) -> [String; 3] {
        let name = self.name;
        [name.into(), format!("regimed.{name}.changelog"), format!("regimed.{name}.journal")]
    }

    pub fn table(&self, source: Source) -> String {
        let Self { name, format, detector, .. } = self;
        let source = match source {
            Source::Http => "kind = 'http'".into(),
            Source::Kafka => format!("kind = 'kafka', topic = '{name}'"),
        };
        let rate = if *format == "pcm-s16le" { format!(", rate = {SOUND_RATE}") } else { String::new() };
        let key = if *format == "json" { "key = ['host']" } else { "" };
        format!(
            "[[stream]]
name = '{name}'
source = {{ {source}, format = '{format}'{rate} }}
detector = {{ {detector} }}
publish = {{ states = 'out', changes = 'out', alerts = 'out', classes = 'out' }}
{key}
"
        )
    }
}
