//! What a checkpoint holds.

use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex, RwLock};

use anyhow::Result;

use crate::runtime::merged::Deduplicator;
use crate::runtime::recent::RecentRecords;
use crate::runtime::stream::Stream;
use regimed_engine::stored::{self, SectionReader, StoredPlan};
use regimed_engine::{Engine, Plan};

pub struct UnitState {
    pub shared: SharedState,
    pub deduplicator: Deduplicator,
}

/// The part that the HTTP server reads too.
pub struct SharedState {
    pub engine: Arc<RwLock<Engine>>,
    pub recent: Arc<Mutex<RecentRecords>>,
}

impl SharedState {
    fn new(stream: &Stream, engine: Engine, recent: RecentRecords) -> Self {
        Self { engine: stream.engines.add(RwLock::new(engine)), recent: stream.recent.add(Mutex::new(recent)) }
    }
}

impl UnitState {
    pub fn new(stream: &Stream, engine: Engine) -> Self {
        Self {
            shared: SharedState::new(stream, engine, RecentRecords::default()),
            deduplicator: Deduplicator::default(),
        }
    }

    /// The state as it is now: the plan, the merged rows seen, the recent records, and then the keys.
    pub fn snapshot(&self) -> StateSnapshot {
        let (mut engine, mut piece) = (self.shared.engine.write().unwrap(), stored::header());
        stored::append(&StoredPlan::from(engine.plan()), &mut piece);
        stored::append(&self.deduplicator, &mut piece);
        stored::append(&*self.shared.recent.lock().unwrap(), &mut piece);
        engine.begin_snapshot(&mut piece);
        StateSnapshot { piece, engine: self.shared.engine.clone() }
    }

    /// Reads what [`StateSnapshot::write`] wrote, in this release or an earlier one.
    pub fn read(stream: &Stream, configured: &Plan, input: &mut dyn BufRead) -> Result<Self> {
        let mut sections = SectionReader::open(input)?;
        let plan = sections.require::<StoredPlan>()?.into_plan(configured)?;
        let (deduplicator, recent) = (sections.require()?, sections.require()?);
        Ok(Self { shared: SharedState::new(stream, Engine::from_sections(plan, &mut sections)?, recent), deduplicator })
    }
}

/// One moment of a [`UnitState`], which can be written while rows go on.
pub struct StateSnapshot {
    piece: Vec<u8>,
    engine: Arc<RwLock<Engine>>,
}

impl StateSnapshot {
    pub fn write(mut self, out: &mut dyn Write) -> Result<()> {
        loop {
            out.write_all(&self.piece)?;
            if !self.engine.write().unwrap().continue_snapshot(&mut self.piece) {
                return Ok(());
            }
        }
    }
}

impl Drop for StateSnapshot {
    fn drop(&mut self) {
        if let Ok(mut engine) = self.engine.write() {
            engine.abandon_snapshot();
        }
    }
}
