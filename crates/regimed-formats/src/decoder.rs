//! One message in, its observations and refusals out.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use hashbrown::HashMap;

use super::row::RowBuilder;
use super::{Format, Layout, influx, json, sound};
use regimed_data::{DropReason, Observation, Sound, Time};

pub(super) const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const MAX_INFLATED_BYTES: usize = 64 << 20;
pub(super) const MAX_ROW_BYTES: usize = 1 << 20;

/// A Kafka message, an HTTP body or a piece of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Message<'a> {
    /// Any number of rows, gzipped or not.
    pub payload: &'a [u8],
    /// Names the series of plain JSON rows when the layout has no `key`.
    pub key: Option<&'a [u8]>,
    /// The time of rows that have none of their own.
    pub time: Option<Time>,
}

/// Why a row could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    /// The kind of fault.
    pub reason: DropReason,
    /// The fault in words.
    pub detail: String,
}

impl Refusal {
    /// A refusal with its own words.
    pub fn new(reason: DropReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }
}

impl From<DropReason> for Refusal {
    fn from(reason: DropReason) -> Self {
        Self::new(reason, reason.to_string())
    }
}

/// Reads messages. What it gives for one never depends on those before.
#[derive(Debug)]
pub struct Decoder {
    row: RowBuilder,
    scratch: [String; 2],
}

/// What a format's parser works with: the row in hand, and where finished rows go.
pub(super) struct Rows<'a> {
    pub row: &'a mut RowBuilder,
    message: Message<'a>,
    each: &'a mut dyn FnMut(u64, Result<&Observation, Refusal>),
    /// The offset and line of the last row, so that each line feed is counted once.
    counted: (usize, u64),
}

impl Decoder {
    /// A decoder for one stream.
    pub fn new(layout: Layout) -> Self {
        Self { row: RowBuilder::new(layout), scratch: Default::default() }
    }

    /// Calls `each` with the line (from 1) and the outcome of every row. A bad row costs only its own line.
    ///
    /// A layout with no format takes any, by the look of the message.
    pub fn decode(&mut self, message: Message, each: impl FnMut(u64, Result<&Observation, Refusal>)) {
        self.decode_as(self.row.layout.format, message, each);
    }

    /// [`Decoder::decode`] in another format than the layout's.
    pub fn decode_as(
        &mut self,
        format: Option<Format>,
        message: Message,
        mut each: impl FnMut(u64, Result<&Observation, Refusal>),
    ) {
        // Raw samples may look like anything, gzip included.
        if format == Some(Format::PcmS16le) {
            return self.sound(sound::read_pcm(message.payload, self.row.layout.rate), &message, each);
        }
        let inflated = match message.payload.starts_with(GZIP_MAGIC).then(|| inflate(message.payload)).transpose() {
            Ok(inflated) => inflated,
            Err(refusal) => return each(1, Err(refusal)),
        };
        let payload = inflated.as_deref().unwrap_or(message.payload);
        let payload = payload.strip_prefix(BYTE_ORDER_MARK).unwrap_or(payload);
        if payload.trim_ascii_start().is_empty() {
            return each(1, Err(DropReason::Empty.into()));
        }
        if format.map_or_else(|| sound::is_wav(payload), Format::is_sound) {
            return self.sound(sound::read_wav(payload, &mut Vec::new()), &message, each);
        }
        let message = Message { payload, ..message };
        if !self.row.layout.marks_ends {
            return self.rows(format, message, &mut each);
        }
        // A first pass counts each key's rows, so that the second knows its last.
        let mut left = HashMap::<String, usize>::new();
        self.rows(format, message, &mut |_, row| row.iter().for_each(|row| *left.entry_ref(row.key).or_default() += 1));
        self.rows(format, message, &mut |line, row| match row {
            Ok(row) => {
                let left = left.entry_ref(row.key).or_default();
                *left -= 1;
                each(line, Ok(&Observation { ends_message: *left == 0, ..*row }));
            }
            refused => each(line, refused),
        });
    }

    fn sound(
        &mut self,
        sound: Result<Sound, Refusal>,
        message: &Message,
        mut each: impl FnMut(u64, Result<&Observation, Refusal>),
    ) {
        match sound.and_then(|sound| self.row.sound(sound, message)) {
            Ok(observation) => each(1, Ok(&observation)),
            Err(refusal) => each(1, Err(refusal)),
        }
    }

    fn rows(
        &mut self,
        format: Option<Format>,
        message: Message,
        each: &mut dyn FnMut(u64, Result<&Observation, Refusal>),
    ) {
        let (payload, mut rows) = (message.payload, Rows { row: &mut self.row, message, each, counted: (0, 1) });
        match format.or_else(|| json::guess_format(payload)).unwrap_or(Format::Influx) {
            Format::Influx => influx::decode(payload, &mut rows, &mut self.scratch),
            format => json::decode(format, payload, &mut rows, &mut self.scratch[0]),
        }
    }
}

impl Rows<'_> {
    /// Hands on the row in hand, which was read from the bytes `start..end`.
    pub fn finish(&mut self, start: usize, end: usize) {
        if end - start > MAX_ROW_BYTES {
            return self.refuse(start, Refusal::new(DropReason::TooLarge, "the row is over 1 MiB"));
        }
        let line = self.line_at(start);
        match self.row.finish(&self.message) {
            Ok(observation) => (self.each)(line, Ok(&observation)),
            Err(refusal) => (self.each)(line, Err(refusal)),
        }
    }

    pub fn refuse(&mut self, start: usize, refusal: Refusal) {
        let line = self.line_at(start);
        (self.each)(line, Err(refusal));
    }

    /// Refuses the line that holds `start`, and returns the offset of the next.
    pub fn skip_line(&mut self, start: usize, refusal: Refusal) -> usize {
        let rest = &self.message.payload[start..];
        let line = &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1)];
        self.refuse(start, if str::from_utf8(line).is_ok() { refusal } else { DropReason::NotUtf8.into() });
        start + line.len()
    }

    fn line_at(&mut self, offset: usize) -> u64 {
        let (from, line) = self.counted;
        if offset > from {
            let feeds = memchr::memchr_iter(b'\n', &self.message.payload[from..offset]).count();
            self.counted = (offset, line + feeds as u64);
        }
        self.counted.1
    }
}

fn inflate(gzip: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    match MultiGzDecoder::new(gzip).take(MAX_INFLATED_BYTES as u64 + 1).read_to_end(&mut bytes) {
        Ok(..=MAX_INFLATED_BYTES) => Ok(bytes),
        Ok(_) => Err(Refusal::new(DropReason::TooLarge, "the gzip body holds over 64 MiB")),
        Err(error) => Err(Refusal::new(DropReason::Malformed, format!("bad gzip: {error}"))),
    }
}
