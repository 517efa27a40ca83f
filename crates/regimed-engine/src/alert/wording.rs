//! An alert in words, in the user's units.

use regimed_data::{AlertColumn, Resolution, rounded};

use crate::preprocess::Preprocessor;

/// A summary names so many columns at most.
const MOST_NAMED: usize = 3;

/// What the user calls a column that the alerts watch.
pub struct Subject<'a> {
    /// The key's own column.
    pub column: &'a str,
    is_spread: bool,
    /// What a counter's rate is per.
    per: Option<&'a str>,
}

impl<'a> Subject<'a> {
    /// The preprocessed column at `place`.
    pub fn of(place: usize, columns: &'a [String], preprocessor: &Preprocessor) -> Self {
        let (own, is_spread) = if preprocessor.is_windowed() { (place / 2, place % 2 == 1) } else { (place, false) };
        Self { column: &columns[own], is_spread, per: preprocessor.rate_unit(own) }
    }

    /// Its name among an alert's `columns`.
    pub fn name(&self) -> String {
        if self.is_spread { format!("{} spread", self.column) } else { self.column.to_owned() }
    }

    fn clause(
        &self,
        &AlertColumn { value, expected, .. }: &AlertColumn,
        resolution: Option<Resolution>,
        is_timed: bool,
    ) -> String {
        let subject = match (self.is_spread, self.per) {
            (true, _) => format!("the spread of {}", self.column),
            (false, Some(_)) => format!("the rate of {}", self.column),
            (false, None) => self.column.to_owned(),
        };
        let unit = self.per.map_or(String::new(), |per| format!(" per {per}"));
        // Three digits, and more where those would hide the difference.
        let gap = if resolution.is_none() { (value - expected).abs() } else { f64::INFINITY };
        let shown =
            |number: f64, part: f64| rounded(number, (part * number.abs()).max(1e-3 * gap.min(value.abs())).min(gap));
        let (value, expected) = (shown(value, 0.1), shown(expected, 1.0));
        match resolution {
            None if is_timed => format!("{subject} is {value}{unit}, usually about {expected} at this time"),
            None => format!("{subject} is {value}{unit}, usually about {expected}"),
            Some(Resolution::NewNormal) => format!("{subject} has held for a day, and {value}{unit} is now normal"),
            Some(_) => format!("{subject} is back to {value}{unit}"),
        }
    }
}

/// A sentence about the first few of these columns.
pub fn summary(columns: &[(Subject, AlertColumn)], resolution: Option<Resolution>, is_timed: bool) -> String {
    let clauses: Vec<_> =
        columns.iter().take(MOST_NAMED).map(|(subject, column)| subject.clause(column, resolution, is_timed)).collect();
    clauses.join("; ")
}
