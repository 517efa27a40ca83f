//! Hands the rows of one message to the caller, each with its line.

use regimed_data::{DropReason, Observation};

use super::message::{MAX_ROW_BYTES, Message, Refusal};
use super::row::RowBuilder;

/// What a format's parser works with: the row in hand, and where finished rows go.
pub(super) struct RowOutput<'a> {
    pub row: &'a mut RowBuilder,
    message: Message<'a>,
    each: &'a mut dyn FnMut(u64, Result<&Observation, Refusal>),
    /// The offset and line of the last row, so that each line feed is counted once.
    counted: (usize, u64),
}

impl<'a> RowOutput<'a> {
    pub fn new(
        row: &'a mut RowBuilder,
        message: Message<'a>,
        each: &'a mut dyn FnMut(u64, Result<&Observation, Refusal>),
    ) -> Self {
        Self { row, message, each, counted: (0, 1) }
    }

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
