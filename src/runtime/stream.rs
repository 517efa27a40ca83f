//! A running stream: what its workers share with each other and with the HTTP server.

use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::time::SystemTime;

use anyhow::{Context, Result};
use hashbrown::HashMap;
use jiff::Timestamp;
use tokio::sync::Semaphore;

use super::counters::Counters;
use super::log::Journal;
use super::recent::RecentRecords;
use super::sink::SinkFactory;
use super::weak_list::WeakList;
use crate::config::StreamConfig;
use regimed_data::{Key, Time};
use regimed_engine::{Engine, Series};

pub struct Stream {
    pub config: StreamConfig,
    pub counters: Counters,
    /// Present unless the source is Kafka.
    journal: Option<Arc<dyn Journal>>,
    pub sinks: Vec<Box<dyn SinkFactory>>,
    /// The engine of each unit. Its worker locks it for a few rows at a time.
    pub engines: WeakList<RwLock<Engine>>,
    /// The latest changes and alerts of each unit.
    pub recent: WeakList<Mutex<RecentRecords>>,
    /// How far each log has been read.
    pub progress: WeakList<LogProgress>,
    /// The units take turns at their routine checkpoints, which would otherwise all come at once.
    pub checkpoint_turn: Semaphore,
}

impl Stream {
    pub fn new(
        config: StreamConfig,
        counters: Counters,
        journal: Option<Arc<dyn Journal>>,
        sinks: Vec<Box<dyn SinkFactory>>,
    ) -> Self {
        let (engines, recent, progress) = Default::default();
        Self { config, counters, journal, sinks, engines, recent, progress, checkpoint_turn: Semaphore::new(1) }
    }

    /// Adds entries to the stream's journal, within its limit, and with them a polling source's `cursor`.
    pub fn append(&self, entries: Vec<Vec<u8>>, cursor: Option<i64>) -> Result<()> {
        self.journal()?.append(entries, cursor, self.config.limits.journal_bytes)
    }

    pub fn journal(&self) -> Result<&dyn Journal> {
        self.journal.as_deref().context("the stream has no journal")
    }

    /// How many entries of the stream's logs have records that are not yet delivered.
    pub fn lag(&self) -> u64 {
        let lags = self.progress.items().into_iter().filter_map(|progress| {
            let positions = *progress.positions();
            let end = self.journal.as_ref().map_or(positions.end, |journal| journal.end());
            end.checked_sub(positions.delivered.or(positions.committed)?)
        });
        lags.sum()
    }

    /// Shows `visit` each engine on this instance. That engine's rows wait meanwhile, so copy and leave.
    pub fn each_engine(&self, mut visit: impl FnMut(&Engine)) {
        for engine in self.engines.items() {
            // A worker that panicked is about to restore.
            if let Ok(engine) = engine.read() {
                visit(&engine);
            }
        }
    }

    /// Shows `visit` each key on this instance once, as [`Stream::each_engine`] does the engines.
    ///
    /// A key whose messages have moved to another partition is in two engines. The copy with the later row is shown.
    pub fn each_series(&self, mut visit: impl FnMut(&Key, &Series, &Engine)) {
        let engines = self.engines.items();
        let readable = || engines.iter().enumerate().filter_map(|(place, engine)| Some((place, engine.read().ok()?)));
        let (mut latest, mut has_copies) = (HashMap::new(), false);
        for (place, engine) in readable().take_while(|_| engines.len() > 1) {
            for (key, series) in engine.keys() {
                let copy = (series.summary().time, place);
                let known = latest.entry(key.clone()).or_insert(copy);
                (has_copies, *known) = (has_copies || *known != copy, copy.max(*known));
            }
        }
        for (place, engine) in readable() {
            let is_live = |key: &Key| !has_copies || latest.get(key).is_none_or(|&(_, live)| live == place);
            engine.keys().filter(|(key, _)| is_live(key)).for_each(|(key, series)| visit(key, series, &engine));
        }
    }

    /// What `look` makes of one key, if this instance has it.
    pub fn with_series<T>(&self, key: &Key, look: impl Fn(&Key, &Series, &Engine) -> T) -> Option<T> {
        let mut copies = Vec::new();
        self.each_engine(|engine| {
            copies
                .extend(engine.series(key.as_json()).map(|series| (series.summary().time, look(key, series, engine))));
        });
        copies.into_iter().max_by_key(|(time, _)| *time).map(|(_, seen)| seen)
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
pub struct LogProgress {
    /// The topic and partition, unless the log is a local journal.
    partition: Option<(String, i32)>,
    positions: Mutex<Positions>,
}

#[derive(Clone, Copy, Default)]
pub struct Positions {
    /// The position below which every entry is dealt with and its records are delivered, once it is known.
    pub delivered: Option<u64>,
    /// Stands in for that until then.
    pub committed: Option<u64>,
    /// The end of the partition when it was last asked for.
    pub end: u64,
    /// The latest moment at which the store held all that had been read.
    pub saved: Option<SystemTime>,
}

impl LogProgress {
    pub fn of_partition(topic: &str, partition: i32) -> Self {
        Self { partition: Some((topic.to_owned(), partition)), positions: Mutex::default() }
    }

    pub fn partition(&self) -> Option<(&str, i32)> {
        self.partition.as_ref().map(|(topic, partition)| (topic.as_str(), *partition))
    }

    pub fn positions(&self) -> MutexGuard<'_, Positions> {
        self.positions.lock().unwrap()
    }
}
