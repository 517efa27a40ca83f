//! What a checkpoint holds.

use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex, RwLock};

use anyhow::{Context, Result};

use super::merged::Seen;
use crate::daemon::feed::Feed;
use crate::daemon::stream::Stream;
use crate::engine::Engine;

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

    /// The state as it is now: the plan, the merged rows seen and the feed, as a line of JSON each, and then the keys.
    pub fn freeze(&self) -> Result<Frozen> {
        let mut engine = self.engine.write().unwrap();
        let (plan, seen) = (serde_json::to_vec(engine.plan())?, serde_json::to_vec(&self.seen)?);
        let piece = [plan, seen, serde_json::to_vec(&*self.feed)?, engine.begin_snapshot()].join(&b'\n');
        Ok(Frozen { piece, engine: self.engine.clone() })
    }

    /// Reads what [`Frozen::write`] wrote.
    pub fn read(stream: &Stream, input: &mut dyn BufRead) -> Result<Self> {
        let mut line = || (&mut *input).lines().next().context("it is cut short")?.map_err(anyhow::Error::from);
        let (plan, seen) = (serde_json::from_str(&line()?)?, serde_json::from_str(&line()?)?);
        let feed = stream.feeds.enrol(serde_json::from_str(&line()?)?);
        Ok(Self { seen, feed, ..Self::new(stream, Engine::restore(plan, input)?) })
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
