//! Streams a table's rows.

use std::fmt::Display;

use super::cells::Splitter;
use super::choice::{Observed, TimeColumn};
use super::dialect::Dialect;
use crate::time::{Decimal, ParseTimeError};
use crate::{Input, ReadError, Refusal};
use regimed_data::{DropReason, Strings, Time, or_missing, symbol};

/// The columns that are read.
#[derive(Debug)]
pub(super) struct ColumnChoice {
    pub time: Option<TimeColumn>,
    pub columns: Vec<String>,
    pub observed: Vec<Observed>,
    pub texts: Vec<usize>,
    pub description: String,
}

/// The rows of a table, read in constant memory.
#[derive(Debug)]
pub struct Table {
    input: Input,
    splitter: Splitter,
    choice: ColumnChoice,
    width: usize,
    heading_rows: usize,
    values: Vec<f64>,
    texts: Strings,
    /// How many cells held no number, and the place of the first.
    unreadable: (u64, String),
}

/// One row of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct TableRow<'a> {
    /// Its line in the file, from 1.
    pub line: u64,
    /// Its time, if the table is timed and has a time column.
    pub time: Option<Time>,
    /// The observed columns.
    pub columns: &'a [String],
    /// A number for each, NaN where missing.
    pub values: &'a [f64],
    /// The cells that were asked for as text, in that order.
    pub texts: &'a [String],
}

impl Table {
    pub(super) fn new(input: Input, dialect: &Dialect, choice: ColumnChoice) -> Self {
        Self {
            input,
            splitter: Splitter::new(dialect.separator),
            choice,
            width: dialect.names.len(),
            heading_rows: dialect.heading_rows,
            values: Vec::new(),
            texts: Strings::default(),
            unreadable: (0, String::new()),
        }
    }

    /// The observed columns.
    pub fn columns(&self) -> &[String] {
        &self.choice.columns
    }

    /// What was chosen and what is ignored, in words.
    pub fn description(&self) -> &str {
        &self.choice.description
    }

    /// What the user must be told of the rows so far: cells that were not numbers and were taken as missing.
    pub fn warning(&self) -> Option<String> {
        let (count, first) = &self.unreadable;
        (*count > 0).then(|| format!("{count} cell(s) with no readable number taken as missing; the first is {first}"))
    }

    /// The next row. After a [`ReadError::Row`], reading may go on.
    pub fn next_row(&mut self) -> Result<Option<TableRow<'_>>, ReadError> {
        while !self.advance()? {
            if self.input.has_ended() {
                return Ok(None);
            }
            self.input.refill()?;
        }
        self.parse().map(Some)
    }

    /// Waits for input if none is pending, and says whether more will follow what then is.
    pub(crate) fn wait(&mut self) -> Result<bool, ReadError> {
        if self.input.pending().is_empty() {
            self.input.refill()?;
        }
        Ok(!self.input.has_ended())
    }

    /// The next row, if it has arrived.
    #[inline]
    pub(crate) fn next_arrived(&mut self) -> Result<Option<TableRow<'_>>, ReadError> {
        if self.advance()? { self.parse().map(Some) } else { Ok(None) }
    }

    /// Splits the next data row, if it has arrived.
    #[inline]
    fn advance(&mut self) -> Result<bool, ReadError> {
        loop {
            let (taken, is_whole) = self.splitter.feed(self.input.pending())?;
            self.input.consume(taken);
            if !is_whole {
                return if self.input.has_ended() { self.splitter.finish().map(|()| false) } else { Ok(false) };
            }
            if self.heading_rows > 0 {
                self.heading_rows -= 1;
            } else if !self.is_spacing() {
                return Ok(true);
            }
        }
    }

    /// Whether the row is only there for looks. Bare separators are a row if a row needs nothing but values.
    #[inline]
    fn is_spacing(&self) -> bool {
        let row = &self.splitter;
        let needs_more = self.choice.time.is_some() || !self.choice.texts.is_empty() || row.width() != self.width;
        row.is_blank() || (needs_more && (0..row.width()).all(|at| row.cell(at).is_empty()))
    }

    #[inline]
    fn parse(&mut self) -> Result<TableRow<'_>, ReadError> {
        let (row, line) = (&self.splitter, self.splitter.line());
        let refuse = |reason, detail| ReadError::Row { line, refusal: Refusal::new(reason, detail) };
        if row.width() < self.width || (self.width..row.width()).any(|at| !row.cell(at).is_empty()) {
            let detail = format!("the row has {} cell(s) where the table has {}", row.width(), self.width);
            return Err(refuse(DropReason::Malformed, detail));
        }
        let time = self.choice.time.as_ref().map(|column| {
            let joined = column.clock_at.map(|clock_at| [row.cell(column.at), row.cell(clock_at)].join(&b' '));
            let cell = joined.as_deref().unwrap_or(row.cell(column.at));
            let bad_time = |fault: &dyn Display| {
                refuse(DropReason::BadTime, format!("{:.40?} {fault}", String::from_utf8_lossy(cell)))
            };
            if column
                .given_unit
                .is_some_and(|unit| Decimal::parse(cell).is_some_and(|time| time.is_implausible_in(unit)))
            {
                return Err(bad_time(&ParseTimeError::UnitTooFine));
            }
            column.style.parse(cell).ok_or_else(|| bad_time(&"is not a time like the others"))
        });
        let time = time.transpose()?;
        let text = |at| {
            let fault = |_| format!("line {line} is not UTF-8; save the file as UTF-8");
            str::from_utf8(row.cell(at)).map_err(fault).map_err(ReadError::File)
        };
        self.texts.clear();
        for &at in &self.choice.texts {
            self.texts.push(text(at)?);
        }
        self.values.clear();
        for (column, name) in self.choice.observed.iter().zip(&self.choice.columns) {
            let cell = row.cell(column.at);
            self.values.push(match &column.style {
                Some(style) => style.parse(cell).map(or_missing).unwrap_or_else(|| {
                    if self.unreadable.0 == 0 {
                        self.unreadable.1 =
                            format!("{:.40?} in `{name}` on line {line}", String::from_utf8_lossy(cell));
                    }
                    self.unreadable.0 += 1;
                    f64::NAN
                }),
                None if cell.is_empty() => f64::NAN,
                None => symbol(text(column.at)?),
            });
        }
        Ok(TableRow { line, time, columns: &self.choice.columns, values: &self.values, texts: &self.texts })
    }
}
