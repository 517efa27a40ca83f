//! What a checkpoint holds.

use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex, RwLock};

use anyhow::Result;

use super::merged::Seen;
use crate::daemon::feed::Feed;
use crate::daemon::stream::Stream;
use regimed_engine::stored::{self, SectionReader, StoredPlan};
use regimed_engine::{Engine, Plan};

pub struct State {
    pub engine: Arc<RwLock<Engine>>,
    pub feed: Arc<Mutex<Feed>>,
    pub seen: Seen,
}

impl State {
    pub fn new(stream: &Stream, engine: Engine) -> Self {
        let (engine, feed) = (stream.engines.enrol(RwLock::new(engine)), stream.feeds.enrol(Mutex::default()));
        Self { engine, feed, seen: Seen::default() }
    }

    /// The state as it is now: the plan, the merged rows seen, the recent records, and then the keys.
    pub fn freeze(&self) -> Frozen {
        let (mut engine, mut piece) = (self.engine.write().unwrap(), stored::header());
        stored::append(&StoredPlan::from(engine.plan()), &mut piece);
        stored::append(&self.seen, &mut piece);
        stored::append(&*self.feed.lock().unwrap(), &mut piece);
        engine.begin_snapshot(&mut piece);
        Frozen { piece, engine: self.engine.clone() }
    }

    /// Reads what [`Frozen::write`] wrote, in this release or an earlier one.
    pub fn read(stream: &Stream, configured: &Plan, input: &mut dyn BufRead) -> Result<Self> {
        let mut sections = SectionReader::open(input)?;
        let plan = sections.require::<StoredPlan>()?.into_plan(configured)?;
        let (seen, feed) = (sections.require()?, stream.feeds.enrol(Mutex::new(sections.require()?)));
        Ok(Self { seen, feed, ..Self::new(stream, Engine::from_sections(plan, &mut sections)?) })
    }
}

/// One moment of a [`State`], which can be written while rows go on.
pub struct Frozen {
    piece: Vec<u8>,
    engine: Arc<RwLock<Engine>>,
}

impl Frozen {
    pub fn write(mut self, out: &mut dyn Write) -> Result<()> {
        loop {
            out.write_all(&self.piece)?;
            if !self.engine.write().unwrap().continue_snapshot(&mut self.piece) {
                return Ok(());
            }
        }
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        if let Ok(mut engine) = self.engine.write() {
            engine.abandon_snapshot();
        }
    }
}
