//! The first look at a table: its dialect, its names and a sample of its rows.

use std::cell::OnceCell;

use super::cells;
use super::dialect::Dialect;
use super::names::{find, list, unique_names};
use super::number::DecimalMark;
use crate::{Input, ReadError};

/// About how many cells decide what the columns hold.
const SAMPLE_CELLS: usize = 20_000;
const MAX_COLUMNS: usize = 4096;

/// A table whose columns are known and whose rows are yet to be read.
#[derive(Debug)]
pub struct Sheet {
    pub(super) input: Input,
    pub(super) dialect: Dialect,
    pub(super) names: Vec<String>,
    /// The first data rows, and whether they are all.
    pub(super) sample: Vec<Vec<String>>,
    pub(super) is_whole: bool,
    /// The decimal mark of the table as a whole.
    pub(super) mark: OnceCell<Option<DecimalMark>>,
}

impl Sheet {
    /// Finds the separator and the header.
    pub fn new(mut input: Input) -> Result<Self, ReadError> {
        let text = input.sample(looks_like_table)?;
        ensure_text(text)?;
        let dialect = Dialect::find(text).ok_or_else(|| ReadError::File("the file is empty".into()))?;
        let width = dialect.names.len();
        if width > MAX_COLUMNS {
            return Err(ReadError::File(format!("the table has {width} columns, over the limit of {MAX_COLUMNS}")));
        }
        let limit = dialect.heading_rows + (SAMPLE_CELLS / width).clamp(200, 5000);
        let mut sample = cells::split(text, dialect.separator, limit);
        let is_whole = sample.len() < limit && input.has_ended();
        sample.drain(..dialect.heading_rows);
        sample.retain(|row| row.len() == width);
        Ok(Self { input, names: unique_names(&dialect.names), dialect, sample, is_whole, mark: OnceCell::new() })
    }

    /// The columns' names. One that the header leaves out is `column1`, `column2` and so on.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether there is a column of this name. Case, spaces and punctuation do not matter.
    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        find(&self.names, name)
    }

    pub(super) fn require(&self, name: &str) -> Result<usize, ReadError> {
        let fault = || format!("there is no column `{name}`; the columns are {}", list(self.names.iter()));
        self.find(name).ok_or_else(|| ReadError::File(fault()))
    }

    pub(super) fn list(&self, places: &[usize]) -> String {
        list(places.iter().map(|&at| &self.names[at]))
    }
}

/// Whether `lines` have a column of numbers or dates.
pub(crate) fn looks_like_table(lines: &[u8]) -> bool {
    Dialect::find(lines).is_some_and(|dialect| dialect.has_values())
}

fn ensure_text(sample: &[u8]) -> Result<(), ReadError> {
    let start = &sample[..sample.len().min(256)];
    let fault = if start.starts_with(b"PK\x03\x04") {
        "this is a zip archive or a workbook; save the table as CSV"
    } else if start.iter().filter(|&&byte| byte == 0).count() > 2 {
        "this is not text, or is UTF-16 with no byte-order mark; save it as UTF-8"
    } else if sample.len() > 1 << 16 && memchr::memchr2(b'\n', b'\r', sample).is_none() {
        "the first line is over the limit of 512 KiB"
    } else {
        return Ok(());
    };
    Err(ReadError::File(fault.into()))
}
