//! One message in, its observations and refusals out.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use hashbrown::HashMap;

use super::message::{GZIP_MAGIC, Message, Refusal};
use super::row::RowBuilder;
use super::row_output::RowOutput;
use super::{Format, Layout, influx, json, sound};
use regimed_data::{DropReason, Observation, Sound};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const MAX_INFLATED_BYTES: usize = 64 << 20;

/// Reads messages. What it gives for one never depends on those before.
#[derive(Debug)]
pub struct Decoder {
    row: RowBuilder,
    scratch: [String; 2],
}

impl Decoder {
    /// A decoder for one stream.
    pub fn new(layout: Layout) -> Self {
        Self { row: RowBuilder::new(layout), scratch: Default::default() }
    }

    /// The size of a payload, unless it is compressed.
    pub fn plain_size(payload: &[u8]) -> Option<usize> {
        (!payload.starts_with(GZIP_MAGIC)).then_some(payload.len())
    }

    /// The bytes that decoding a compressed payload holds. They are counted, since gzip's own figure can lie.
    pub fn inflated_size(payload: &[u8]) -> usize {
        let mut inflated = MultiGzDecoder::new(payload).take(MAX_INFLATED_BYTES as u64);
        _ = std::io::copy(&mut inflated, &mut std::io::sink());
        payload.len().max(MAX_INFLATED_BYTES - inflated.limit() as usize)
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
        let (payload, mut rows) = (message.payload, RowOutput::new(&mut self.row, message, each));
        match format.or_else(|| json::guess_format(payload)).unwrap_or(Format::Influx) {
            Format::Influx => influx::decode(payload, &mut rows, &mut self.scratch),
            format => json::decode(format, payload, &mut rows, &mut self.scratch[0]),
        }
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
