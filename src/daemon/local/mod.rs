//! Units on the local disk, for sources that cannot be read twice.
//!
//! Each stream has a folder `streams/NAME` in the state directory, with a journal and its checkpoints. They are two
//! files, so that a long checkpoint never holds up an append.

mod database;
mod journal;
mod store;

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

pub use database::CACHE_BYTES;
pub use journal::Journal;

use super::config::Start;
use super::stream::{Progress, Stream};
use super::task::{Task, Workers};
use super::unit::{self, Encoding, Setup};
use journal::JournalReader;
use store::LocalStore;

/// A state directory that no other daemon can use while this is held.
pub struct StateFolder {
    path: PathBuf,
    _lock: File,
}

impl StateFolder {
    pub fn lock(path: PathBuf) -> Result<Self> {
        create_private(&path)?;
        let lock = File::create(path.join("lock")).with_context(|| format!("cannot write in {}", path.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "the state directory {} is in use by another regimed; give each its own `state_dir`",
                    path.display()
                )
            }
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
        }
    }

    pub fn journal(&self, stream: &str) -> Result<Journal> {
        let folder = self.path.join("streams").join(stream);
        create_private(&folder)?;
        Ok(Journal::new(&folder))
    }
}

fn create_private(folder: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.with_context(|| format!("cannot create {}", folder.display()))
}

/// Starts the unit of `stream`, if it has a local journal.
pub fn start(stream: &Arc<Stream>, workers: &Workers) -> Option<Task> {
    let (stream, journal) = (stream.clone(), stream.journal.clone()?);
    let progress = stream.progress.enrol(Progress::default());
    Some(Task::spawn(workers, format!("stream {}", stream.config.name), move |control| {
        let plan = stream.config.plan.clone();
        let setup = Setup {
            stream: &stream,
            plan,
            encoding: Encoding::Rows,
            start: Start::Earliest,
            progress: &progress,
            control,
        };
        let reader = JournalReader::new(&journal, stream.config.limits.journal_bytes);
        unit::run(setup, reader, LocalStore::beside(&journal))
    }))
}
