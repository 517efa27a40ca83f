//! A unit: one log, one store and one engine.
//!
//! Its state is a pure function of a checkpoint and the entries after it, and a checkpoint counts only once every
//! earlier record has been delivered. So after any failure it restores, reads the same entries and says the same.

mod checkpoint;
mod checkpointer;
mod processor;
mod state;

use std::sync::Mutex;
use std::thread::{self, Scope};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

pub use processor::SNAPSHOT_BACKLOG_BYTES;

use super::log::{Log, Read};
use super::reader::{Encoding, EntryReader};
use super::sink::Sink;
use super::store::Store;
use super::stream::{LogProgress, Stream};
use super::worker::{Control, TICK};
use crate::config::Start;
use checkpoint::{Checkpoints, DeliveryMark, LogPoint};
use checkpointer::{Checkpointer, Saved};
use processor::RowProcessor;
use regimed_engine::{Engine, Plan};
use regimed_formats::Refusal;
use state::UnitState;

/// How often the delivered position is saved. A crash repeats about this much output.
pub const MARK_INTERVAL: Duration = Duration::from_secs(1);
/// While rows are waiting, the clock is read once in so many.
const BURST_ROWS: u64 = 128;

/// All that tells one unit from another, but for its log and its store.
pub struct UnitSetup<'a> {
    pub stream: &'a Stream,
    /// The stream's plan, with this unit's share of the keys.
    pub plan: Plan,
    pub encoding: Encoding,
    pub start: Start,
    pub progress: &'a LogProgress,
    pub control: &'a Control,
}

/// Restores a unit and runs it until it is asked to stop.
pub fn run(setup: UnitSetup, log: impl Log, store: impl Store + Send) -> Result<()> {
    let checkpoints = Mutex::new(Checkpoints::open(store)?);
    thread::scope(|scope| {
        let mut unit = Unit::restore(setup, log, scope, &checkpoints)?;
        while !unit.setup.control.stopping() {
            let until = Instant::now() + TICK;
            while Instant::now() < until {
                unit.read_burst()?;
            }
            unit.tick()?;
        }
        unit.stop()
    })
}

/// How far the unit that has used `store` had published, if one has.
pub fn delivered_position(store: impl Store) -> Result<Option<u64>> {
    Ok(Checkpoints::open(store)?.mark()?.map(|mark| mark.delivered.position))
}

struct Unit<'a, 'env, L, S> {
    setup: UnitSetup<'a>,
    log: L,
    reader: EntryReader,
    processor: RowProcessor<'a>,
    checkpointer: Checkpointer<'a, 'env, S>,
    state: UnitState,
    /// The point that `state` has reached.
    point: LogPoint,
    /// Entries before this position have had their records delivered, and replay in silence.
    delivered: u64,
    /// An earlier run that crashed may have published up to here, so its plan stays in force until then.
    unsure_until: u64,
    replan_pending: bool,
    marked: (u64, Instant),
}

impl<'a, 'env, L: Log, S: Store + Send> Unit<'a, 'env, L, S> {
    fn restore(
        setup: UnitSetup<'a>,
        mut log: L,
        scope: &'a Scope<'a, 'env>,
        checkpoints: &'a Mutex<Checkpoints<S>>,
    ) -> Result<Self> {
        let mut stored = checkpoints.lock().unwrap();
        let restored = stored.restore(|input| UnitState::read(setup.stream, &setup.plan, input))?;
        let (mark, end, is_new) = (stored.mark()?, log.end()?, restored.is_none());
        let (point, state) = match restored {
            Some(restored) => restored,
            None => {
                ensure!(mark.is_none(), "the checkpoint in {} is gone", stored.describe());
                let position = if setup.start == Start::Latest { end } else { log.beginning()? };
                (
                    LogPoint { generation: 0, position, log: log.identity() },
                    UnitState::new(setup.stream, Engine::new(setup.plan.clone())),
                )
            }
        };
        drop(stored);
        let stopped = mark.is_some_and(|mark| mark.stopped && point == LogPoint { log: point.log, ..mark.delivered });
        let marked = mark.map(|mark| mark.delivered).filter(|marked| marked.generation == point.generation);
        let delivered = marked.map_or(point.position, |marked| marked.position.max(point.position));
        let (keys, reader, replan_pending) = {
            let engine = state.shared.engine.read().unwrap();
            (engine.keys().len(), EntryReader::new(engine.plan()), *engine.plan() != setup.plan)
        };
        let mut unit = Self {
            processor: RowProcessor::new(setup.stream, setup.control)?,
            checkpointer: Checkpointer::new(scope, checkpoints, &setup.stream.checkpoint_turn, point),
            setup,
            log,
            reader,
            state,
            point,
            delivered,
            unsure_until: if is_new || stopped { 0 } else { end },
            replan_pending,
            marked: (delivered, Instant::now()),
        };
        if is_new {
            unit.save()?;
        } else {
            tracing::info!(keys, position = point.position, to_replay = delivered - point.position, "restored");
        }
        // From here on, records may be out that the mark does not cover.
        unit.mark(false)?;
        unit.checkpointer.checkpoints().sync()?;
        unit.log.resume(point.position, point.log)?;
        unit.setup.progress.positions().saved = Some(SystemTime::now());
        unit.setup.control.report(None);
        Ok(unit)
    }

    /// Waits for an entry, takes those that are ready behind it, and sends their records.
    fn read_burst(&mut self) -> Result<()> {
        let mut rows = 0;
        while rows < BURST_ROWS {
            if self.replan_pending && self.point.position >= self.unsure_until {
                self.replan()?;
            }
            match self.read_entry(if rows == 0 { TICK } else { Duration::ZERO }, &mut rows)? {
                Read::Entry => continue,
                Read::Nothing => {}
                Read::End(end) => (self.unsure_until, self.point.position) = (0, self.point.position.max(end)),
                Read::Moved(position) => self.jump(position)?,
            }
            break;
        }
        self.point.log = self.log.identity();
        self.checkpointer.count_rows(rows);
        self.processor.flush(&self.state.shared)
    }

    /// Hands the next entry's rows to the processor, and adds their number to `rows`.
    #[inline]
    fn read_entry(&mut self, wait: Duration, rows: &mut u64) -> Result<Read> {
        let Self { setup, log, reader, processor, state, point, delivered, .. } = self;
        log.read(wait, |entry| {
            let (position, is_replay, mut count, mut outcome) =
                (entry.position, entry.position < *delivered, 0, Ok(()));
            reader.read(entry, &setup.encoding, &mut state.deduplicator, |row| {
                count += 1;
                match row {
                    Ok(row) if outcome.is_ok() => outcome = processor.push(&state.shared, row, is_replay),
                    Err(Refusal { reason, detail }) if !is_replay => {
                        setup.stream.counters.count_drop(reason, format_args!("offset {position}: {detail}"));
                    }
                    _ => {}
                }
            })?;
            (point.position, *rows) = (position + 1, *rows + count.max(1));
            outcome
        })
    }

    /// Counts, marks and checkpoints, as far as each is due.
    fn tick(&mut self) -> Result<()> {
        self.processor.count(&self.state.shared);
        self.note_delivery()?;
        let saved = self.checkpointer.poll()?;
        self.note_saved(saved)?;
        if self.checkpointer.is_writing() {
            return Ok(());
        }
        self.refill_store()?;
        if self.delivered != self.marked.0 && self.marked.1.elapsed() >= MARK_INTERVAL {
            self.mark(false)?;
        }
        if self.checkpointer.covers(self.point) {
            self.setup.progress.positions().saved = Some(SystemTime::now());
            return Ok(());
        }
        self.checkpointer.begin_if_due(self.point, &self.state, self.delivered, self.log.is_crowded());
        Ok(())
    }

    /// Checkpoints at once if the store has lost what it held.
    fn refill_store(&mut self) -> Result<()> {
        if !self.checkpointer.checkpoints().reopen_if_emptied()? {
            return Ok(());
        }
        self.settle()?;
        self.save()?;
        tracing::warn!("{} was deleted, and has a new checkpoint", self.checkpointer.checkpoints().describe());
        self.mark(false)
    }

    fn stop(mut self) -> Result<()> {
        self.settle()?;
        self.refill_store()?;
        if !self.checkpointer.covers(self.point) {
            self.save()?;
        }
        self.mark(self.point.position >= self.unsure_until)?;
        self.checkpointer.checkpoints().sync()
    }

    fn replan(&mut self) -> Result<()> {
        self.settle()?;
        (self.reader, self.replan_pending) = (EntryReader::new(&self.setup.plan), false);
        if self.state.shared.engine.write().unwrap().replan(self.setup.plan.clone()) {
            tracing::info!("the settings have changed, and the keys carry on under the new ones");
        } else {
            tracing::warn!(
                "`key`, `columns`, `model`, `states` or `window` has changed, so the keys that it touches start afresh"
            );
        }
        self.begin_generation(self.point.position)
    }

    fn jump(&mut self, position: u64) -> Result<()> {
        self.settle()?;
        self.setup.stream.counters.count_jump(self.point.position, position);
        self.begin_generation(position)
    }

    /// Checkpoints a step that no replay would take, before anything that follows from it is published.
    fn begin_generation(&mut self, position: u64) -> Result<()> {
        self.point = LogPoint { generation: self.point.generation + 1, position, log: self.log.identity() };
        self.delivered = position;
        self.save()?;
        self.mark(false)
    }

    /// Waits until all that was read is delivered, and no checkpoint is being written.
    fn settle(&mut self) -> Result<()> {
        self.processor.flush(&self.state.shared)?;
        self.processor.sinks.drain()?;
        self.note_delivery()?;
        let saved = self.checkpointer.wait()?;
        self.note_saved(saved)
    }

    /// Checkpoints a unit that has settled, and waits for that.
    fn save(&mut self) -> Result<()> {
        self.checkpointer.begin(self.point, &self.state);
        self.settle()
    }

    fn note_delivery(&mut self) -> Result<()> {
        self.delivered = self.delivered.max(self.processor.sinks.delivered(self.point.position)?);
        self.setup.progress.positions().delivered = Some(self.delivered);
        self.checkpointer.note_delivery(self.delivered);
        Ok(())
    }

    fn note_saved(&mut self, saved: Option<Saved>) -> Result<()> {
        let Some(Saved { point, time }) = saved else { return Ok(()) };
        self.log.release(point.position)?;
        self.setup.progress.positions().saved = Some(time);
        self.setup.stream.counters.checkpoints.inc();
        Ok(())
    }

    fn mark(&mut self, stopped: bool) -> Result<()> {
        self.marked = (self.delivered, Instant::now());
        self.checkpointer
            .checkpoints()
            .note(DeliveryMark { delivered: LogPoint { position: self.delivered, ..self.point }, stopped })
    }
}
