//! The daemon's configuration, in the TOML of `regimed run --config`.

use std::fs;
use std::path::Path;

pub use crate::config::{Config, ConfigError, StreamConfig};

use crate::kafka::Cluster;

// These are here because they ask librdkafka about `kafka.client`, and `kafka` is above `config`.
impl Config {
    /// Reads and checks a file.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let unreadable = |error| ConfigError::Read(path.into(), error);
        let folder = std::path::absolute(path).map_err(unreadable)?.parent().map(Path::to_owned).unwrap_or_default();
        let text = fs::read_to_string(path).map_err(unreadable)?;
        Self::parse(&text, &folder).map_err(|error| ConfigError::InFile(path.into(), Box::new(error)))
    }

    /// Reads and checks TOML whose relative paths start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, ConfigError> {
        let config = Self::from_toml(text, folder)?;
        if let Some(kafka) = &config.kafka {
            Cluster::new(kafka.clone()).validate().map_err(ConfigError::invalid)?;
        }
        Ok(config)
    }
}
