//! The state directory.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::journal::LocalJournal;

/// Why the state directory cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StateFolderError {
    /// Another daemon holds its lock.
    #[error("the state directory {} is in use by another regimed; give each its own `state_dir`", .0.display())]
    InUse(PathBuf),
    /// It, or a stream's folder in it, cannot be created.
    #[error("cannot create {}: {}", .0.display(), .1)]
    Create(PathBuf, io::Error),
    /// No file can be made in it.
    #[error("cannot write in {}: {}", .0.display(), .1)]
    Write(PathBuf, io::Error),
    /// Its file system refuses the lock.
    #[error("cannot lock {}: {}", .0.display(), .1)]
    Lock(PathBuf, io::Error),
}

/// A state directory that no other daemon can use while this is held.
pub struct StateFolder {
    path: PathBuf,
    _lock: File,
}

impl StateFolder {
    pub fn lock(path: PathBuf) -> Result<Self, StateFolderError> {
        create_private(&path)?;
        let lock = File::create(path.join("lock")).map_err(|error| StateFolderError::Write(path.clone(), error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(StateFolderError::InUse(path)),
            Err(TryLockError::Error(error)) => Err(StateFolderError::Lock(path, error)),
        }
    }

    pub fn journal(&self, stream: &str) -> Result<LocalJournal, StateFolderError> {
        let folder = self.path.join("streams").join(stream);
        create_private(&folder)?;
        Ok(LocalJournal::new(&folder))
    }
}

fn create_private(folder: &Path) -> Result<(), StateFolderError> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.map_err(|error| StateFolderError::Create(folder.into(), error))
}
