//! A running stream: what its workers share with each other and with the HTTP server.

use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::time::SystemTime;

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::sync::Semaphore;

use super::config::StreamConfig;
use super::feed::Feed;
use super::kafka::{Outlet, Publisher};
use super::local::Journal;
use super::metrics::Counters;
use super::roster::Roster;
use super::task::Control;
use regimed_data::{Key, Time};
use regimed_engine::{Engine, Series};

pub struct Stream {
    pub config: StreamConfig,
    pub counters: Counters,
    /// Present unless the source is Kafka.
    pub journal: Option<Arc<Journal>>,
    pub publisher: Option<Publisher>,
    /// The engine of each unit. Its worker locks it for a few rows at a time.
    pub engines: Roster<RwLock<Engine>>,
    /// The latest changes of each unit.
    pub feeds: Roster<Mutex<Feed>>,
    /// How far each log has been read.
    pub progress: Roster<Progress>,
    /// The units take turns at their routine checkpoints, which would otherwise all come at once.
    pub checkpoint_turn: Semaphore,
}

impl Stream {
    /// Shows `visit` each engine on this instance. That engine's rows wait meanwhile, so copy and leave.
    pub fn each_engine(&self, mut visit: impl FnMut(&Engine)) {
        for engine in self.engines.members() {
            // A worker that panicked is about to restore.
            if let Ok(engine) = engine.read() {
                visit(&engine);
            }
        }
    }

    /// What `look` makes of one key, if this instance has it.
    pub fn with_series<T>(&self, key: &Key, look: impl Fn(&Key, &Series, &Engine) -> T) -> Option<T> {
        let mut seen = None;
        self.each_engine(|engine| {
            seen = seen.take().or_else(|| Some(look(key, engine.series(key.as_json())?, engine)))
        });
        seen
    }

    pub fn outlet<'a, T>(&self, control: &'a Control) -> Result<Outlet<'a, T>> {
        self.publisher.as_ref().context("there is no [kafka] table")?.outlet(control)
    }
}

/// Whether a key is shown as idle. The engine knows only its rows' times, which a sender with a wrong clock and several
/// keys can move on, so the real clock must agree.
pub fn is_idle(series: &Series, engine: &Engine) -> bool {
    let is_old = |time: Time| Timestamp::now().duration_since(time.timestamp()) >= engine.plan().limits.idle;
    engine.is_idle(series) && series.summary().time.is_none_or(is_old)
}

/// How far a worker has come in one log.
#[derive(Default)]
pub struct Progress {
    /// The topic and partition, unless the log is a local journal.
    partition: Option<(String, i32)>,
    facts: Mutex<Facts>,
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// The position below which every entry is dealt with and its records are delivered, once it is known.
    pub delivered: Option<u64>,
    /// The end of the partition when it was last asked for.
    pub end: u64,
    /// The latest moment at which the store held all that had been read.
    pub saved: Option<SystemTime>,
}

impl Progress {
    pub fn of_partition(topic: &str, partition: i32) -> Self {
        Self { partition: Some((topic.to_owned(), partition)), facts: Mutex::default() }
    }

    pub fn partition(&self) -> Option<(&str, i32)> {
        self.partition.as_ref().map(|(topic, partition)| (topic.as_str(), *partition))
    }

    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap()
    }
}
