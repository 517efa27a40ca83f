use std::collections::BTreeMap;

use serde::Serialize;

use super::{Status, as_text};
use crate::daemon::config::Source;
use crate::daemon::stream::Stream;
use crate::daemon::{Shared, metrics};
use regimed_data::Time;

/// The health of one stream on this instance.
#[derive(Serialize)]
pub struct StreamView {
    pub name: String,
    pub source: &'static str,
    pub troubles: Vec<String>,
    pub keys: u64,
    pub unusual_keys: u64,
    pub observations: u64,
    pub dropped: BTreeMap<&'static str, u64>,
    pub lag: u64,
    #[serde(serialize_with = "as_text")]
    pub last_observation: Option<Time>,
}

impl StreamView {
    pub fn of_all(shared: &Shared) -> Vec<Self> {
        let troubles = shared.troubles();
        shared.streams().iter().map(|stream| Self::of(stream, &troubles)).collect()
    }

    fn of(stream: &Stream, troubles: &[String]) -> Self {
        let (mut keys, mut unusual_keys, mut last_observation) = (0, 0, None);
        stream.each_engine(|engine| {
            for (_, series) in engine.keys() {
                keys += 1;
                unusual_keys += u64::from(Status::of(series, engine).is_unusual());
                last_observation = last_observation.max(series.summary().time);
            }
        });
        Self {
            name: stream.config.name.clone(),
            source: match stream.config.source {
                Source::Kafka(_) => "kafka",
                Source::Http(_) => "http",
                Source::Prometheus(_) => "prometheus",
            },
            troubles: troubles.iter().filter(|trouble| concerns(trouble, stream)).cloned().collect(),
            keys,
            unusual_keys,
            observations: stream.counters.observations.get(),
            dropped: stream.counters.drops().collect(),
            lag: metrics::lag(stream),
            last_observation,
        }
    }
}

/// A trouble starts with its worker's name. The workers that belong to no one stream look after Kafka.
fn concerns(trouble: &str, stream: &Stream) -> bool {
    match trouble.strip_prefix("stream ").or(trouble.strip_prefix("poller ")) {
        Some(rest) => rest.split([':', ',']).next() == Some(&stream.config.name),
        None => stream.config.uses_kafka(),
    }
}
