//! A unit: one log, one store and one engine, on one thread.
//!
//! Its state is a pure function of a checkpoint and the entries after it, and a checkpoint is taken only where every
//! earlier record has been delivered. So after any failure it restores, reads the same entries and says the same things.

mod checkpoint;
mod log;
mod merged;
mod sink;
mod state;

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

pub use checkpoint::Store;
pub use log::{Entry, Log, Read};
pub use merged::{Origin, Provenance, new_merged_entry};
pub use state::{Encoding, decode};

use super::config::Start;
use super::stream::{Progress, Stream};
use super::task::{Control, TICK};
use crate::engine::{Engine, Plan, Totals};
use checkpoint::{Checkpoints, Mark, Point};
use sink::Sink;
use state::State;

/// How often the delivered position is saved. A crash repeats about this much output.
pub const MARK_INTERVAL: Duration = Duration::from_secs(1);
/// While rows are waiting, their records are sent and the clock is read once in so many.
const BURST_ROWS: u64 = 64;
/// Writing a key costs about as much as ten rows, so checkpoints take a few percent of the work.
const ROWS_A_KEY_BETWEEN_CHECKPOINTS: u64 = 200;
const SHORTEST_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(15 * 60);
/// A routine checkpoint is put off if the records before it take longer than this to arrive.
const CHECKPOINT_PATIENCE: Duration = Duration::from_secs(2);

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
pub fn run(setup: Setup, log: impl Log, store: impl Store) -> Result<()> {
    let mut unit = Unit::restore(setup, log, store)?;
    while !unit.setup.control.stopping() {
        let until = Instant::now() + TICK;
        while Instant::now() < until {
            unit.read_burst()?;
        }
        unit.keep_house()?;
    }
    unit.stop()
}

struct Unit<'a, L, S> {
    setup: Setup<'a>,
    log: L,
    checkpoints: Checkpoints<S>,
    state: State<'a>,
    sink: Sink<'a>,
    /// The point that `state` has reached.
    point: Point,
    /// Entries before this position have had their records delivered, and replay in silence.
    delivered: u64,
    /// An earlier run that crashed may have published up to here, so its plan stays in force until then.
    unsure_until: u64,
    replan_pending: bool,
    /// The engine's totals as far as the metrics have them.
    counted: Totals,
    marked: (u64, Instant),
    saved: Point,
    rows_unsaved: u64,
    last_try_to_save: Instant,
}

impl<'a, L: Log, S: Store> Unit<'a, L, S> {
    fn restore(setup: Setup<'a>, mut log: L, store: S) -> Result<Self> {
        let mut checkpoints = Checkpoints::open(store)?;
        let restored = checkpoints.restore(|input| State::read(setup.stream, input))?;
        let (mark, end, is_new) = (checkpoints.mark()?, log.end()?, restored.is_none());
        let (point, state) = match restored {
            Some(restored) => restored,
            None => {
                ensure!(mark.is_none(), "the checkpoint in {} is gone", checkpoints.describe());
                let position = if setup.start == Start::Latest { end } else { log.beginning()? };
                (Point { generation: 0, position }, State::new(setup.stream, Engine::new(setup.plan.clone())))
            }
        };
        let stopped = mark == Some(Mark { delivered: point, stopped: true });
        let marked = mark.map(|mark| mark.delivered).filter(|marked| marked.generation == point.generation);
        let delivered = marked.map_or(point.position, |marked| marked.position.max(point.position));
        let (keys, replan_pending) = {
            let engine = state.engine.read().unwrap();
            (engine.keys().len(), *engine.plan() != setup.plan)
        };
        let mut unit = Self {
            sink: Sink::new(setup.stream, setup.control)?,
            setup,
            log,
            checkpoints,
            state,
            point,
            delivered,
            unsure_until: if is_new || stopped { 0 } else { end },
            replan_pending,
            counted: Totals::default(),
            marked: (delivered, Instant::now()),
            saved: point,
            rows_unsaved: 0,
            last_try_to_save: Instant::now(),
        };
        if is_new {
            unit.save()?;
        } else {
            tracing::info!(keys, position = point.position, to_replay = delivered - point.position, "restored");
        }
        // From here on, records may be out that the mark does not cover.
        unit.mark(false)?;
        unit.checkpoints.sync()?;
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
            let Self { log, state, sink, setup, point, delivered, counted, rows_unsaved, .. } = self;
            let read = log.read(if rows == 0 { TICK } else { Duration::ZERO }, |entry| {
                let is_replay = entry.position < *delivered;
                let applied = state.apply(entry, &setup.encoding, (!is_replay).then_some(sink))?.max(1);
                (point.position, rows, *rows_unsaved) = (entry.position + 1, rows + applied, *rows_unsaved + applied);
                if is_replay {
                    counted.clone_from(state.engine.read().unwrap().totals());
                }
                Ok(())
            })?;
            match read {
                Read::Entry => continue,
                Read::Nothing => {}
                Read::End => self.unsure_until = 0,
                Read::Moved(position) => self.jump(position)?,
            }
            break;
        }
        self.sink.send()
    }

    fn keep_house(&mut self) -> Result<()> {
        let keys = {
            let engine = self.state.engine.read().unwrap();
            self.setup.stream.counters.catch_up(&mut self.counted, engine.totals());
            engine.keys().len() as u64
        };
        let waited = self.last_try_to_save.elapsed();
        let is_due = self.log.is_crowded()
            || waited >= LONGEST_CHECKPOINT_INTERVAL
            || waited >= SHORTEST_CHECKPOINT_INTERVAL && self.rows_unsaved >= keys * ROWS_A_KEY_BETWEEN_CHECKPOINTS;
        if self.point == self.saved {
            self.setup.progress.facts().saved = Some(SystemTime::now());
        } else if is_due {
            self.last_try_to_save = Instant::now();
            if self.deliver(CHECKPOINT_PATIENCE)? {
                self.save()?;
            }
        }
        self.deliver(Duration::ZERO)?;
        if self.delivered != self.marked.0 && self.marked.1.elapsed() >= MARK_INTERVAL {
            self.mark(false)?;
        }
        Ok(())
    }

    fn stop(mut self) -> Result<()> {
        self.deliver(Duration::MAX)?;
        if self.point != self.saved {
            self.save()?;
        }
        self.mark(self.point.position >= self.unsure_until)?;
        self.checkpoints.sync()
    }

    fn replan(&mut self) -> Result<()> {
        self.replan_pending = false;
        if self.state.replan(self.setup.plan.clone()) {
            tracing::info!("the settings have changed, and the keys carry on under the new ones");
        } else {
            tracing::warn!("`key`, `columns`, `model`, `states` or `window` has changed, so the keys start afresh");
        }
        self.begin_generation(self.point.position)
    }

    fn jump(&mut self, position: u64) -> Result<()> {
        self.setup.stream.counters.count_jump(self.point.position, position);
        self.begin_generation(position)
    }

    /// Checkpoints a step that no replay would take, before anything that follows from it is published.
    fn begin_generation(&mut self, position: u64) -> Result<()> {
        self.deliver(Duration::MAX)?;
        self.point = Point { generation: self.point.generation + 1, position };
        self.delivered = position;
        self.save()?;
        self.mark(false)
    }

    /// Moves `delivered` on, waiting for the broker no longer than `patience`. Returns whether nothing is outstanding.
    fn deliver(&mut self, patience: Duration) -> Result<bool> {
        self.sink.drain(patience)?;
        self.delivered = self.delivered.max(self.sink.delivered(self.point.position)?.unwrap_or_default());
        self.setup.progress.facts().delivered = Some(self.delivered);
        Ok(self.delivered >= self.point.position)
    }

    fn save(&mut self) -> Result<()> {
        let started = Instant::now();
        self.checkpoints.save(self.point, |out| self.state.write(out))?;
        self.log.release(self.point.position)?;
        (self.saved, self.rows_unsaved, self.last_try_to_save) = (self.point, 0, Instant::now());
        self.setup.progress.facts().saved = Some(SystemTime::now());
        self.setup.stream.counters.checkpoints.inc();
        tracing::debug!(position = self.point.position, took = ?started.elapsed(), "checkpointed");
        Ok(())
    }

    fn mark(&mut self, stopped: bool) -> Result<()> {
        self.marked = (self.delivered, Instant::now());
        self.checkpoints.note(Mark { delivered: Point { position: self.delivered, ..self.point }, stopped })
    }
}
