use std::net::SocketAddr;
use std::path::PathBuf;
use std::{fmt, io};

/// Why a configuration cannot be used. No message quotes a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The file cannot be read.
    #[error("{}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The text of this file has this fault.
    #[error("{}: {}", .0.display(), .1)]
    InFile(PathBuf, Box<Self>),
    /// The syntax or a setting is wrong, or a model or secret that it names cannot be read.
    #[error("{}{reason}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
    Invalid {
        /// Where, counting from 1, if one line is to blame.
        line: Option<usize>,
        /// What is wrong, for the file's author.
        reason: String,
    },
    /// The daemon would serve other machines without a token.
    #[error("other machines can reach {0}, so `token` must be set")]
    Unguarded(SocketAddr),
    /// Local state has nowhere to go.
    #[error("there is no home directory, so `state_dir` must be set")]
    NoHome,
}

impl ConfigError {
    pub(crate) fn invalid(reason: impl fmt::Display) -> Self {
        Self::Invalid { line: None, reason: format!("{reason:#}") }
    }
}
