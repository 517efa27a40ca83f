//! CSV and its relatives, as people save them.
//!
//! A [`Sheet`] has looked at the first lines and knows the columns. Choosing among them gives a [`Table`], which
//! streams the rows.

mod cells;
mod choice;
mod date;
mod number;
mod rows;
mod shape;
mod symbols;

use std::cell::OnceCell;

use hashbrown::HashSet;

pub(super) use choice::{key_hint, tells_apart};
pub use rows::{Table, TableRow};

use super::{Input, Layout, ReadError};
use choice::{TimeColumn, bare};
use date::TimeStyle;
use number::Mark;
use shape::Shape;

/// About how many cells decide what the columns hold.
const SAMPLE_CELLS: usize = 20_000;
const MAX_COLUMNS: usize = 4096;
/// A message lists no more names than this.
const MAX_LISTED: usize = 12;

/// A table whose columns are known and whose rows are yet to be read.
#[derive(Debug)]
pub struct Sheet {
    input: Input,
    shape: Shape,
    names: Vec<String>,
    /// The first data rows, and whether they are all.
    sample: Vec<Vec<String>>,
    is_whole: bool,
    /// The decimal mark of the table as a whole.
    mark: OnceCell<Option<Mark>>,
}

impl Sheet {
    /// Finds the separator and the header.
    pub fn new(mut input: Input) -> Result<Self, ReadError> {
        let text = input.sample(looks_like_table)?;
        ensure_text(text)?;
        let shape = Shape::find(text).ok_or_else(|| ReadError::File("the file is empty".into()))?;
        let width = shape.names.len();
        if width > MAX_COLUMNS {
            return Err(ReadError::File(format!("the table has {width} columns, over the limit of {MAX_COLUMNS}")));
        }
        let limit = shape.heading_rows + (SAMPLE_CELLS / width).clamp(200, 5000);
        let mut sample = cells::split(text, shape.separator, limit);
        let is_whole = sample.len() < limit && input.has_ended();
        sample.drain(..shape.heading_rows);
        sample.retain(|row| row.len() == width);
        Ok(Self { input, names: unique_names(&shape.names), shape, sample, is_whole, mark: OnceCell::new() })
    }

    /// The columns' names. One that the header leaves out is `column1`, `column2` and so on.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether there is a column of this name. Case, spaces and punctuation do not matter.
    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The rows with the layout's columns as numbers and the columns `texts` as text.
    ///
    /// The time column is found, so that it is not observed, but it is not read.
    pub fn table(self, layout: &Layout, texts: &[String]) -> Result<Table, ReadError> {
        self.choose(layout, texts, false)
    }

    /// [`Sheet::table`] with times. It is an error if no column is observed.
    pub fn timed_table(self, layout: &Layout, texts: &[String]) -> Result<Table, ReadError> {
        self.choose(layout, texts, true)
    }

    fn choose(self, layout: &Layout, texts: &[String], is_timed: bool) -> Result<Table, ReadError> {
        let texts = texts.iter().map(|name| self.require(name)).collect::<Result<Vec<_>, _>>()?;
        let time_at = self.find_time(layout, &texts)?;
        let time_places: Vec<_> =
            time_at.into_iter().flat_map(|(at, clock_at)| [Some(at), clock_at]).flatten().collect();
        let mut taken = [texts.as_slice(), &time_places].concat();
        let (columns, observed): (Vec<_>, Vec<_>) = self.find_observed(layout, &taken)?.into_iter().unzip();
        if is_timed && columns.is_empty() {
            return Err(ReadError::File(match self.sample.first() {
                Some(row) => format!("no column holds numbers to observe; the first row is {:.200?}", row.join(", ")),
                None => "the table has a header and no rows".into(),
            }));
        }
        let time = match time_at.filter(|_| is_timed) {
            Some((at, clock_at)) => {
                Some(TimeColumn { at, clock_at, style: self.time_style(at, layout)?, given_unit: layout.time_unit })
            }
            None => None,
        };

        taken.extend(observed.iter().map(|column| column.at));
        let is_ignored = |at: &usize| !taken.contains(at) && !self.shape.names[*at].is_empty();
        let ignored: Vec<_> = (0..self.names.len()).filter(is_ignored).collect();
        let likely_key = time.as_ref().filter(|_| texts.is_empty()).and_then(|time| self.likely_key(time.at, &ignored));
        let notes = [
            (self.shape.skipped_rows > 0).then(|| format!("skipping {} heading line(s)", self.shape.skipped_rows)),
            (!self.shape.has_header).then(|| "no header".into()),
            time_at.map(|_| format!("time from {}{}", self.list(&time_places), time.as_ref().map_or("", unit_note))),
            (!columns.is_empty()).then(|| format!("observing {}", list(columns.iter()))),
            (!ignored.is_empty()).then(|| format!("ignoring {}", self.list(&ignored))),
            likely_key.map(|at| key_hint(&self.names[at])),
        ];
        let description = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
        Ok(Table::new(self.input, &self.shape, rows::Choice { time, columns, observed, texts, description }))
    }

    fn find(&self, name: &str) -> Option<usize> {
        find(&self.names, name)
    }

    fn require(&self, name: &str) -> Result<usize, ReadError> {
        let fault = || format!("there is no column `{name}`; the columns are {}", list(self.names.iter()));
        self.find(name).ok_or_else(|| ReadError::File(fault()))
    }

    fn list(&self, places: &[usize]) -> String {
        list(places.iter().map(|&at| &self.names[at]))
    }
}

/// The place of `name`, or else of one that differs only in case, spaces and punctuation.
pub(super) fn find(names: &[String], name: &str) -> Option<usize> {
    let loosely = || names.iter().position(|other| !bare(name).is_empty() && bare(other) == bare(name));
    names.iter().position(|other| other == name).or_else(loosely)
}

/// Whether `lines` have a column of numbers or dates.
pub(super) fn looks_like_table(lines: &[u8]) -> bool {
    Shape::find(lines).is_some_and(|shape| shape.has_values())
}

pub(super) fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(MAX_LISTED);
    let listed = names.take(MAX_LISTED).map(String::as_str).collect::<Vec<_>>().join(", ");
    let listed = listed.replace(char::is_control, " ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

fn unit_note(time: &TimeColumn) -> &'static str {
    match time.style {
        TimeStyle::Counted(unit, _) => {
            [" (seconds)", " (milliseconds)", " (microseconds)", " (nanoseconds)"][unit as usize]
        }
        TimeStyle::SpreadsheetDays(_) => " (spreadsheet days)",
        TimeStyle::Iso | TimeStyle::Spelled(_) => "",
    }
}

fn unique_names(header: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let name = |(at, name): (usize, &String)| match name.replace(char::is_control, " ") {
        name if name.is_empty() => format!("column{}", at + 1),
        name if seen.insert(name.clone()) => name,
        name => format!("{name}.{}", at + 1),
    };
    header.iter().enumerate().map(name).collect()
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
