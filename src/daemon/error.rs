use std::io;
use std::net::SocketAddr;

use crate::config::ConfigError;
use crate::local::StateFolderError;

/// Why a daemon cannot start or reload.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DaemonError {
    /// The configuration does not suit this machine.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The state directory cannot be used.
    #[error(transparent)]
    StateFolder(#[from] StateFolderError),
    /// The HTTP server cannot start on this address.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// A reload cannot change the setting of this name.
    #[error("a change of `{0}` needs a restart")]
    NeedsRestart(&'static str),
}
