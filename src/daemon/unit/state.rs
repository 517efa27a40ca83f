//! What a checkpoint holds, and how an entry changes it.

use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex, RwLock};

use anyhow::{Context, Result};

use super::Entry;
use super::merged::Seen;
use super::sink::Sink;
use crate::daemon::feed::Feed;
use crate::daemon::stream::Stream;
use crate::daemon::versioned;
use crate::data::{DropReason, Observation, ObservationBuffer, Record};
use crate::engine::{Engine, Plan};
use crate::format::{Decoder, Message, Refusal};

/// What the entries of a log are.
#[derive(Clone)]
pub enum Encoding {
    /// Messages as their producers wrote them. One with no key of its own is given this one.
    Messages { fallback_key: Option<String> },
    /// Decoded rows, one after another.
    Rows,
    /// Decoded rows that say where the merge read them.
    Merged,
}

pub struct State<'a> {
    stream: &'a Stream,
    pub engine: Arc<RwLock<Engine>>,
    feed: Arc<Mutex<Feed>>,
    seen: Seen,
    decoder: Decoder,
    buffer: ObservationBuffer,
}

impl<'a> State<'a> {
    pub fn new(stream: &'a Stream, engine: Engine) -> Self {
        let decoder = Decoder::new(engine.plan().decoding());
        let engine = stream.engines.enrol(RwLock::new(engine));
        let feed = stream.feeds.enrol(Mutex::default());
        Self { stream, engine, feed, seen: Seen::default(), decoder, buffer: ObservationBuffer::default() }
    }

    /// Writes the plan, the merged rows seen and the feed, as a line of JSON each, and then the keys.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let engine = self.engine.read().unwrap();
        for line in
            [serde_json::to_vec(engine.plan())?, serde_json::to_vec(&self.seen)?, serde_json::to_vec(&*self.feed)?]
        {
            out.write_all(&line)?;
            out.write_all(b"\n")?;
        }
        Ok(engine.snapshot(out)?)
    }

    pub fn read(stream: &'a Stream, input: &mut dyn BufRead) -> Result<Self> {
        let mut line = || (&mut *input).lines().next().context("it is cut short")?.map_err(anyhow::Error::from);
        let (plan, seen) = (serde_json::from_str(&line()?)?, serde_json::from_str(&line()?)?);
        let feed = stream.feeds.enrol(serde_json::from_str(&line()?)?);
        Ok(Self { seen, feed, ..Self::new(stream, Engine::restore(plan, input)?) })
    }

    /// Goes on under another plan, and says whether the keys could be kept.
    pub fn replan(&mut self, plan: Plan) -> bool {
        self.decoder = Decoder::new(plan.decoding());
        self.engine.write().unwrap().replan(plan)
    }

    /// Observes the rows of one entry, and returns how many there were. With no sink they pass in silence.
    pub fn apply(&mut self, entry: Entry, encoding: &Encoding, mut sink: Option<&mut Sink>) -> Result<u64> {
        let Self { stream, engine, feed, seen, decoder, buffer } = self;
        let remember = |record: &Record| {
            if Feed::keeps(record) {
                feed.lock().unwrap().push(record);
            }
        };
        let (mut rows, mut sent) = (0, Ok(()));
        let mut observe = |row: Result<&Observation, Refusal>| {
            rows += 1;
            match (row, &mut sink) {
                _ if sent.is_err() => {}
                (Ok(row), Some(sink)) => {
                    let outcome = engine.write().unwrap().observe(row, &mut |record| {
                        remember(record);
                        sink.hold(record);
                    });
                    if let Err(reason) = outcome {
                        stream.counters.count_drop(reason, format_args!("key {}: {reason}", row.key));
                    }
                    // Sending may wait for the broker, so the engine is unlocked first.
                    sent = sink.send_if_full();
                }
                (Ok(row), None) => _ = engine.write().unwrap().observe(row, &mut |record| remember(record)),
                (Err(Refusal { reason, detail }), Some(_)) => {
                    stream.counters.count_drop(reason, format_args!("offset {}: {detail}", entry.position));
                }
                (Err(_), None) => {}
            }
        };
        let body = || versioned::entry_body(entry.payload.unwrap_or_default());
        match encoding {
            Encoding::Messages { fallback_key } => {
                let key = entry.key.filter(|key| !key.is_empty()).or(fallback_key.as_deref().map(str::as_bytes));
                decode(decoder, Entry { key, ..entry }, stream, &mut observe);
                Ok(())
            }
            Encoding::Rows => body().and_then(|mut body| {
                while !body.is_empty() {
                    observe(Ok(&buffer.read(&mut body)?));
                }
                Ok(())
            }),
            Encoding::Merged => body().and_then(|body| seen.read(body, buffer, |row| observe(Ok(row)))),
        }
        .with_context(|| format!("cannot read entry {} of the journal", entry.position))?;
        sent.map(|()| rows)
    }
}

/// Gives `each` the rows of a Kafka message, and the reasons for those that it cannot have.
pub fn decode(
    decoder: &mut Decoder,
    entry: Entry,
    stream: &Stream,
    mut each: impl FnMut(Result<&Observation, Refusal>),
) {
    match entry.payload {
        None => each(Err(DropReason::Tombstone.into())),
        Some(payload) if payload.len() > stream.config.limits.message_bytes => each(Err(DropReason::TooLarge.into())),
        Some(payload) => decoder.decode(Message { payload, key: entry.key, time: entry.time }, |_, row| each(row)),
    }
}
