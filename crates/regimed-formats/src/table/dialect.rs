//! Finds a table in its first lines: the separator, the header, and where the data begins.
//!
//! The data is taken to be the later half of the sample, and what differs from it above is heading.

use std::collections::{BTreeMap, BTreeSet};

use super::cells::split;
use super::date::is_date;
use super::names::is_time_name;
use super::number::{is_missing, is_number};

const SEPARATORS: [u8; 4] = *b"\t;|,";
const SAMPLE_ROWS: usize = 120;

#[derive(Debug)]
pub(super) struct Dialect {
    pub separator: u8,
    /// A name for each cell of a data row, empty where the header has none.
    pub names: Vec<String>,
    /// The rows before the data, and how many of them are neither the header nor blank.
    pub heading_rows: usize,
    pub skipped_rows: usize,
    pub has_header: bool,
    header_fits: bool,
    value_columns: usize,
}

impl Dialect {
    /// The dialect under the separator that makes the most sense of `sample`.
    pub fn find(sample: &[u8]) -> Option<Self> {
        let dialects = SEPARATORS.into_iter().filter_map(|separator| Self::with(separator, sample));
        let best = dialects.max_by_key(|dialect| {
            (dialect.has_values(), dialect.header_fits, dialect.value_columns, dialect.names.len())
        })?;
        // Spaces occur inside cells too often to be tried on equal terms.
        let is_one_text = !best.has_values() && best.names.len() == 1;
        is_one_text.then(|| Self::with(b' ', sample)).flatten().filter(Self::is_mostly_values).or(Some(best))
    }

    pub fn has_values(&self) -> bool {
        self.value_columns > 0
    }

    fn is_mostly_values(&self) -> bool {
        2 * self.value_columns >= self.names.len()
    }

    fn with(separator: u8, sample: &[u8]) -> Option<Self> {
        let rows = split(sample, separator, SAMPLE_ROWS);
        let filled: Vec<_> = rows.iter().filter(|row| row.iter().any(|cell| !cell.is_empty())).collect();
        let body = &filled[filled.len() / 2..];
        let width = commonest(body.iter().map(|row| row.len()))?;
        let holds_values = |column: &usize| {
            let cells = body.iter().filter(|row| row.len() == width).map(|row| &row[*column]);
            cells.map(|cell| i32::from(is_value(cell)) - i32::from(is_word(cell))).sum::<i32>() > 0
        };
        let value_columns: Vec<_> = (0..width).filter(holds_values).collect();
        let count = |row: &[String], is: fn(&str) -> bool| value_columns.iter().filter(|&&at| is(&row[at])).count();

        let is_data = |row: &Vec<String>| row.len() == width && count(row, is_value) > 0 && count(row, is_word) == 0;
        let above = &rows[..rows.iter().position(is_data).unwrap_or(rows.len())];
        let header = if value_columns.is_empty() {
            above.iter().position(|row| row.len() == width)
        } else {
            best_header(above, width)
        };
        let mut names = header.map_or(Vec::new(), |at| rows[at].clone());
        let header_fits = names.len() == width;
        // R writes no name over its row names. A separator at the end of each row leaves the last column unnamed.
        if names.len() + 1 == width && body.iter().any(|row| row.last().is_some_and(|cell| !cell.is_empty())) {
            names.insert(0, String::new());
        }
        names.resize(width, String::new());
        if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.to_owned();
        }

        let mut heading_rows = header.map_or(above.len(), |at| at + 1);
        let is_units = |row: &Vec<String>| row.len() == width && count(row, is_value) == 0 && count(row, is_word) > 0;
        heading_rows += usize::from(width > 1 && above.get(heading_rows).is_some_and(is_units));
        let written = rows[..heading_rows].iter().filter(|row| row.iter().any(|cell| !cell.is_empty())).count();
        let (has_header, value_columns) = (header.is_some(), value_columns.len());
        let skipped_rows = written.saturating_sub(usize::from(has_header));
        Some(Self { separator, names, heading_rows, skipped_rows, has_header, header_fits, value_columns })
    }
}

/// The row with the most different words. Of equals, a title comes before a lone name, and units come after names.
fn best_header(rows: &[Vec<String>], width: usize) -> Option<usize> {
    let fits = |row: &[String]| row.len() + 1 >= width && row.iter().skip(width).all(String::is_empty);
    let candidates = rows.iter().enumerate().filter(|(_, row)| fits(row)).map(|(at, row)| {
        let words: BTreeSet<_> = row.iter().filter(|cell| is_word(cell)).collect();
        let place = if width == 1 && !row.iter().any(|cell| cell.contains(char::is_numeric)) {
            rows.len() + at
        } else {
            rows.len() - at
        };
        (words.len(), row.iter().any(|cell| is_time_name(cell)), place, at)
    });
    candidates.max().filter(|&(words, ..)| words > 0).map(|(.., at)| at)
}

fn is_value(cell: &str) -> bool {
    !is_missing(cell) && (is_number(cell) || is_date(cell))
}

fn is_word(cell: &str) -> bool {
    !is_missing(cell) && !is_value(cell)
}

pub(super) fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(item, _)| item)
}
