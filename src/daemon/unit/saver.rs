//! Decides when a checkpoint is due, and writes it on a second thread so that rows need not wait.

use std::sync::{Mutex, MutexGuard, mpsc};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use tokio::sync::SemaphorePermit;

use super::checkpoint::{Checkpoints, Point, Store};
use super::state::Frozen;

/// Writing a key costs about as much as five rows, so checkpoints take a few percent of the work.
const ROWS_A_KEY_BETWEEN_CHECKPOINTS: u64 = 200;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(15 * 60);

/// What a checkpoint covers.
#[derive(Clone, Copy)]
pub struct Saved {
    pub point: Point,
    pub time: SystemTime,
}

pub struct Saver<'scope, 'env, S> {
    scope: &'scope Scope<'scope, 'env>,
    checkpoints: &'scope Mutex<Checkpoints<S>>,
    writing: Option<Writing<'scope>>,
    /// The point of the checkpoint that was begun last.
    pub point: Point,
    began: Instant,
    pub rows_since: u64,
    /// The position at which the next one came due.
    pub due_at: Option<u64>,
}

struct Writing<'scope> {
    thread: ScopedJoinHandle<'scope, Result<Saved>>,
    /// Lets the thread complete the checkpoint. Dropping it makes the thread give up.
    consent: mpsc::SyncSender<()>,
}

impl<'scope, 'env, S: Store + Send> Saver<'scope, 'env, S> {
    /// `point` is that of the latest checkpoint.
    pub fn new(scope: &'scope Scope<'scope, 'env>, checkpoints: &'scope Mutex<Checkpoints<S>>, point: Point) -> Self {
        Self { scope, checkpoints, writing: None, point, began: Instant::now(), rows_since: 0, due_at: None }
    }

    pub fn is_writing(&self) -> bool {
        self.writing.is_some()
    }

    /// Waits while a checkpoint is being written.
    pub fn checkpoints(&self) -> MutexGuard<'scope, Checkpoints<S>> {
        self.checkpoints.lock().unwrap()
    }

    pub fn is_due(&self, keys: usize) -> bool {
        self.began.elapsed() >= SHORTEST_INTERVAL && self.rows_since >= keys as u64 * ROWS_A_KEY_BETWEEN_CHECKPOINTS
    }

    pub fn is_overdue(&self) -> bool {
        self.began.elapsed() >= LONGEST_INTERVAL
    }

    /// Starts to write the state at `point`, and gives `turn` back once the bulk of it is out.
    pub fn begin(&mut self, point: Point, state: Frozen, turn: Option<SemaphorePermit<'scope>>) {
        let (consent, consented) = mpsc::sync_channel(1);
        let (checkpoints, span, time, began) =
            (self.checkpoints, tracing::Span::current(), SystemTime::now(), Instant::now());
        let thread = self.scope.spawn(move || {
            checkpoints.lock().unwrap().save(point, |out| {
                state.write(out)?;
                drop(turn);
                Ok(consented.recv()?)
            })?;
            tracing::debug!(parent: span, position = point.position, took = ?began.elapsed(), "checkpointed");
            Ok(Saved { point, time })
        });
        *self = Self { writing: Some(Writing { thread, consent }), ..Self::new(self.scope, checkpoints, point) };
    }

    /// A checkpoint counts only once the records of all entries before it have been `delivered`.
    pub fn note_delivery(&self, delivered: u64) {
        if let Some(writing) = self.writing.as_ref().filter(|_| delivered >= self.point.position) {
            let _ = writing.consent.try_send(());
        }
    }

    /// The checkpoint that was being written, if it is complete.
    pub fn poll(&mut self) -> Result<Option<Saved>> {
        if self.writing.as_ref().is_some_and(|writing| writing.thread.is_finished()) { self.wait() } else { Ok(None) }
    }

    /// Waits for the checkpoint that is being written, if any. Its delivery must have been noted.
    pub fn wait(&mut self) -> Result<Option<Saved>> {
        let Some(Writing { thread, consent }) = self.writing.take() else { return Ok(None) };
        drop(consent);
        thread.join().unwrap_or_else(|_| Err(anyhow!("writing a checkpoint panicked"))).map(Some)
    }
}
