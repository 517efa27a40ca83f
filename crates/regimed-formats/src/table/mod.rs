//! CSV and its relatives, as people save them.
//!
//! A [`Sheet`] has looked at the first lines and knows the columns. Choosing among them gives a [`Table`], which
//! streams the rows.

mod cells;
mod choice;
mod date;
mod dialect;
mod names;
mod number;
mod rows;
mod sheet;
mod symbols;

pub(super) use choice::{key_hint, tells_apart};
pub(super) use names::{find, list};
pub use rows::{Table, TableRow};
pub use sheet::Sheet;
pub(super) use sheet::looks_like_table;

use super::{Layout, ReadError};
use choice::TimeColumn;
use date::TimeStyle;

impl Sheet {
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
        let is_ignored = |at: &usize| !taken.contains(at) && !self.dialect.names[*at].is_empty();
        let ignored: Vec<_> = (0..self.names.len()).filter(is_ignored).collect();
        let likely_key = time.as_ref().filter(|_| texts.is_empty()).and_then(|time| self.likely_key(time.at, &ignored));
        let notes = [
            (self.dialect.skipped_rows > 0).then(|| format!("skipping {} heading line(s)", self.dialect.skipped_rows)),
            (!self.dialect.has_header).then(|| "no header".into()),
            time_at.map(|_| format!("time from {}{}", self.list(&time_places), time.as_ref().map_or("", unit_note))),
            (!columns.is_empty()).then(|| format!("observing {}", list(columns.iter()))),
            (!ignored.is_empty()).then(|| format!("ignoring {}", self.list(&ignored))),
            likely_key.map(|at| key_hint(&self.names[at])),
        ];
        let description = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
        Ok(Table::new(self.input, &self.dialect, rows::ColumnChoice { time, columns, observed, texts, description }))
    }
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
