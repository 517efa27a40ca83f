//! A stream as the Kafka workers see it.

use std::sync::Arc;

use super::producer::StreamProducer;
use super::topics::StreamTopics;
use crate::runtime::Stream;

/// A stream that reads from Kafka or publishes to it.
#[derive(Clone)]
pub struct KafkaStream {
    pub stream: Arc<Stream>,
    pub producer: Arc<StreamProducer>,
}

/// A stream that reads from Kafka, with its topics as the broker has them.
#[derive(Clone)]
pub struct StreamTopology {
    pub stream: Arc<Stream>,
    pub producer: Arc<StreamProducer>,
    pub topics: StreamTopics,
}

impl PartialEq for StreamTopology {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stream, &other.stream) && self.topics == other.topics
    }
}
