//! What all handlers share.

use std::sync::{Arc, RwLock};

use super::server::MOST_CONNECTIONS;
use super::upload::{Room, SMALL_BODY_BYTES};
use crate::config::Secret;
use crate::metrics::Metrics;
use crate::runtime::{Stream, Throttle, Workers};
use crate::sources::LARGEST_GROWTH;

/// The total size of the bodies that are held at once, and of those that are decoded, after gunzipping.
const BODY_BYTES: usize = 64 << 20;
const DECODING_BYTES: usize = 16 << 20;

/// What the HTTP server sees of the daemon.
#[derive(Default)]
pub struct AppState {
    pub streams: RwLock<Vec<Arc<Stream>>>,
    pub token: RwLock<Option<Secret>>,
    pub workers: Arc<Workers>,
    pub metrics: Metrics,
    pub ingest: IngestLimiter,
}

impl AppState {
    pub fn streams(&self) -> Vec<Arc<Stream>> {
        self.streams.read().unwrap().clone()
    }

    pub fn stream(&self, name: &str) -> Option<Arc<Stream>> {
        self.streams.read().unwrap().iter().find(|stream| stream.config.name == name).cloned()
    }

    /// Why the daemon is not ready.
    pub fn problems(&self) -> Vec<String> {
        self.workers.items().iter().filter_map(|worker| worker.problem()).collect()
    }
}

/// Bounds the memory and the log lines of all requests that push rows.
pub struct IngestLimiter {
    pub bodies: Room,
    pub decoding: Room,
    pub failures: Throttle,
}

impl IngestLimiter {
    /// The most memory that requests take, for a stream with this `limits.message_bytes`.
    pub fn most_bytes(message_bytes: usize) -> usize {
        let bodies = BODY_BYTES.max(message_bytes) + MOST_CONNECTIONS * SMALL_BODY_BYTES;
        bodies + (1 + LARGEST_GROWTH) * DECODING_BYTES.max(message_bytes)
    }
}

impl Default for IngestLimiter {
    fn default() -> Self {
        Self { bodies: Room::new(BODY_BYTES), decoding: Room::new(DECODING_BYTES), failures: Throttle::default() }
    }
}
