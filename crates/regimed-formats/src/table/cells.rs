//! Text to rows of cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::ReadError;
use crate::message::MAX_ROW_BYTES;

const MAX_CELLS: usize = 1 << 16;

/// Splits text that arrives in pieces, and holds the last whole row.
#[derive(Debug)]
pub(super) struct Splitter {
    reader: Reader,
    separator: u8,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// How much of `bytes` and `ends` an unfinished row has filled.
    filled: (usize, usize),
    width: usize,
    line: u64,
}

impl Splitter {
    /// With a space for `separator`, any run of spaces separates.
    pub fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self { reader, separator, bytes: vec![0; 4096], ends: vec![0; 64], filled: (0, 0), width: 0, line: 0 }
    }

    /// Reads up to the end of a row. Returns the bytes that it took, and whether the row is whole.
    #[inline]
    pub fn feed(&mut self, text: &[u8]) -> Result<(usize, bool), ReadError> {
        let mut taken = 0;
        while taken < text.len() {
            let (bytes, ends) = (&mut self.bytes[self.filled.0..], &mut self.ends[self.filled.1..]);
            let (outcome, read, written, ended) = self.reader.read_record(&text[taken..], bytes, ends);
            taken += read;
            self.filled = (self.filled.0 + written, self.filled.1 + ended);
            match outcome {
                ReadRecordResult::Record => {
                    self.width = std::mem::take(&mut self.filled).1;
                    // The reader counts only line feeds, and has not yet seen that of a CRLF.
                    self.line = (self.line + 1).max(self.reader.line() - u64::from(text[taken - 1] == b'\n'));
                    if self.separator == b' ' {
                        self.drop_empty_cells();
                    }
                    return Ok((taken, true));
                }
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => self.grow(outcome)?,
                ReadRecordResult::InputEmpty | ReadRecordResult::End => {}
            }
        }
        Ok((taken, false))
    }

    #[cold]
    fn grow(&mut self, full: ReadRecordResult) -> Result<(), ReadError> {
        match full {
            ReadRecordResult::OutputFull if self.bytes.len() < MAX_ROW_BYTES => {
                self.bytes.resize(self.bytes.len() * 2, 0)
            }
            ReadRecordResult::OutputFull => return Err(self.fault("is over the limit of 1 MiB; is a quote left open?")),
            _ if self.ends.len() < MAX_CELLS => self.ends.resize(self.ends.len() * 2, 0),
            _ => return Err(self.fault(&format!("has over {MAX_CELLS} cells"))),
        }
        Ok(())
    }

    /// Checks, at the end of the text, that no row is unfinished.
    pub fn finish(&self) -> Result<(), ReadError> {
        if self.filled == (0, 0) { Ok(()) } else { Err(self.fault("opens a quote that is never closed")) }
    }

    fn fault(&self, fault: &str) -> ReadError {
        ReadError::File(format!("the row from line {} {fault}", self.line + 1))
    }

    fn drop_empty_cells(&mut self) {
        let (mut kept, mut last_end) = (0, 0);
        for at in 0..self.width {
            if self.ends[at] > last_end {
                last_end = self.ends[at];
                self.ends[kept] = last_end;
                kept += 1;
            }
        }
        self.width = kept;
    }

    /// The line on which the row ends.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// A cell without the spaces around it, or the quotes that a space before them has kept.
    #[inline]
    pub fn cell(&self, at: usize) -> &[u8] {
        let start = if at == 0 { 0 } else { self.ends[at - 1] };
        match self.bytes[start..self.ends[at]].trim_ascii() {
            [b'"', quoted @ .., b'"'] if self.bytes[start] == b' ' => quoted,
            cell => cell,
        }
    }

    /// Whether the row is a line of white space. `""` is not: it is how a lone missing value is written.
    pub fn is_blank(&self) -> bool {
        self.width == 0 || (self.width == 1 && self.ends[0] > 0 && self.cell(0).is_empty())
    }
}

/// The first `limit` rows of `text`. A blank row has no cells.
pub(super) fn split(mut text: &[u8], separator: u8, limit: usize) -> Vec<Vec<String>> {
    let (mut splitter, mut rows) = (Splitter::new(separator), Vec::new());
    while rows.len() < limit
        && let Ok((taken, true)) = splitter.feed(text)
    {
        text = &text[taken..];
        let width = if splitter.is_blank() { 0 } else { splitter.width() };
        rows.push((0..width).map(|at| String::from_utf8_lossy(splitter.cell(at)).into_owned()).collect());
    }
    rows
}
