//! A whole file of observations, in any format, read piece by piece in constant memory.

use memchr::{memchr_iter, memmem, memrchr};

use super::sound::SoundFile;
use super::{Decoder, Format, Input, Layout, Message, ReadError, Refusal, Sheet, Table, influx};
use crate::data::{DropReason, KeyBuilder, Observation, Stamp};

/// The most that one line, or one element of a JSON array, may take. A line may hold a whole batch.
const MAX_PIECE_BYTES: usize = 16 << 20;
/// The longest string that line protocol allows.
const MAX_STRING_BYTES: usize = 64 << 10;

/// Reads a table, JSON, line protocol or audio, whichever the file turns out to hold.
#[derive(Debug)]
pub struct FileReader(Kind);

#[derive(Debug)]
enum Kind {
    Table { table: Box<Table>, labels: Vec<String>, key: KeyBuilder },
    Messages(Box<Messages>),
    Sound(Box<(SoundFile, Decoder)>),
}

impl FileReader {
    /// Looks at the start of `input` and gets ready to read it as `layout` says.
    pub fn new(mut input: Input, layout: &Layout) -> Result<Self, ReadError> {
        if layout.format.map_or_else(|| SoundFile::is_wav(&mut input), |format| Ok(format.is_sound()))? {
            let file = SoundFile::new(input, layout.format.unwrap_or(Format::Wav))?;
            return Ok(Self(Kind::Sound(Box::new((
                file,
                Decoder::new(Layout { marks_ends: false, ..layout.clone() }),
            )))));
        }
        let sample = input.sample(|lines| !lines.trim_ascii().is_empty())?;
        if let Some(format) = layout.format.or_else(|| guess_format(sample)) {
            let first_line = sample.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
            let is_document = first_line.starts_with(b"[") || first_line.trim_ascii() == b"{";
            // A file is one message, unless it has an array of rows on each line.
            let marks_ends = layout.marks_ends && is_document && first_line.trim_ascii().ends_with(b"]");
            let framing = match format {
                _ if marks_ends => Framing::Messages,
                Format::Influx => Framing::LineProtocol,
                _ if is_document => Framing::Document(Nesting::default()),
                _ => Framing::Lines,
            };
            let decoder = Decoder::new(Layout { format: Some(format), marks_ends, ..layout.clone() });
            return Ok(Self(Kind::Messages(Box::new(Messages { input, decoder, framing, lines: 0, searched: 0 }))));
        }
        let sheet = Sheet::new(input)?;
        let is_long = sheet.has("sequence") && !layout.symbols.iter().any(|name| name == "sequence");
        let labels = if layout.key.is_empty() && is_long { vec!["sequence".into()] } else { layout.key.clone() };
        let table = Box::new(sheet.timed_table(layout, &labels)?);
        Ok(Self(Kind::Table { table, labels, key: KeyBuilder::default() }))
    }

    /// The table, if the file is one.
    pub fn table(&self) -> Option<&Table> {
        if let Kind::Table { table, .. } = &self.0 { Some(table) } else { None }
    }

    /// Gives `each` the line and outcome of the rows that have arrived, and says whether more may follow.
    ///
    /// It waits for input only before the first of them, so a caller can flush its output between calls.
    pub fn read_some(&mut self, mut each: impl FnMut(u64, Result<&Observation, Refusal>)) -> Result<bool, ReadError> {
        let (table, labels, key) = match &mut self.0 {
            Kind::Messages(messages) => return messages.read_some(each),
            Kind::Sound(sound) => {
                let Some(payload) = sound.0.next_message()? else { return Ok(false) };
                sound.1.decode(Message { payload, ..Message::default() }, each);
                return Ok(true);
            }
            Kind::Table { table, labels, key } => (table, labels, key),
        };
        let goes_on = table.wait()?;
        loop {
            match table.next_arrived() {
                Ok(Some(row)) => {
                    let key = key.build(labels.iter().zip(row.texts).map(|(name, value)| (&**name, &**value)));
                    let stamp = row.time.map_or(Stamp::Unknown, Stamp::Stated);
                    each(row.line, Ok(&Observation { key, stamp, ..Observation::new(row.columns, row.values) }));
                }
                Ok(None) => return Ok(goes_on),
                Err(ReadError::Row { line, refusal }) => each(line, Err(refusal)),
                Err(error) => return Err(error),
            }
        }
    }
}

/// The format of a file that is not a table.
fn guess_format(sample: &[u8]) -> Option<Format> {
    Format::guess_json(sample).or_else(|| {
        let text = String::from_utf8_lossy(&sample[..sample.len().min(MAX_STRING_BYTES)]);
        let lines: Vec<_> = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).take(8).collect();
        let matches = lines.iter().filter(|line| influx::is_line(line)).count();
        (matches > 0 && 2 * matches >= lines.len()).then_some(Format::Influx)
    })
}

/// A file that is cut into messages for a [`Decoder`].
#[derive(Debug)]
struct Messages {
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
    fn read_some(&mut self, mut each: impl FnMut(u64, Result<&Observation, Refusal>)) -> Result<bool, ReadError> {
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
