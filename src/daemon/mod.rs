//! The daemon: configuration, sources, sinks, checkpoints, metrics and HTTP.
//!
//! Whatever cannot be repeated happens before a log. Behind each log is one *unit* on a thread of its own, which feeds
//! an [`Engine`](regimed_engine::Engine), publishes its records and checkpoints it. The log is a Kafka partition or a
//! local journal. Only the HTTP server is asynchronous.

pub mod config;
mod feed;
mod http;
mod inspect;
mod kafka;
mod local;
mod metrics;
pub mod prometheus;
mod roster;
mod stream;
mod task;
mod throttle;
mod unit;
mod versioned;
mod view;

use std::net::SocketAddr;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

pub use inspect::{Findings, Memory, connect};

use config::{Config, Secret, StreamConfig};
use kafka::{Cluster, Kafka, Publisher};
use local::StateFolder;
use metrics::Metrics;
use regimed_data::counted;
use stream::Stream;
use task::{GRACE, Task, Workers, drop_within};

/// The longest that [`Daemon::stop`] takes, whatever the brokers do.
const STOP_TIMEOUT: Duration = Duration::from_secs(9);

/// What the HTTP server sees of the daemon.
struct Shared {
    streams: RwLock<Vec<Arc<Stream>>>,
    token: RwLock<Option<Secret>>,
    workers: Arc<Workers>,
    metrics: Metrics,
    intake: http::Intake,
}

impl Shared {
    fn streams(&self) -> Vec<Arc<Stream>> {
        self.streams.read().unwrap().clone()
    }

    fn stream(&self, name: &str) -> Option<Arc<Stream>> {
        self.streams.read().unwrap().iter().find(|stream| stream.config.name == name).cloned()
    }

    fn troubles(&self) -> Vec<String> {
        self.workers.members().iter().filter_map(|worker| worker.trouble()).collect()
    }
}

/// A running daemon.
///
/// ```no_run
/// use regimed::daemon::{Daemon, config::Config};
///
/// let daemon = Daemon::start(Config::default())?;
/// println!("POST rows to http://{}/streams/default/observations", daemon.address());
/// daemon.stop();
/// # anyhow::Ok(())
/// ```
pub struct Daemon {
    // In the order in which they must end.
    server: Runtime,
    /// The unit of each stream that has a local journal, and its poller if it has one.
    local_units: Vec<(Arc<Stream>, Task)>,
    kafka: Option<Kafka>,
    shared: Arc<Shared>,
    state_folder: Option<StateFolder>,
    config: Config,
    address: SocketAddr,
}

impl Daemon {
    /// Starts serving at once. Brokers that are away are waited for in the background.
    pub fn start(config: Config) -> Result<Self> {
        let state_folder = lock_state_folder(&config)?;
        let server = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let listener = server.block_on(TcpListener::bind(config.listen));
        let listener = listener.with_context(|| format!("cannot listen on {}", config.listen))?;
        let shared = Arc::new(Shared {
            streams: RwLock::default(),
            token: RwLock::default(),
            workers: Arc::default(),
            metrics: Metrics::new(),
            intake: http::Intake::default(),
        });
        let (address, router) = (listener.local_addr()?, http::router(shared.clone()));
        let mut daemon = Self {
            server,
            local_units: Vec::new(),
            kafka: None,
            shared,
            state_folder,
            config: config.clone(),
            address,
        };
        daemon.reload(config)?;
        daemon.server.spawn(axum::serve(listener, router).into_future());
        Ok(daemon)
    }

    /// Goes on under another configuration, or fails and changes nothing. Streams that are as they were run on
    /// undisturbed; the others checkpoint and restore.
    pub fn reload(&mut self, config: Config) -> Result<()> {
        ensure!(config.listen == self.config.listen, "a change of `listen` needs a restart");
        ensure!(config.state_dir == self.config.state_dir, "a change of `state_dir` needs a restart");
        if self.state_folder.is_none() {
            self.state_folder = lock_state_folder(&config)?;
        }
        let wanted = config.kafka.as_ref().filter(|_| config.streams.iter().any(StreamConfig::uses_kafka));
        let kept = self.kafka.as_ref().map(|kafka| &kafka.cluster).filter(|cluster| Some(&cluster.config) == wanted);
        let cluster = kept.cloned().or_else(|| wanted.cloned().map(Cluster::new));
        let keeps_cluster = kept.is_some();
        let streams = config.streams.iter().map(|stream| self.stream(stream, cluster.as_ref(), keeps_cluster));
        let streams = streams.collect::<Result<Vec<_>>>()?;

        self.shared.token.write().unwrap().clone_from(&config.token);
        self.shared.streams.write().unwrap().clone_from(&streams);
        self.run_local_units(&streams);
        if !keeps_cluster {
            self.kafka.take().inspect(Kafka::stop);
            self.kafka = cluster.map(|cluster| Kafka::new(cluster, &self.shared.workers));
        }
        if let Some(kafka) = &mut self.kafka {
            kafka.follow(&streams);
        }
        self.config = config;
        Ok(())
    }

    /// Delivers what is on its way, checkpoints and leaves the consumer group, as far as the time allows.
    pub fn stop(self) {
        self.local_units.iter().for_each(|(_, task)| task.stop(GRACE));
        self.kafka.iter().for_each(Kafka::stop);
        drop_within(self, STOP_TIMEOUT);
    }

    /// Where the HTTP server listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Why the daemon is not ready, as `/readyz` has it. It is ready when there is nothing to say.
    pub fn troubles(&self) -> Vec<String> {
        self.shared.troubles()
    }

    /// One line on what the daemon is doing, or on what keeps it from that.
    pub fn status(&self) -> String {
        let troubles = self.troubles();
        if !troubles.is_empty() {
            return format!("not ready: {:.400}", troubles.join("; "));
        }
        let (streams, mut keys) = (self.shared.streams(), 0);
        streams.iter().for_each(|stream| stream.each_engine(|engine| keys += engine.keys().len() as u64));
        let (keys, streams) = (counted(keys, "key"), counted(streams.len() as u64, "stream"));
        format!("watching {keys} in {streams}; see http://{}/", self.address)
    }

    /// The longest that any worker has shown no sign of life. Waiting for a broker counts as life.
    pub fn longest_silence(&self) -> Duration {
        self.shared.workers.members().iter().map(|worker| worker.silence()).max().unwrap_or_default()
    }

    /// The running stream if nothing about it changes, and otherwise its successor.
    fn stream(&self, config: &StreamConfig, cluster: Option<&Cluster>, keeps_cluster: bool) -> Result<Arc<Stream>> {
        let running = self.shared.stream(&config.name);
        let is_unchanged =
            |running: &&Arc<Stream>| running.config == *config && (keeps_cluster || !config.uses_kafka());
        if let Some(running) = running.as_ref().filter(is_unchanged) {
            return Ok(running.clone());
        }
        let journal = match (&self.state_folder, running.and_then(|running| running.journal.clone())) {
            _ if config.kafka().is_some() => None,
            (_, Some(journal)) => Some(journal),
            (folder, None) => folder.as_ref().map(|folder| folder.journal(&config.name)).transpose()?.map(Arc::new),
        };
        Ok(Arc::new(Stream {
            config: config.clone(),
            counters: self.shared.metrics.counters(&config.plan),
            journal,
            publisher: cluster.cloned().map(Publisher::new),
            engines: <_>::default(),
            feeds: <_>::default(),
            progress: <_>::default(),
            checkpoint_turn: Semaphore::new(1),
        }))
    }

    fn run_local_units(&mut self, streams: &[Arc<Stream>]) {
        let is_gone = |(running, _): &mut (_, _)| streams.iter().all(|stream| !Arc::ptr_eq(stream, running));
        let ended: Vec<_> = self.local_units.extract_if(.., is_gone).collect();
        ended.iter().for_each(|(_, task)| task.stop(GRACE));
        drop(ended);
        for stream in streams {
            if self.local_units.iter().all(|(running, _)| !Arc::ptr_eq(stream, running)) {
                let tasks = [local::start, prometheus::start].map(|start| start(stream, &self.shared.workers));
                self.local_units.extend(tasks.into_iter().flatten().map(|task| (stream.clone(), task)));
            }
        }
    }
}

/// Streams that read Kafka keep nothing on the disk, so they do not claim the default directory.
fn lock_state_folder(config: &Config) -> Result<Option<StateFolder>> {
    let is_used = config.state_dir.is_some() || config.streams.iter().any(|stream| stream.kafka().is_none());
    is_used.then(|| StateFolder::lock(config.state_folder()?)).transpose()
}
