//! Times as people and spreadsheets write them. Those with no offset are UTC.

use jiff::civil;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::number::NumberStyle;
use crate::time::{Decimal, parse_iso};
use regimed_data::Time;
use regimed_data::{DateOrder, TimeUnit};

/// Each spelling of a date, with the order that it assumes if its mirror image is a spelling too.
const DATES: [(&str, Option<DateOrder>); 19] = [
    ("%Y-%m-%d", None),
    ("%Y/%m/%d", None),
    ("%Y.%m.%d", None),
    ("%d.%m.%Y", None),
    ("%d.%m.%y", None),
    ("%d/%m/%Y", Some(DateOrder::Dmy)),
    ("%m/%d/%Y", Some(DateOrder::Mdy)),
    ("%d/%m/%y", Some(DateOrder::Dmy)),
    ("%m/%d/%y", Some(DateOrder::Mdy)),
    ("%d-%m-%Y", Some(DateOrder::Dmy)),
    ("%m-%d-%Y", Some(DateOrder::Mdy)),
    ("%d %b %Y", None),
    ("%d %B %Y", None),
    ("%d-%b-%Y", None),
    ("%d-%b-%y", None),
    ("%d/%b/%Y", None),
    ("%b %d, %Y", None),
    ("%B %d, %Y", None),
    ("%a, %d %b %Y", None),
];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
/// 1970 in a spreadsheet's count of days.
const SPREADSHEET_1970: f64 = 25_569.0;

/// How one column writes its times.
#[derive(Clone, Debug)]
pub(super) enum TimeStyle {
    /// ISO 8601, also a bare year or month.
    Iso,
    /// One of [`DATES`], then perhaps a time of day and an offset.
    Spelled(&'static str),
    Counted(TimeUnit, NumberStyle),
    SpreadsheetDays(NumberStyle),
}

impl TimeStyle {
    /// The style that reads most of these dates, or an error if day and month cannot be told apart.
    pub fn of_dates(cells: &[&str], order: Option<DateOrder>) -> Result<Self, String> {
        let count = |style: &Self| cells.iter().filter(|cell| style.parse(cell.as_bytes()).is_some()).count();
        let (mut best, mut most, mut tied) = (Self::Iso, count(&Self::Iso), false);
        for (pattern, assumed) in DATES {
            let style = Self::Spelled(pattern);
            let is_allowed = order.zip(assumed).is_none_or(|(order, assumed)| order == assumed);
            if is_allowed && cells.iter().take(8).any(|cell| parse_spelled(pattern, cell).is_some()) {
                let read = count(&style);
                if read > most {
                    (best, most, tied) = (style, read, false);
                } else if read == most && assumed.is_some() {
                    tied = true;
                }
            }
        }
        if tied {
            return Err(format!("{:?} could be day-first or month-first; add --date-order dmy or mdy", cells[0]));
        }
        Ok(best)
    }

    #[inline]
    pub fn parse(&self, cell: &[u8]) -> Option<Time> {
        match self {
            Self::Iso => parse_iso(cell).or_else(|| parse_loose_iso(str::from_utf8(cell).ok()?)),
            Self::Spelled(pattern) => parse_spelled(pattern, str::from_utf8(cell).ok()?),
            Self::Counted(unit, style) => match Decimal::parse(cell) {
                Some(number) => number.time(*unit),
                None => Decimal::parse(style.parse(cell)?.to_string().as_bytes())?.time(*unit),
            },
            Self::SpreadsheetDays(style) => {
                let milliseconds = Some((style.parse(cell)? - SPREADSHEET_1970) * 86_400e3).filter(|ms| ms.is_finite());
                (milliseconds?.round() as i64).checked_mul(1_000_000).map(Time)
            }
        }
    }
}

/// Whether `cell` is a date in any spelling.
pub(super) fn is_date(cell: &str) -> bool {
    let could_be = (6..48).contains(&cell.len()) && cell.bytes().filter(u8::is_ascii_digit).count() >= 3;
    could_be
        && fast_float2::parse::<f64, _>(cell).is_err()
        && (TimeStyle::Iso.parse(cell.as_bytes()).is_some()
            || DATES.iter().any(|(pattern, _)| parse_spelled(pattern, cell).is_some()))
}

/// Whether `cell` is a time of day.
pub(super) fn is_clock(cell: &str) -> bool {
    cell.contains(':') && parse_clock(cell).is_some()
}

fn parse_loose_iso(text: &str) -> Option<Time> {
    match text.len() {
        4 => parse_iso(format!("{text}-01-01").as_bytes()),
        7 => parse_iso(format!("{text}-01").as_bytes()),
        _ => parse_spelled(DATES[0].0, text),
    }
}

fn parse_spelled(pattern: &str, text: &str) -> Option<Time> {
    let (date, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
    let rest = text.get(length..)?;
    let (clock, offset) = match rest.trim_start_matches([' ', ',', 'T', ':', '@']) {
        "" => (civil::Time::midnight(), Offset::UTC),
        clock if clock.len() < rest.len() => parse_clock(clock)?,
        _ => return None,
    };
    Time::from_timestamp(offset.to_timestamp(date.to_date().ok()?.to_datetime(clock)).ok()?)
}

fn parse_clock(text: &str) -> Option<(civil::Time, Offset)> {
    CLOCKS.iter().find_map(|pattern| {
        let (clock, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
        let offset = match text.get(length..)?.trim_end_matches("UTC").trim() {
            "" | "Z" | "GMT" => Offset::UTC,
            zone => ["%z", "%:z"].iter().find_map(|pattern| BrokenDownTime::parse(pattern, zone).ok()?.offset())?,
        };
        Some((clock.to_time().ok()?, offset))
    })
}
