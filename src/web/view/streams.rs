use std::collections::BTreeMap;

use serde::Serialize;

use super::{Status, as_text};
use crate::config::Source;
use crate::runtime::Stream;
use crate::web::state::AppState;
use regimed_data::Time;

/// The health of one stream on this instance.
#[derive(Serialize)]
pub struct StreamView {
    pub name: String,
    pub source: &'static str,
    #[serde(rename = "troubles")]
    pub problems: Vec<String>,
    pub keys: u64,
    pub alerting_keys: u64,
    pub unusual_keys: u64,
    pub observations: u64,
    pub dropped: BTreeMap<&'static str, u64>,
    pub lag: u64,
    #[serde(serialize_with = "as_text")]
    pub last_observation: Option<Time>,
}

impl StreamView {
    pub fn of_all(state: &AppState) -> Vec<Self> {
        let problems = state.problems();
        state.streams().iter().map(|stream| Self::of(stream, &problems)).collect()
    }

    fn of(stream: &Stream, problems: &[String]) -> Self {
        let (mut keys, mut alerting_keys, mut unusual_keys, mut last_observation) = (0, 0, 0, None);
        stream.each_series(|_, series, engine| {
            let status = Status::of(series, engine);
            keys += 1;
            alerting_keys += u64::from(status == Status::Alerting);
            unusual_keys += u64::from(status.is_unusual());
            last_observation = last_observation.max(series.summary().time);
        });
        Self {
            name: stream.config.name.clone(),
            source: match stream.config.source {
                Source::Kafka(_) => "kafka",
                Source::Http(_) => "http",
                Source::Prometheus(_) => "prometheus",
            },
            problems: problems.iter().filter(|problem| concerns(problem, stream)).cloned().collect(),
            keys,
            alerting_keys,
            unusual_keys,
            observations: stream.counters.observations.get(),
            dropped: stream.counters.drops().collect(),
            lag: stream.lag(),
            last_observation,
        }
    }
}

/// A problem starts with its worker's name. The workers that belong to no one stream look after Kafka.
fn concerns(problem: &str, stream: &Stream) -> bool {
    match problem.strip_prefix("stream ").or(problem.strip_prefix("poller ")) {
        Some(rest) => rest.split([':', ',']).next() == Some(&stream.config.name),
        None => stream.config.uses_kafka(),
    }
}
