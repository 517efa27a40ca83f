//! Sources that cannot be read twice, and so write their rows to the stream's [`Journal`](crate::runtime::Journal).
//!
//! One that is sent messages gives each to [`ingest`]. One that polls or subscribes has a worker, from [`start`].

mod ingest;
pub mod prometheus;

use std::sync::Arc;

pub use ingest::{IngestError, LARGEST_GROWTH, Receipt, ingest};

use crate::config::Source;
use crate::runtime::{Stream, Worker, Workers};

/// Starts the worker of the source of `stream`, if it has one of its own.
pub fn start(stream: &Arc<Stream>, workers: &Workers) -> Option<Worker> {
    match &stream.config.source {
        Source::Prometheus(source) => Some(prometheus::start(source, stream, workers)),
        Source::Http(_) | Source::Kafka(_) => None,
    }
}
