//! What all handlers share.

use std::sync::{Arc, RwLock};

use tokio::sync::Semaphore;

use crate::config::Secret;
use crate::metrics::Metrics;
use crate::runtime::{Stream, Throttle, Workers};

/// The total size of the bodies that are worked on at once. Further requests wait.
pub const BODY_BYTES_IN_HAND: usize = 64 << 20;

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
    pub room: Arc<Semaphore>,
    pub failures: Throttle,
}

impl Default for IngestLimiter {
    fn default() -> Self {
        Self { room: Arc::new(Semaphore::new(BODY_BYTES_IN_HAND)), failures: Throttle::default() }
    }
}
