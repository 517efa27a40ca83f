//! The daemon, to run inside another program: a [`Daemon`] and its [`config`].

pub mod config;
mod error;
pub(crate) mod inspect;
mod parts;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;

pub use crate::local::StateFolderError;
pub use error::DaemonError;

use crate::config::{Config, StreamConfig};
use crate::kafka::{Cluster, Kafka};
use crate::local::StateFolder;
use crate::runtime::{GRACE, Stream, Worker, drop_within};
use crate::web::{self, AppState};
use parts::StreamParts;
use regimed_data::counted;

/// The longest that [`Daemon::stop`] takes, whatever the brokers do.
const STOP_TIMEOUT: Duration = Duration::from_secs(9);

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
    /// The unit of each stream that has a local journal, and its source's worker if it has one.
    local_workers: Vec<(Arc<Stream>, Worker)>,
    kafka: Option<Kafka>,
    streams: Vec<StreamParts>,
    shared: Arc<AppState>,
    state_folder: Option<StateFolder>,
    config: Config,
    address: SocketAddr,
}

impl Daemon {
    /// Starts serving at once. Brokers that are away are waited for in the background.
    pub fn start(config: Config) -> Result<Self, DaemonError> {
        let state_folder = lock_state_folder(&config)?;
        let cannot_listen = |error| DaemonError::Listen(config.listen, error);
        let server = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let server = server.map_err(cannot_listen)?;
        let listener = server.block_on(TcpListener::bind(config.listen)).map_err(cannot_listen)?;
        let shared = Arc::<AppState>::default();
        let (address, router) = (listener.local_addr().map_err(cannot_listen)?, web::router(shared.clone()));
        let mut daemon = Self {
            server,
            local_workers: Vec::new(),
            kafka: None,
            streams: Vec::new(),
            shared,
            state_folder,
            config: config.clone(),
            address,
        };
        daemon.reload(config)?;
        daemon.server.spawn(web::serve(listener, router));
        Ok(daemon)
    }

    /// Goes on under another configuration, or fails and changes nothing. Streams that are as they were run on
    /// undisturbed; the others checkpoint and restore.
    pub fn reload(&mut self, config: Config) -> Result<(), DaemonError> {
        if config.listen != self.config.listen {
            return Err(DaemonError::NeedsRestart("listen"));
        }
        if config.state_dir != self.config.state_dir {
            return Err(DaemonError::NeedsRestart("state_dir"));
        }
        if self.state_folder.is_none() {
            self.state_folder = lock_state_folder(&config)?;
        }
        let wanted = config.kafka.as_ref().filter(|_| config.streams.iter().any(StreamConfig::uses_kafka));
        let kept = self.kafka.as_ref().map(|kafka| &kafka.cluster).filter(|cluster| Some(&cluster.config) == wanted);
        let cluster = kept.cloned().or_else(|| wanted.cloned().map(Cluster::new));
        let keeps_cluster = kept.is_some();
        let streams = config.streams.iter().map(|stream| self.parts(stream, cluster.as_ref(), keeps_cluster));
        self.streams = streams.collect::<Result<_, _>>()?;

        self.shared.token.write().unwrap().clone_from(&config.token);
        *self.shared.streams.write().unwrap() = self.streams.iter().map(|parts| parts.stream.clone()).collect();
        self.run_local_workers();
        if !keeps_cluster {
            self.kafka.take().inspect(Kafka::stop);
            self.kafka = cluster.map(|cluster| Kafka::new(cluster, &self.shared.workers));
        }
        if let Some(kafka) = &mut self.kafka {
            kafka.follow(self.streams.iter().filter_map(StreamParts::on_kafka).collect());
        }
        self.config = config;
        Ok(())
    }

    /// Delivers what is on its way, checkpoints and leaves the consumer group, as far as the time allows.
    pub fn stop(self) {
        self.local_workers.iter().for_each(|(_, worker)| worker.stop(GRACE));
        self.kafka.iter().for_each(Kafka::stop);
        drop_within(self, STOP_TIMEOUT);
    }

    /// Where the HTTP server listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Why the daemon is not ready, as `/readyz` has it. It is ready when there is nothing to say.
    pub fn problems(&self) -> Vec<String> {
        self.shared.problems()
    }

    /// One line on what the daemon is doing, or on what keeps it from that.
    pub fn status(&self) -> String {
        let problems = self.problems();
        if !problems.is_empty() {
            return format!("not ready: {:.400}", problems.join("; "));
        }
        let (streams, mut keys) = (self.shared.streams(), 0);
        streams.iter().for_each(|stream| stream.each_engine(|engine| keys += engine.keys().len() as u64));
        let (keys, streams) = (counted(keys, "key"), counted(streams.len() as u64, "stream"));
        format!("watching {keys} in {streams}; see http://{}/", self.address)
    }

    /// The longest that any worker has shown no sign of life. Waiting for a broker counts as life.
    pub(crate) fn oldest_heartbeat(&self) -> Duration {
        self.shared.workers.items().iter().map(|worker| worker.heartbeat_age()).max().unwrap_or_default()
    }

    /// The running stream if nothing about it changes, and otherwise its successor, which keeps its journal.
    fn parts(
        &self,
        config: &StreamConfig,
        cluster: Option<&Cluster>,
        keeps_cluster: bool,
    ) -> Result<StreamParts, DaemonError> {
        let running = self.streams.iter().find(|parts| parts.stream.config.name == config.name);
        let is_unchanged =
            |running: &&StreamParts| running.stream.config == *config && (keeps_cluster || !config.uses_kafka());
        if let Some(running) = running.filter(is_unchanged) {
            return Ok(running.clone());
        }
        let journal = match (&self.state_folder, running.and_then(|running| running.journal.clone())) {
            _ if config.kafka().is_some() => None,
            (_, Some(journal)) => Some(journal),
            (folder, None) => folder.as_ref().map(|folder| folder.journal(&config.name)).transpose()?.map(Arc::new),
        };
        Ok(StreamParts::new(config, self.shared.metrics.counters(&config.plan), journal, cluster))
    }

    fn run_local_workers(&mut self) {
        let is_gone = |(running, _): &mut (_, _)| self.streams.iter().all(|parts| !Arc::ptr_eq(&parts.stream, running));
        let ended: Vec<_> = self.local_workers.extract_if(.., is_gone).collect();
        ended.iter().for_each(|(_, worker)| worker.stop(GRACE));
        drop(ended);
        for parts in &self.streams {
            if self.local_workers.iter().all(|(running, _)| !Arc::ptr_eq(&parts.stream, running)) {
                let started = parts.start_local(&self.shared.workers);
                self.local_workers.extend(started.map(|worker| (parts.stream.clone(), worker)));
            }
        }
    }
}

/// Streams that read Kafka keep nothing on the disk, so they do not claim the default directory.
fn lock_state_folder(config: &Config) -> Result<Option<StateFolder>, DaemonError> {
    let is_used = config.state_dir.is_some() || config.streams.iter().any(|stream| stream.kafka().is_none());
    is_used.then(|| Ok(StateFolder::lock(config.state_folder()?)?)).transpose()
}
