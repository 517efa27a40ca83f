//! Decides from a sample which column is the time, which are observed, and how each is written.

use std::collections::BTreeSet;

use super::Sheet;
use super::date::{TimeStyle, is_clock, is_date};
use super::dialect::commonest;
use super::names::{bare, is_time_name, unit_in_name};
use super::number::{DecimalMark, NumberStyle, is_missing, is_number, split_unit};
use crate::time::Decimal;
use crate::{Layout, ReadError, TimeUnit};

/// These are times only if they rise: `T` may be a temperature.
const WEAK_TIME_NAMES: [&str; 4] = ["t", "year", "seconds", "elapsed"];
/// So are names that end like this, and only with numbers large enough for dates: `uptime` is none.
const EPOCH_ENDINGS: [&str; 4] = ["time", "stamp", "_at", "_ts"];
/// The years 1982 to 2064 in a spreadsheet's count of days.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 30_000.0..60_000.0;
/// How many of a column's cells are enough to say what kind it is.
const CELLS_TO_JUDGE: usize = 256;

/// The column of times, perhaps with the time of day in another.
#[derive(Debug)]
pub(super) struct TimeColumn {
    pub at: usize,
    pub clock_at: Option<usize>,
    pub style: TimeStyle,
    /// The user's `time_unit`, which may be a mistake.
    pub given_unit: Option<TimeUnit>,
}

/// A column that is observed: as numbers in this style, or else as symbols.
#[derive(Debug)]
pub(super) struct Observed {
    pub at: usize,
    pub style: Option<NumberStyle>,
}

impl Sheet {
    /// The sample's cells in a column, without the missing ones.
    fn cells(&self, at: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample.iter().map(move |row| row[at].as_str()).filter(|cell| !is_missing(cell))
    }

    fn mostly(&self, at: usize, is: impl Fn(&str) -> bool) -> bool {
        self.cells(at).take(CELLS_TO_JUDGE).map(|cell| if is(cell) { 1 } else { -1 }).sum::<i32>() > 0
    }

    fn number_style(&self, at: usize) -> NumberStyle {
        // Where 1,234 settles nothing, a file that separates with commas does not also use them as decimal marks.
        let is_grouped = || self.dialect.separator == b',' || !self.cells(at).any(|cell| cell.contains(','));
        let everywhere =
            || *self.mark.get_or_init(|| DecimalMark::of(self.sample.iter().flatten().map(String::as_str)));
        let mark = DecimalMark::of(self.cells(at)).or_else(everywhere);
        let mark = mark.unwrap_or_else(|| if is_grouped() { DecimalMark::Point } else { DecimalMark::Comma });
        NumberStyle { mark, unit: commonest(self.units(at).take(CELLS_TO_JUDGE)).unwrap_or_default().to_owned() }
    }

    /// The unit of each number but 0, which needs none.
    fn units(&self, at: usize) -> impl Iterator<Item = &str> {
        self.cells(at).filter(|&cell| cell != "0" && is_number(cell)).map(|cell| split_unit(cell).1)
    }

    /// The place of the time column, and of its time of day if that has a column of its own.
    pub(super) fn find_time(
        &self,
        layout: &Layout,
        taken: &[usize],
    ) -> Result<Option<(usize, Option<usize>)>, ReadError> {
        let is_free =
            |at: &usize| !taken.contains(at) && !layout.columns.iter().any(|name| self.find(name) == Some(*at));
        let free = || (0..self.names.len()).filter(is_free);
        let is_named = |at: &usize| is_time_name(&self.names[*at]);
        let has_dates = |at: &usize| self.mostly(*at, is_date);
        let has_numbers = |at: &usize| self.mostly(*at, is_number);
        let is_weakly_named = |&at: &usize| {
            let name = self.names[at].to_lowercase();
            let is_epoch = |cell: &str| cell.parse().is_ok_and(|number: f64| number >= 1e9);
            WEAK_TIME_NAMES.contains(&bare(&name).as_str())
                || (EPOCH_ENDINGS.iter().any(|ending| name.ends_with(ending)) && self.mostly(at, is_epoch))
        };
        let is_rising = |at: &usize| {
            let style = self.number_style(*at);
            let numbers: Vec<_> = self.cells(*at).filter_map(|cell| style.parse(cell.as_bytes())).collect();
            let count = |is: fn(&f64, &f64) -> bool| numbers.windows(2).filter(|pair| is(&pair[0], &pair[1])).count();
            count(f64::lt) > 4 * count(f64::gt)
        };
        let at = match &layout.time {
            Some(name) => Some(self.require(name)?),
            None => (free().filter(is_named).find(has_dates))
                .or_else(|| free().filter(is_named).find(has_numbers))
                .or_else(|| free().find(has_dates))
                .or_else(|| free().filter(is_weakly_named).find(is_rising)),
        };
        Ok(at.map(|at| {
            let lacks_clock = has_dates(&at) && !self.mostly(at, |cell| cell.contains(':'));
            (at, free().find(|other| lacks_clock && is_named(other) && self.mostly(*other, is_clock)))
        }))
    }

    pub(super) fn time_style(&self, at: usize, layout: &Layout) -> Result<TimeStyle, ReadError> {
        let name = &self.names[at];
        if !self.mostly(at, is_number) {
            let style = TimeStyle::of_dates(&self.cells(at).collect::<Vec<_>>(), layout.date_order);
            return style.map_err(|fault| ReadError::File(format!("column `{name}`: {fault}")));
        }
        let style = self.number_style(at);
        if let Some(unit) = layout.time_unit.or_else(|| unit_in_name(name)) {
            return Ok(TimeStyle::Counted(unit, style));
        }
        let (says_date, says_year) = (bare(name).contains("date"), bare(name) == "year");
        let is_days = |cell: &str| style.parse(cell.as_bytes()).is_some_and(|days| SPREADSHEET_DAYS.contains(&days));
        let is_finely_cut = |cell: &str| cell.rsplit_once(['.', ',']).is_some_and(|(_, fraction)| fraction.len() > 6);
        Ok(if (says_date || says_year) && self.cells(at).all(|cell| TimeStyle::Iso.parse(cell.as_bytes()).is_some()) {
            TimeStyle::Iso
        } else if self.cells(at).all(is_days) && (says_date || self.cells(at).any(is_finely_cut)) {
            TimeStyle::SpreadsheetDays(style)
        } else {
            let units = self.cells(at).filter_map(|cell| Decimal::parse(cell.split(',').next()?.as_bytes()));
            TimeStyle::Counted(commonest(units.map(Decimal::likely_unit)).unwrap_or(TimeUnit::S), style)
        })
    }

    /// The columns that the layout names, or else all numeric ones that are not `taken`.
    pub(super) fn find_observed(&self, layout: &Layout, taken: &[usize]) -> Result<Vec<(String, Observed)>, ReadError> {
        let mut observed: Vec<(String, Observed)> = Vec::new();
        for name in &layout.columns {
            let at = self.require(name)?;
            if observed.iter().any(|(_, earlier)| earlier.at == at) {
                return Err(ReadError::File(format!("`columns` names `{}` twice", self.names[at])));
            }
            let style = (!layout.symbols.contains(name)).then(|| self.number_style(at));
            if let Some(style) = &style
                && let Some(cell) = self.cells(at).find(|cell| style.parse(cell.as_bytes()).is_none())
                && self.mostly(at, |cell| style.parse(cell.as_bytes()).is_none())
            {
                return Err(ReadError::File(format!("column `{name}` holds text such as {cell:.40?}, not numbers")));
            }
            observed.push((name.clone(), Observed { at, style }));
        }
        if layout.columns.is_empty() {
            for at in (0..self.names.len()).filter(|at| !taken.contains(at) && self.is_numeric(*at)) {
                observed.push((self.names[at].clone(), Observed { at, style: Some(self.number_style(at)) }));
            }
        }
        for (_, Observed { at, style }) in &observed {
            style.iter().try_for_each(|style| self.ensure_one_unit(*at, style))?;
        }
        Ok(observed)
    }

    /// Whether a column would be observed by default.
    pub(super) fn is_numeric(&self, at: usize) -> bool {
        let is_unnamed = self.dialect.has_header && self.dialect.names[at].is_empty();
        if self.cells(at).next().is_none() {
            // It may fill later, and a file that holds nothing else still has rows.
            let may_matter = !self.is_whole || !self.dialect.has_values();
            return may_matter && !self.dialect.names[at].is_empty();
        }
        let is_row_number = is_unnamed && at == 0;
        let is_code = |cell: &str| {
            let (digits, unit) = split_unit(cell);
            unit.starts_with(|letter: char| letter.is_ascii_alphabetic()) && digits.len() + unit.len() == cell.len()
        };
        // Labels such as 2xx or 1a look like numbers with units, but have few values.
        let is_label = self.mostly(at, is_code) && self.cells(at).collect::<BTreeSet<_>>().len() <= 12;
        !is_row_number && !is_label && self.mostly(at, is_number)
    }

    /// Grafana's formatted export scales each cell: 980 ms, 1.02 s.
    fn ensure_one_unit(&self, at: usize, style: &NumberStyle) -> Result<(), ReadError> {
        let unit = &style.unit;
        match self.units(at).take_while(|_| !unit.is_empty()).find(|other| other != unit) {
            Some(other) => Err(ReadError::File(format!(
                "column `{}` mixes the units {unit:?} and {other:?}; export it unformatted, \
                 or leave it out of --columns",
                self.names[at]
            ))),
            None => Ok(()),
        }
    }

    /// An ignored column of text that tells apart rows with equal times.
    pub(super) fn likely_key(&self, time_at: usize, ignored: &[usize]) -> Option<usize> {
        ignored.iter().copied().find(|&at| tells_apart(self.sample.iter().map(|row| (&row[time_at], &row[at]))))
    }
}

/// Whether rows that share their times differ in a field. Each item is a row's time and that field.
pub(crate) fn tells_apart<T: Ord>(rows: impl Iterator<Item = (T, T)>) -> bool {
    let pairs: BTreeSet<_> = rows.collect();
    2 * pairs.len() > 3 * pairs.iter().map(|(time, _)| time).collect::<BTreeSet<_>>().len()
}

pub(crate) fn key_hint(name: &str) -> String {
    format!("rows share their times, so you may want --key '{name}'")
}
