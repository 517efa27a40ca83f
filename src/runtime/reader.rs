//! The rows in a log's entries.

use anyhow::{Context, Result};

use super::log::Entry;
use super::merged::Deduplicator;
use super::versioned;
use regimed_data::{DropReason, Observation, ObservationBuffer};
use regimed_engine::Plan;
use regimed_formats::{Decoder, Message, Refusal};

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

pub struct EntryReader {
    decoder: Decoder,
    buffer: ObservationBuffer,
    message_bytes: usize,
}

impl EntryReader {
    pub fn new(plan: &Plan) -> Self {
        let message_bytes = plan.limits.message_bytes;
        Self { decoder: Decoder::new(plan.decoding()), buffer: ObservationBuffer::default(), message_bytes }
    }

    /// Gives `each` the rows of an entry, and the reasons for those that it cannot have.
    pub fn read(
        &mut self,
        entry: Entry,
        encoding: &Encoding,
        deduplicator: &mut Deduplicator,
        mut each: impl FnMut(Result<&Observation, Refusal>),
    ) -> Result<()> {
        let body = || versioned::entry_body(entry.payload.unwrap_or_default());
        match encoding {
            Encoding::Messages { fallback_key } => {
                let key = entry.key.filter(|key| !key.is_empty()).or(fallback_key.as_deref().map(str::as_bytes));
                self.read_message(Entry { key, ..entry }, each);
                Ok(())
            }
            Encoding::Rows => body().and_then(|mut body| {
                while !body.is_empty() {
                    each(Ok(&self.buffer.read(&mut body)?));
                }
                Ok(())
            }),
            Encoding::Merged => body().and_then(|body| deduplicator.read(body, &mut self.buffer, |row| each(Ok(row)))),
        }
        .with_context(|| format!("cannot read entry {} of the journal", entry.position))
    }

    /// [`EntryReader::read`] for a message as its producer wrote it.
    pub fn read_message(&mut self, entry: Entry, mut each: impl FnMut(Result<&Observation, Refusal>)) {
        let Entry { key, time, payload, .. } = entry;
        match payload {
            None => each(Err(DropReason::Tombstone.into())),
            Some(payload) if payload.len() > self.message_bytes => each(Err(DropReason::TooLarge.into())),
            Some(payload) => self.decoder.decode(Message { payload, key, time }, |_, row| each(row)),
        }
    }
}
