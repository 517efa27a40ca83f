//! Decides when a checkpoint is due, and writes it on a second thread so that rows need not wait.

use std::sync::{Mutex, MutexGuard, mpsc};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::checkpoint::{Checkpoints, LogPoint};
use super::state::UnitState;
use crate::runtime::store::Store;

/// A checkpoint costs more with every key, so its share of the work is bounded by waiting for rows in proportion.
const ROWS_A_KEY_BETWEEN_CHECKPOINTS: u64 = 200;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(15 * 60);

/// What a checkpoint covers.
#[derive(Clone, Copy)]
pub struct Saved {
    pub point: LogPoint,
    pub time: SystemTime,
}

pub struct Checkpointer<'scope, 'env, S> {
    scope: &'scope Scope<'scope, 'env>,
    checkpoints: &'scope Mutex<Checkpoints<S>>,
    /// Shared by the units of a stream.
    turns: &'scope Semaphore,
    writing: Option<Writing<'scope>>,
    /// The point of the checkpoint that was begun last.
    point: LogPoint,
    began: Instant,
    rows_since: u64,
    /// The position at which the next one came due.
    due_at: Option<u64>,
}

struct Writing<'scope> {
    thread: ScopedJoinHandle<'scope, Result<Saved>>,
    /// Lets the thread complete the checkpoint. Dropping it makes the thread give up.
    consent: mpsc::SyncSender<()>,
}

impl<'scope, 'env, S: Store + Send> Checkpointer<'scope, 'env, S> {
    /// `point` is that of the latest checkpoint.
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        checkpoints: &'scope Mutex<Checkpoints<S>>,
        turns: &'scope Semaphore,
        point: LogPoint,
    ) -> Self {
        Self { scope, checkpoints, turns, writing: None, point, began: Instant::now(), rows_since: 0, due_at: None }
    }

    pub fn is_writing(&self) -> bool {
        self.writing.is_some()
    }

    /// Waits while a checkpoint is being written.
    pub fn checkpoints(&self) -> MutexGuard<'scope, Checkpoints<S>> {
        self.checkpoints.lock().unwrap()
    }

    /// Whether the checkpoint that was begun last is the one at `point`.
    pub fn covers(&self, point: LogPoint) -> bool {
        self.point == point
    }

    pub fn count_rows(&mut self, rows: u64) {
        self.rows_since += rows;
    }

    /// Starts to write the state at `point` if the time has come, or if the log `is_crowded`.
    pub fn begin_if_due(&mut self, point: LogPoint, state: &UnitState, delivered: u64, is_crowded: bool) {
        let (age, keys) = (self.began.elapsed(), state.shared.engine.read().unwrap().keys().len() as u64);
        let is_urgent = is_crowded || age >= LONGEST_INTERVAL;
        let is_routine = age >= SHORTEST_INTERVAL && self.rows_since >= keys * ROWS_A_KEY_BETWEEN_CHECKPOINTS;
        // While records do not get through, a checkpoint could not be completed.
        if (is_urgent || is_routine) && delivered >= *self.due_at.get_or_insert(point.position) {
            let turn = self.turns.try_acquire().ok();
            if turn.is_some() || is_urgent {
                self.spawn(point, state, turn);
            }
        }
    }

    /// Starts to write the state at `point`, whatever the schedule says.
    pub fn begin(&mut self, point: LogPoint, state: &UnitState) {
        self.spawn(point, state, None);
    }

    /// Gives `turn` back once the bulk of the state is out.
    fn spawn(&mut self, point: LogPoint, state: &UnitState, turn: Option<SemaphorePermit<'scope>>) {
        let snapshot = state.snapshot();
        let (consent, consented) = mpsc::sync_channel(1);
        let (checkpoints, span, time, began) =
            (self.checkpoints, tracing::Span::current(), SystemTime::now(), Instant::now());
        let thread = self.scope.spawn(move || {
            checkpoints.lock().unwrap().save(point, |out| {
                snapshot.write(out)?;
                drop(turn);
                Ok(consented.recv()?)
            })?;
            tracing::debug!(parent: span, position = point.position, took = ?began.elapsed(), "checkpointed");
            Ok(Saved { point, time })
        });
        *self = Self {
            writing: Some(Writing { thread, consent }),
            ..Self::new(self.scope, checkpoints, self.turns, point)
        };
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
