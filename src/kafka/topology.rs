//! A stream as the Kafka workers see it.

use std::sync::{Arc, Mutex};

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
    /// How many partitions the source had when the stream first ran, once a worker has looked that up.
    pub first_partitions: Arc<Mutex<Option<i32>>>,
}

impl StreamTopology {
    pub fn new(KafkaStream { stream, producer }: &KafkaStream, topics: StreamTopics) -> Self {
        Self { stream: stream.clone(), producer: producer.clone(), topics, first_partitions: Arc::default() }
    }
}

/// Workers start over when their topology changes. A new changelog is no such change: they fill it as they run.
impl PartialEq for StreamTopology {
    fn eq(&self, other: &Self) -> bool {
        let (own, others) = (&self.topics, &other.topics);
        Arc::ptr_eq(&self.stream, &other.stream) && own.source == others.source && own.journal == others.journal
    }
}
