//! A unit: one log, one store and one engine.
//!
//! Its state is a pure function of a checkpoint and the entries after it, and a checkpoint counts only once every
//! earlier record has been delivered. So after any failure it restores, reads the same entries and says the same.

mod checkpoint;
mod log;
mod merged;
mod observer;
mod reader;
mod saver;
mod sink;
mod state;

use std::sync::Mutex;
use std::thread::{self, Scope};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

pub use checkpoint::Store;
pub use log::{Entry, Log, Read};
pub use merged::{Origin, Provenance, new_merged_entry};
pub use observer::SNAPSHOT_BACKLOG_BYTES;
pub use reader::{Encoding, Reader};

use super::config::Start;
use super::stream::{Progress, Stream};
use super::task::{Control, TICK};
use checkpoint::{Checkpoints, Mark, Point};
use observer::Observer;
use regimed_engine::{Engine, Plan};
use regimed_formats::Refusal;
use saver::{Saved, Saver};
use state::State;

/// How often the delivered position is saved. A crash repeats about this much output.
pub const MARK_INTERVAL: Duration = Duration::from_secs(1);
/// While rows are waiting, the clock is read once in so many.
const BURST_ROWS: u64 = 128;

/// All that tells one unit from another, but for its log and its store.
pub struct Setup<'a> {
    pub stream: &'a Stream,
    /// The stream's plan, with this unit's share of the keys.
    pub plan: Plan,
    pub encoding: Encoding,
    pub start: Start,
    pub progress: &'a Progress,
    pub control: &'a Control,
}

/// Restores a unit and runs it until it is asked to stop.
pub fn run(setup: Setup, log: impl Log, store: impl Store + Send) -> Result<()> {
    let checkpoints = Mutex::new(Checkpoints::open(store)?);
    thread::scope(|scope| {
        let mut unit = Unit::restore(setup, log, scope, &checkpoints)?;
        while !unit.setup.control.stopping() {
            let until = Instant::now() + TICK;
            while Instant::now() < until {
                unit.read_burst()?;
            }
            unit.keep_house()?;
        }
        unit.stop()
    })
}

struct Unit<'a, 'env, L, S> {
    setup: Setup<'a>,
    log: L,
    reader: Reader,
    observer: Observer<'a>,
    saver: Saver<'a, 'env, S>,
    state: State,
    /// The point that `state` has reached.
    point: Point,
    /// Entries before this position have had their records delivered, and replay in silence.
    delivered: u64,
    /// An earlier run that crashed may have published up to here, so its plan stays in force until then.
    unsure_until: u64,
    replan_pending: bool,
    marked: (u64, Instant),
}

impl<'a, 'env, L: Log, S: Store + Send> Unit<'a, 'env, L, S> {
    fn restore(
        setup: Setup<'a>,
        mut log: L,
        scope: &'a Scope<'a, 'env>,
        checkpoints: &'a Mutex<Checkpoints<S>>,
    ) -> Result<Self> {
        let mut stored = checkpoints.lock().unwrap();
        let restored = stored.restore(|input| State::read(setup.stream, &setup.plan, input))?;
        let (mark, end, is_new) = (stored.mark()?, log.end()?, restored.is_none());
        let (point, state) = match restored {
            Some(restored) => restored,
            None => {
                ensure!(mark.is_none(), "the checkpoint in {} is gone", stored.describe());
                let position = if setup.start == Start::Latest { end } else { log.beginning()? };
                (Point { generation: 0, position }, State::new(setup.stream, Engine::new(setup.plan.clone())))
            }
        };
        drop(stored);
        let stopped = mark == Some(Mark { delivered: point, stopped: true });
        let marked = mark.map(|mark| mark.delivered).filter(|marked| marked.generation == point.generation);
        let delivered = marked.map_or(point.position, |marked| marked.position.max(point.position));
        let (keys, reader, replan_pending) = {
            let engine = state.engine.read().unwrap();
            (engine.keys().len(), Reader::new(engine.plan()), *engine.plan() != setup.plan)
        };
        let mut unit = Self {
            observer: Observer::new(&state, setup.stream, setup.control)?,
            saver: Saver::new(scope, checkpoints, point),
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
        unit.saver.checkpoints().sync()?;
        unit.log.seek(point.position)?;
        unit.setup.progress.facts().saved = Some(SystemTime::now());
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
                Read::End => self.unsure_until = 0,
                Read::Moved(position) => self.jump(position)?,
            }
            break;
        }
        self.saver.rows_since += rows;
        self.observer.flush()
    }

    /// Hands the next entry's rows to the observer, and adds their number to `rows`.
    #[inline]
    fn read_entry(&mut self, wait: Duration, rows: &mut u64) -> Result<Read> {
        let Self { setup, log, reader, observer, state, point, delivered, .. } = self;
        log.read(wait, |entry| {
            let (position, is_replay, mut count, mut outcome) =
                (entry.position, entry.position < *delivered, 0, Ok(()));
            reader.read(entry, &setup.encoding, &mut state.seen, |row| {
                count += 1;
                match row {
                    Ok(row) if outcome.is_ok() => outcome = observer.push(row, is_replay),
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

    fn keep_house(&mut self) -> Result<()> {
        self.observer.count();
        self.note_delivery()?;
        let saved = self.saver.poll()?;
        self.note_saved(saved)?;
        if self.saver.is_writing() {
            return Ok(());
        }
        if self.delivered != self.marked.0 && self.marked.1.elapsed() >= MARK_INTERVAL {
            self.mark(false)?;
        }
        if self.point == self.saver.point {
            self.setup.progress.facts().saved = Some(SystemTime::now());
            return Ok(());
        }
        self.checkpoint_if_due()
    }

    fn checkpoint_if_due(&mut self) -> Result<()> {
        let is_urgent = self.saver.is_overdue() || self.log.is_crowded();
        if !is_urgent && !self.saver.is_due(self.state.engine.read().unwrap().keys().len()) {
            return Ok(());
        }
        // While records do not get through, a checkpoint could not be completed.
        if self.delivered < *self.saver.due_at.get_or_insert(self.point.position) {
            return Ok(());
        }
        let turn = self.setup.stream.checkpoint_turn.try_acquire().ok();
        if turn.is_some() || is_urgent {
            self.saver.begin(self.point, self.state.freeze(), turn);
        }
        Ok(())
    }

    fn stop(mut self) -> Result<()> {
        self.settle()?;
        if self.point != self.saver.point {
            self.save()?;
        }
        self.mark(self.point.position >= self.unsure_until)?;
        self.saver.checkpoints().sync()
    }

    fn replan(&mut self) -> Result<()> {
        self.settle()?;
        (self.reader, self.replan_pending) = (Reader::new(&self.setup.plan), false);
        if self.state.engine.write().unwrap().replan(self.setup.plan.clone()) {
            tracing::info!("the settings have changed, and the keys carry on under the new ones");
        } else {
            tracing::warn!("`key`, `columns`, `model`, `states` or `window` has changed, so the keys start afresh");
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
        self.point = Point { generation: self.point.generation + 1, position };
        self.delivered = position;
        self.save()?;
        self.mark(false)
    }

    /// Waits until all that was read is delivered, and no checkpoint is being written.
    fn settle(&mut self) -> Result<()> {
        self.observer.flush()?;
        self.observer.sink.drain()?;
        self.note_delivery()?;
        let saved = self.saver.wait()?;
        self.note_saved(saved)
    }

    /// Checkpoints a unit that has settled, and waits for that.
    fn save(&mut self) -> Result<()> {
        self.saver.begin(self.point, self.state.freeze(), None);
        self.settle()
    }

    fn note_delivery(&mut self) -> Result<()> {
        self.delivered = self.delivered.max(self.observer.sink.delivered(self.point.position)?.unwrap_or_default());
        self.setup.progress.facts().delivered = Some(self.delivered);
        self.saver.note_delivery(self.delivered);
        Ok(())
    }

    fn note_saved(&mut self, saved: Option<Saved>) -> Result<()> {
        let Some(Saved { point, time }) = saved else { return Ok(()) };
        self.log.release(point.position)?;
        self.setup.progress.facts().saved = Some(time);
        self.setup.stream.counters.checkpoints.inc();
        Ok(())
    }

    fn mark(&mut self, stopped: bool) -> Result<()> {
        self.marked = (self.delivered, Instant::now());
        self.saver.checkpoints().note(Mark { delivered: Point { position: self.delivered, ..self.point }, stopped })
    }
}
