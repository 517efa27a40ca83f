//! Takes rows through the engine to the sinks. It gathers a few first, since locking, fetching keys from memory and
//! sending all cost less in company.

use std::time::Duration;

use anyhow::Result;

use super::state::SharedState;
use crate::runtime::recent::Feed;
use crate::runtime::sink::{FanOut, Sink};
use crate::runtime::stream::Stream;
use crate::runtime::worker::Control;
use regimed_data::{Body, Observation, Observations, Record};
use regimed_engine::{ROWS_AHEAD, Totals};

/// Rows wait for a checkpoint that they have run so far ahead of.
pub const SNAPSHOT_BACKLOG_BYTES: usize = 32 << 20;

pub struct RowProcessor<'a> {
    pub sinks: FanOut<'a>,
    stream: &'a Stream,
    control: &'a Control,
    gathered: Observations,
    /// The rows have had their records delivered before, and pass in silence.
    is_replay: bool,
    /// The engine's totals as far as the metrics have them.
    counted: Totals,
}

impl<'a> RowProcessor<'a> {
    pub fn new(stream: &'a Stream, control: &'a Control) -> Result<Self> {
        let sinks = stream.sinks.iter().map(|factory| factory.open(&stream.counters, control));
        Ok(Self {
            sinks: FanOut(sinks.collect::<Result<_>>()?),
            stream,
            control,
            gathered: Observations::default(),
            is_replay: false,
            counted: Totals::default(),
        })
    }

    #[inline]
    pub fn push(&mut self, state: &SharedState, row: &Observation, is_replay: bool) -> Result<()> {
        if is_replay != self.is_replay {
            self.flush(state)?;
            self.is_replay = is_replay;
        }
        self.gathered.push(row);
        // A piece of audio is many rows.
        if self.gathered.len() == ROWS_AHEAD || row.sound.is_some() { self.flush(state) } else { Ok(()) }
    }

    /// Observes the rows that are gathered, and sends their records.
    pub fn flush(&mut self, state: &SharedState) -> Result<()> {
        if self.gathered.is_empty() {
            return Ok(());
        }
        let mut backlog = self.observe(state);
        // Sending may wait for room, so the engine is unlocked first.
        self.sinks.send()?;
        while backlog > SNAPSHOT_BACKLOG_BYTES {
            std::thread::sleep(Duration::from_millis(1));
            self.control.ensure_time_left("a checkpoint to be written")?;
            backlog = state.engine.read().unwrap().snapshot_backlog();
        }
        Ok(())
    }

    /// Brings the stream's counters up to date.
    pub fn count(&mut self, state: &SharedState) {
        self.stream.counters.catch_up(&mut self.counted, state.engine.read().unwrap().totals());
    }

    /// Returns the backlog of the snapshot that is being written.
    fn observe(&mut self, state: &SharedState) -> usize {
        let mut engine = state.engine.write().unwrap();
        engine.expect(self.gathered.iter().map(|row| row.key));
        let mut emit = |record: &Record| {
            if let Some(feed) = Feed::of(record) {
                state.recent.lock().unwrap().push(feed, record);
            }
            if !self.is_replay {
                if let Body::Class { verdict, .. } = record.body {
                    self.stream.counters.classes.count(verdict.label);
                }
                self.sinks.push(record);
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
