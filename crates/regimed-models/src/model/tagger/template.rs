//! CRF++ feature templates.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::model::Invalid;
use crate::model::invalid::require;
use regimed_data::{mix, symbol};

/// How far from a token a template may look.
pub const MOST_REACH: usize = 8;

/// The symbols that stand before a sequence and after it, nearest first.
static OUTSIDE: LazyLock<[[f64; MOST_REACH]; 2]> = LazyLock::new(|| {
    ['-', '+'].map(|side| std::array::from_fn(|distance| symbol(&format!("_B{side}{}", distance + 1))))
});

/// One line of a template file, such as `U05:%x[-1,0]/%x[0,0]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Template {
    line: String,
    is_bigram: bool,
    /// A hash of the text around the macros. Templates in which it is the same share their features.
    skeleton: u64,
    /// The relative row and the column of each macro.
    cells: Vec<(isize, usize)>,
}

impl Template {
    /// The templates in the text of a file.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, Invalid> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines =
            (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let parse = |(number, line): (usize, &str)| {
            Self::try_from(line.to_owned()).map_err(|fault| Invalid(format!("line {number}: {fault}")))
        };
        let templates = lines.map(parse).collect::<Result<Vec<_>, _>>()?;
        require!(!templates.is_empty(), "it has no line that starts with U or B");
        Ok(templates)
    }

    /// For each column, the five symbols around a token and the two pairs that it is part of; and plain transitions.
    pub fn usual(columns: usize) -> Vec<Self> {
        let spans: [&[isize]; 7] = [&[-2], &[-1], &[0], &[1], &[2], &[-1, 0], &[0, 1]];
        let line = |column: usize, (number, rows): (usize, &&[isize])| {
            let macros: Vec<_> = rows.iter().map(|row| format!("%x[{row},{column}]")).collect();
            format!("U{column}{number}:{}\n", macros.join("/"))
        };
        let lines: String =
            (0..columns).flat_map(|column| spans.iter().enumerate().map(move |span| line(column, span))).collect();
        Self::parse_all(&(lines + "B")).expect("the usual templates are well formed")
    }

    /// The line as it was written.
    pub fn line(&self) -> &str {
        &self.line
    }

    /// Whether its features weigh pairs of labels.
    pub(super) fn is_bigram(&self) -> bool {
        self.is_bigram
    }

    /// Whether it gives plain transitions, as a lone `B` does.
    pub(super) fn is_transitions(&self) -> bool {
        self.is_bigram() && self.cells.is_empty()
    }

    pub(super) fn cells(&self) -> &[(isize, usize)] {
        &self.cells
    }

    /// The hash of the feature that the template gives at `row` of a sequence of `length` rows.
    #[inline]
    pub(super) fn expand(&self, rows: &[f64], columns: usize, length: usize, row: usize) -> u64 {
        self.cells.iter().fold(self.skeleton, |hash, &(offset, column)| {
            let value = match row.checked_add_signed(offset) {
                Some(row) if row < length => rows[row * columns + column],
                Some(row) => OUTSIDE[1][row - length],
                None => OUTSIDE[0][offset.unsigned_abs() - row - 1],
            };
            mix(hash, if value.is_nan() { u64::MAX } else { value.to_bits() })
        })
    }
}

impl TryFrom<String> for Template {
    type Error = Invalid;

    fn try_from(line: String) -> Result<Self, Invalid> {
        require!(line.starts_with(['U', 'B']), "the template {line:?} must start with U or B");
        let mut parts = line.split('%');
        let mut skeleton = symbol(parts.next().unwrap_or_default()).to_bits();
        let mut cells = Vec::new();
        for part in parts {
            let parsed = part.strip_prefix("x[").and_then(|part| part.split_once(']')).and_then(|(inside, text)| {
                let (row, column) = inside.split_once(',')?;
                Some((row.trim().parse::<isize>().ok()?, column.trim().parse().ok()?, text))
            });
            let (row, column, text) =
                parsed.ok_or_else(|| Invalid(format!("%{part} in {line:?} is not of the form %x[row,column]")))?;
            require!(row.unsigned_abs() <= MOST_REACH, "the row {row} in {line:?} is more than {MOST_REACH} away");
            cells.push((row, column));
            skeleton = mix(skeleton, symbol(text).to_bits());
        }
        Ok(Self { is_bigram: line.starts_with('B'), line, skeleton, cells })
    }
}

impl From<Template> for String {
    fn from(template: Template) -> Self {
        template.line
    }
}
