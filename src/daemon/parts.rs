//! Joins a stream to the implementations of its journal, its source and its sinks.

use std::sync::Arc;

use crate::config::StreamConfig;
use crate::kafka::{Cluster, KafkaStream, StreamProducer};
use crate::local::{self, LocalJournal};
use crate::runtime::{Counters, Journal, Stream, Worker, Workers};
use crate::{sinks, sources};

/// A stream, and the things behind the traits that it holds.
#[derive(Clone)]
pub struct StreamParts {
    pub stream: Arc<Stream>,
    /// Present unless the source is Kafka.
    pub journal: Option<Arc<LocalJournal>>,
    /// Present if the stream uses Kafka.
    producer: Option<Arc<StreamProducer>>,
}

impl StreamParts {
    pub fn new(
        config: &StreamConfig,
        counters: Counters,
        journal: Option<Arc<LocalJournal>>,
        cluster: Option<&Cluster>,
    ) -> Self {
        let producer = cluster.filter(|_| config.uses_kafka()).cloned().map(StreamProducer::new).map(Arc::new);
        let sinks = sinks::of_stream(config, producer.as_ref());
        let writing_end = journal.clone().map(|journal| journal as Arc<dyn Journal>);
        Self { stream: Arc::new(Stream::new(config.clone(), counters, writing_end, sinks)), journal, producer }
    }

    /// Starts the workers that no consumer group hands out: the unit of a local journal, and the source's own.
    pub fn start_local(&self, workers: &Workers) -> impl Iterator<Item = Worker> + use<> {
        let unit = self.journal.as_ref().map(|journal| local::start(&self.stream, journal, workers));
        unit.into_iter().chain(sources::start(&self.stream, workers))
    }

    pub fn on_kafka(&self) -> Option<KafkaStream> {
        Some(KafkaStream { stream: self.stream.clone(), producer: self.producer.clone()? })
    }
}
