//! Units on the local disk, for sources that cannot be read twice.
//!
//! Each stream has a folder `streams/NAME` in the state directory, with a journal and its checkpoints. They are two
//! files, so that a long checkpoint never holds up an append.

mod database;
mod folder;
mod journal;
mod store;

use std::sync::Arc;

pub use database::CACHE_BYTES;
pub use folder::{StateFolder, StateFolderError};
pub use journal::LocalJournal;

use crate::config::Start;
use crate::runtime::unit::{self, UnitSetup};
use crate::runtime::{Encoding, LogProgress, Stream, Worker, Workers};
use journal::JournalReader;
use store::LocalStore;

/// Starts the unit of `stream`, which reads `journal`.
pub fn start(stream: &Arc<Stream>, journal: &Arc<LocalJournal>, workers: &Workers) -> Worker {
    let (stream, journal) = (stream.clone(), journal.clone());
    let progress = stream.progress.add(LogProgress::default());
    Worker::spawn(workers, format!("stream {}", stream.config.name), move |control| {
        let plan = stream.config.plan.clone();
        let setup = UnitSetup {
            stream: &stream,
            plan,
            encoding: Encoding::Rows,
            start: Start::Earliest,
            progress: &progress,
            control,
        };
        let reader = JournalReader::new(&journal, stream.config.limits.journal_bytes);
        unit::run(setup, reader, LocalStore::beside(&journal))
    })
}
