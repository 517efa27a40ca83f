//! Cuts a file of JSON or line protocol into messages, between its rows.

use memchr::{memchr_iter, memmem, memrchr};

use super::{Decoder, Format, Input, Layout, Message, ReadError, Refusal, influx};
use regimed_data::{DropReason, Observation};

/// The most that one line, or one element of a JSON array, may take. A line may hold a whole batch.
const MAX_PIECE_BYTES: usize = 16 << 20;
/// The longest string that line protocol allows.
const MAX_STRING_BYTES: usize = 64 << 10;

/// A file that is cut into messages for a [`Decoder`].
#[derive(Debug)]
pub(super) struct Messages {
    input: Input,
    decoder: Decoder,
    framing: Framing,
    /// The lines consumed, and the pending bytes in which no cut was found.
    lines: u64,
    searched: usize,
}

#[derive(Debug)]
enum Framing {
    Lines,
    /// Lines that are decoded one at a time.
    Messages,
    LineProtocol,
    /// JSON that is an array of rows, or is spread over lines.
    Document(Nesting),
}

impl Messages {
    pub fn new(mut input: Input, layout: Layout) -> Self {
        let first_line = input.pending().trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_document = first_line.starts_with(b"[") || first_line.trim_ascii() == b"{";
        // A file is one message, unless it has an array of rows on each line.
        let marks_ends = layout.marks_ends && is_document && first_line.trim_ascii().ends_with(b"]");
        let framing = match layout.format {
            _ if marks_ends => Framing::Messages,
            Some(Format::Influx) => Framing::LineProtocol,
            _ if is_document => Framing::Document(Nesting::default()),
            _ => Framing::Lines,
        };
        Self { input, decoder: Decoder::new(Layout { marks_ends, ..layout }), framing, lines: 0, searched: 0 }
    }

    pub fn read_some(&mut self, mut each: impl FnMut(u64, Result<&Observation, Refusal>)) -> Result<bool, ReadError> {
        if self.searched == self.input.pending().len() {
            self.input.refill()?;
        }
        let ended = self.input.has_ended();
        let text = self.input.pending();
        let last_line_end = |text: &[u8]| memrchr(b'\n', &text[self.searched..]).map(|at| self.searched + at + 1);
        let cut = match &mut self.framing {
            Framing::Lines | Framing::Messages => last_line_end(text),
            Framing::LineProtocol => last_line_end(text).map(|end| before_open_string(&text[..end])),
            Framing::Document(nesting) => nesting.unwrap(&mut text[self.searched..]).map(|end| self.searched + end),
        };
        let payload = &text[..if ended { text.len() } else { cut.unwrap_or(0) }];
        let mut decode = |payload| {
            self.decoder.decode(Message { payload, ..Message::default() }, |line, row| match row {
                Err(Refusal { reason: DropReason::Empty, .. }) => {}
                row => each(self.lines + line, row),
            });
            self.lines += memchr_iter(b'\n', payload).count() as u64;
        };
        match self.framing {
            Framing::Messages => payload.split_inclusive(|&byte| byte == b'\n').for_each(decode),
            _ => decode(payload),
        }
        let length = payload.len();
        self.searched = text.len() - length;
        self.input.consume(length);
        if self.searched > MAX_PIECE_BYTES {
            return Err(ReadError::File(format!("line {} is over the limit of 16 MiB", self.lines + 1)));
        }
        Ok(!ended)
    }
}

/// The length of `lines` without a last row whose string field goes on past them.
fn before_open_string(lines: &[u8]) -> usize {
    let tail = lines.len().saturating_sub(MAX_STRING_BYTES);
    let Some(quote) = memmem::rfind(&lines[tail..], b"=\"") else {
        return lines.len();
    };
    let start = memrchr(b'\n', &lines[..tail + quote]).map_or(0, |at| at + 1);
    if influx::has_open_string(&String::from_utf8_lossy(&lines[start..])) { start } else { lines.len() }
}

/// Where a scan of JSON stands.
#[derive(Debug, Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
}

impl Nesting {
    /// Blanks the brackets and commas between rows, and returns where the last whole row ends.
    fn unwrap(&mut self, text: &mut [u8]) -> Option<usize> {
        let mut end = None;
        for (at, byte) in text.iter_mut().enumerate() {
            if self.in_string {
                self.in_string = self.after_backslash || !matches!(*byte, b'"' | b'\n');
                self.after_backslash = !self.after_backslash && *byte == b'\\';
                continue;
            }
            match *byte {
                b'[' | b']' | b',' if self.depth == 0 => *byte = b' ',
                b'"' => self.in_string = true,
                b'{' => self.depth += 1,
                b'}' => {
                    self.depth = self.depth.saturating_sub(1);
                    end = if self.depth == 0 { Some(at + 1) } else { end };
                }
                _ => {}
            }
        }
        end
    }
}
