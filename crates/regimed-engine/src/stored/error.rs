use std::io;

/// Why stored state cannot be restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// It was written by a later release.
    #[error("the snapshot has format {0}, which only a later release knows")]
    UnknownFormat(u32),
    /// A later release has changed this section.
    #[error("the snapshot's section `{tag}` has version {version}, which only a later release knows")]
    UnknownVersion {
        /// The section.
        tag: &'static str,
        /// Its stored version.
        version: u32,
    },
    /// It is cut short or could not be read.
    #[error("the snapshot cannot be read: {0}")]
    Read(#[from] io::Error),
    /// Its bytes make no sense.
    #[error("the snapshot is damaged: {0}")]
    Damaged(String),
}

impl SnapshotError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}
