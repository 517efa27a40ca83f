//! The destinations of records. Each file has one [`SinkFactory`] and its [`Sink`](crate::runtime::Sink).

mod kafka;

use std::sync::Arc;

use crate::config::StreamConfig;
use crate::kafka::StreamProducer;
use crate::runtime::SinkFactory;
use kafka::KafkaSinkFactory;

/// The destinations that `stream` asks for. It has a `producer` if there is a cluster.
pub fn of_stream(stream: &StreamConfig, producer: Option<&Arc<StreamProducer>>) -> Vec<Box<dyn SinkFactory>> {
    let mut sinks: Vec<Box<dyn SinkFactory>> = Vec::new();
    if let Some(producer) = producer.filter(|_| stream.publish.topics().next().is_some()) {
        sinks.push(Box::new(KafkaSinkFactory { topics: stream.publish.clone(), producer: producer.clone() }));
    }
    sinks
}
