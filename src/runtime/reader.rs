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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::merged::{Provenance, new_merged_entry};
    use regimed_data::{SampleType, Sound, Stamp, Time};

    /// Rows with every kind of stamp and of sample, each with its bytes.
    fn rows(columns: &[String]) -> [(Observation<'_>, &'static [u8]); 4] {
        let (fragment, ends_message) = (false, false);
        let row = Observation {
            key: "{}",
            stamp: Stamp::Unknown,
            fragment,
            ends_message,
            columns: &[],
            values: &[],
            sound: None,
        };
        let sound = |encoding| Some(Sound { rate: 8000, encoding, bytes: b"abcd" });
        [
            (Observation { columns, values: &[1.5], ..row }, b"\x02{}\0\0\0\x01\x01x\x01\0\0\0\0\0\0\xf8\x3f\0"),
            (Observation { stamp: Stamp::Stated(Time(300)), fragment: true, ..row }, b"\x02{}\x02\xd8\x04\x01\0\0\0\0"),
            (
                Observation {
                    stamp: Stamp::Received(Time(-1)),
                    ends_message: true,
                    sound: sound(SampleType::I16),
                    ..row
                },
                b"\x02{}\x01\x01\0\x01\0\0\x01\xc0\x3e\0\x04abcd",
            ),
            (
                Observation { stamp: Stamp::Backfilled(Time(1)), sound: sound(SampleType::F32), ..row },
                b"\x02{}\x03\x02\0\0\0\0\x01\xc0\x3e\x01\x04abcd",
            ),
        ]
    }

    fn assert_reads(payload: &[u8], encoding: Encoding, expected: &Observation) {
        let (entry, mut count) = (Entry { position: 0, key: None, time: None, payload: Some(payload) }, 0);
        let each = |row: Result<&Observation, Refusal>| {
            assert_eq!(row.ok(), Some(expected));
            count += 1;
        };
        EntryReader::new(&Plan::default()).read(entry, &encoding, &mut Deduplicator::default(), each).unwrap();
        assert_eq!(count, 1);
    }

    #[test]
    fn a_journal_entry_has_the_layout_of_its_format() {
        for (row, bytes) in rows(&["x".into()]) {
            let mut entry = versioned::new_entry();
            row.write(&mut entry);
            versioned::assert_layout(&entry, &[b"\x02", bytes].concat());
            assert_reads(&entry, Encoding::Rows, &row);
        }
    }

    #[test]
    fn a_merged_entry_has_the_layout_of_its_format() {
        for (row, bytes) in rows(&["x".into()]) {
            let provenance = Provenance { origin: 7, offset: 300, row: 4 };
            let entry = [new_merged_entry(&[(7, 9)]), provenance.encode(&row)].concat();
            versioned::assert_layout(&entry, &[b"\x02\x01\x07\x09\x07\xac\x02\x04", bytes].concat());
            assert_reads(&entry, Encoding::Merged, &row);
        }
    }
}
