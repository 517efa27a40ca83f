//! The configuration file.

mod document;
mod error;
mod prometheus;
mod route;
mod secret;
mod source;
mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

pub use self::prometheus::PrometheusSource;
pub use error::ConfigError;
pub use secret::Secret;
pub use source::{KafkaSource, Source, Start};
pub use stream::{Publish, StreamConfig};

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
    pub(crate) token: Option<Secret>,
    /// Where journals and their checkpoints are kept.
    pub state_dir: Option<PathBuf>,
    /// The cluster that streams read from and publish to.
    pub(crate) kafka: Option<KafkaConfig>,
    /// The streams to watch.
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
        Self::from_toml(text, Path::new("")).expect("the default configuration is valid")
    }
}

impl Config {
    /// Reads TOML whose relative paths start at `folder`, and checks all but what only librdkafka can judge.
    pub(crate) fn from_toml(text: &str, folder: &Path) -> Result<Self, ConfigError> {
        let config: Self = document::parse(text, folder)?;
        config.ensure_guarded(config.listen)?;
        config.validate().map_err(ConfigError::invalid)?;
        Ok(config)
    }

    /// The folder for local state: `state_dir`, or else systemd's, or else the user's.
    pub fn state_folder(&self) -> Result<PathBuf, ConfigError> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users = || variable("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(".local/state")));
        (self.state_dir.clone())
            .or_else(|| variable("STATE_DIRECTORY"))
            .or_else(|| Some(users()?.join("regimed")))
            .ok_or(ConfigError::NoHome)
    }

    /// Fails if the daemon could not serve on `address` with this token.
    pub fn ensure_guarded(&self, address: SocketAddr) -> Result<(), ConfigError> {
        match self.token.as_ref().map(Secret::expose) {
            None if !address.ip().is_loopback() => Err(ConfigError::Unguarded(address)),
            Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(ConfigError::invalid("`token` must be one or more ASCII characters, with no spaces"))
            }
            _ => Ok(()),
        }
    }

    fn validate(&self) -> Result<()> {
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
        }
        Ok(())
    }
}
