//! The configuration file.

mod document;
mod prometheus;
mod route;
mod secret;
mod source;
mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

pub use self::prometheus::PrometheusSource;
pub use route::Route;
pub use secret::Secret;
pub use source::{HttpSource, KafkaSource, Source, Start};
pub use stream::{Publish, StreamConfig, StreamLimits};

use super::kafka::Cluster;

/// Where the daemon listens unless it is told otherwise.
pub const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 9753);

/// A checked configuration, with its secrets and models read.
///
/// ```
/// use regimed::daemon::config::Config;
///
/// let text = "[[stream]]\nname = 'push'\nsource = { kind = 'http' }\nkey = ['host']";
/// let config = Config::parse(text, "/etc/regimed".as_ref())?;
/// assert_eq!(config.streams[0].plan.layout.key, ["host"]);
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The address of the HTTP server.
    #[serde(default = "default_listen")]
    pub listen: SocketAddr,
    /// What every request but the health checks must carry.
    pub token: Option<Secret>,
    /// Where journals and their checkpoints are kept.
    pub state_dir: Option<PathBuf>,
    /// The cluster that streams read from and publish to.
    pub kafka: Option<KafkaConfig>,
    /// The feeds to watch.
    #[serde(default, rename = "stream")]
    pub streams: Vec<StreamConfig>,
}

/// The `[kafka]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KafkaConfig {
    /// Comma-separated `host:port` pairs.
    pub brokers: String,
    /// The consumer group, whose name also starts those of the daemon's own topics.
    #[serde(default = "default_group")]
    pub group: String,
    /// Any librdkafka settings.
    #[serde(default)]
    pub client: BTreeMap<String, Secret>,
}

fn default_listen() -> SocketAddr {
    DEFAULT_LISTEN
}

fn default_group() -> String {
    "regimed".into()
}

/// One HTTP stream named `default`.
impl Default for Config {
    fn default() -> Self {
        let text = "[[stream]]\nname = 'default'\nsource = { kind = 'http' }";
        Self::parse(text, Path::new("")).expect("the default configuration is valid")
    }
}

impl Config {
    /// Reads and checks a file.
    pub fn load(path: &Path) -> Result<Self> {
        let load = || {
            let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
            Self::parse(&fs::read_to_string(path)?, &folder)
        };
        load().with_context(|| path.display().to_string())
    }

    /// Reads and checks TOML whose relative paths start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let config: Self = document::parse(text, folder)?;
        config.validate()?;
        Ok(config)
    }

    /// The folder for local state: `state_dir`, or else systemd's, or else the user's.
    pub fn state_folder(&self) -> Result<PathBuf> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users = || variable("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(".local/state")));
        (self.state_dir.clone())
            .or_else(|| variable("STATE_DIRECTORY"))
            .or_else(|| Some(users()?.join("regimed")))
            .context("there is no home directory, so `state_dir` must be set")
    }

    /// Fails if the daemon could not serve on `address` with this token.
    pub fn ensure_guarded(&self, address: SocketAddr) -> Result<()> {
        match &self.token {
            None => ensure!(address.ip().is_loopback(), "other machines can reach {address}, so `token` must be set"),
            Some(token) => ensure!(
                !token.expose().is_empty() && token.expose().bytes().all(|byte| byte.is_ascii_graphic()),
                "`token` must be one or more ASCII characters, with no spaces"
            ),
        }
        Ok(())
    }

    fn validate(&self) -> Result<()> {
        self.ensure_guarded(self.listen)?;
        ensure!(!self.streams.is_empty(), "there is no [[stream]]");
        let mut names = BTreeSet::new();
        for stream in &self.streams {
            ensure!(names.insert(&stream.name), "two streams are named {}", stream.name);
            if stream.uses_kafka() && self.kafka.is_none() {
                bail!("stream {} uses Kafka, so there must be a [kafka] table with `brokers`", stream.name);
            }
        }
        if let Some(kafka) = &self.kafka {
            ensure!(!kafka.brokers.trim().is_empty(), "`kafka.brokers` is empty");
            stream::ensure_name("`kafka.group`", &kafka.group, 100)?;
            Cluster::new(kafka.clone()).validate()?;
        }
        Ok(())
    }
}
