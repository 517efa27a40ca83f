//! Takes rows through the engine to the sink. It gathers a few first, since locking, fetching keys from memory and
//! sending all cost less in company.

use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use anyhow::Result;

use super::sink::Sink;
use super::state::State;
use crate::daemon::feed::Feed;
use crate::daemon::stream::Stream;
use crate::daemon::task::Control;
use regimed_data::{Observation, Observations, Record};
use regimed_engine::{Engine, ROWS_AHEAD, Totals};

/// Rows wait for a checkpoint that they have run so far ahead of.
pub const SNAPSHOT_BACKLOG_BYTES: usize = 32 << 20;

pub struct Observer<'a> {
    pub sink: Sink<'a>,
    stream: &'a Stream,
    control: &'a Control,
    engine: Arc<RwLock<Engine>>,
    feed: Arc<Mutex<Feed>>,
    gathered: Observations,
    /// The rows have had their records delivered before, and pass in silence.
    is_replay: bool,
    /// The engine's totals as far as the metrics have them.
    counted: Totals,
}

impl<'a> Observer<'a> {
    pub fn new(state: &State, stream: &'a Stream, control: &'a Control) -> Result<Self> {
        Ok(Self {
            sink: Sink::new(stream, control)?,
            stream,
            control,
            engine: state.engine.clone(),
            feed: state.feed.clone(),
            gathered: Observations::default(),
            is_replay: false,
            counted: Totals::default(),
        })
    }

    #[inline]
    pub fn push(&mut self, row: &Observation, is_replay: bool) -> Result<()> {
        if is_replay != self.is_replay {
            self.flush()?;
            self.is_replay = is_replay;
        }
        self.gathered.push(row);
        // A piece of audio is many rows.
        if self.gathered.len() == ROWS_AHEAD || row.sound.is_some() { self.flush() } else { Ok(()) }
    }

    /// Observes the rows that are gathered, and sends their records.
    pub fn flush(&mut self) -> Result<()> {
        if self.gathered.is_empty() {
            return Ok(());
        }
        let mut backlog = self.observe();
        // Sending may wait for the broker, so the engine is unlocked first.
        self.sink.send()?;
        while backlog > SNAPSHOT_BACKLOG_BYTES {
            std::thread::sleep(Duration::from_millis(1));
            self.control.ensure_time_left()?;
            backlog = self.engine.read().unwrap().snapshot_backlog();
        }
        Ok(())
    }

    /// Brings the stream's counters up to date.
    pub fn count(&mut self) {
        self.stream.counters.catch_up(&mut self.counted, self.engine.read().unwrap().totals());
    }

    /// Returns the backlog of the snapshot that is being written.
    fn observe(&mut self) -> usize {
        let mut engine = self.engine.write().unwrap();
        engine.expect(self.gathered.iter().map(|row| row.key));
        let mut emit = |record: &Record| {
            if Feed::keeps(record) {
                self.feed.lock().unwrap().push(record);
            }
            if !self.is_replay {
                self.sink.hold(record);
            }
        };
        for row in self.gathered.iter() {
            match engine.observe(&row, &mut emit) {
                Err(reason) if !self.is_replay => {
                    self.stream.counters.count_drop(reason, format_args!("key {}: {reason}", row.key));
                }
                _ => {}
            }
        }
        self.gathered.clear();
        if self.is_replay {
            self.counted.clone_from(engine.totals());
        }
        engine.snapshot_backlog()
    }
}
