//! Times as machines write them: ISO 8601, or a number since 1970. Both are read exactly.

use jiff::civil;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::Offset;

use regimed_data::{Time, TimeUnit};

/// Why a field holds no time. The message goes on from the field's text: `"12x" is neither ...`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseTimeError {
    /// It is in no syntax of times.
    #[error("is neither a number nor an RFC 3339 time in the years 1678 to 2261")]
    Syntax,
    /// It would be a recent date in a coarser unit than the given one.
    #[error("lies in 1970 with this `time_unit`")]
    UnitTooFine,
    /// It is too large for the given unit.
    #[error("lies after the year 2261 with this `time_unit`")]
    UnitTooCoarse,
    /// It is too large for any unit.
    #[error("is too large for a time")]
    TooLarge,
}

/// A number as it was written: `digits` times ten to the `exponent`. A float would round nanoseconds away.
#[derive(Clone, Copy)]
pub(super) struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
        let (mut digits, mut exponent, mut in_fraction) = (0_u64, 0_i32, false);
        text.first().filter(|first| first.is_ascii_digit() && text.len() <= 40)?;
        for (at, &byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' if digits < 10_u64.pow(18) => {
                    digits = digits * 10 + u64::from(byte - b'0');
                    exponent -= i32::from(in_fraction);
                }
                b'0'..=b'9' => exponent += i32::from(!in_fraction),
                b'.' if !in_fraction => in_fraction = true,
                b'e' | b'E' => {
                    exponent += i32::from(str::from_utf8(&text[at + 1..]).ok()?.parse::<i8>().ok()?);
                    break;
                }
                _ => return None,
            }
        }
        Some(Self { digits: sign * i128::from(digits), exponent })
    }

    /// The number times ten to the `power`, without its fraction.
    fn scaled(self, power: i32) -> Option<i64> {
        let exponent = self.exponent + power;
        let factor = 10_i128.checked_pow(exponent.unsigned_abs())?;
        let scaled = if exponent >= 0 { self.digits.checked_mul(factor)? } else { self.digits / factor };
        scaled.try_into().ok()
    }

    /// The coarsest unit in which this is a date before the year 2262.
    pub fn likely_unit(self) -> TimeUnit {
        let units = [TimeUnit::S, TimeUnit::Ms, TimeUnit::Us];
        units.into_iter().find(|&unit| self.time(unit).is_some()).unwrap_or(TimeUnit::Ns)
    }

    pub fn time(self, unit: TimeUnit) -> Option<Time> {
        self.scaled(unit.exponent()).map(Time)
    }

    /// Whether `unit` puts this in 1970 although it is large enough to be a recent date in a coarser one.
    pub fn is_implausible_in(self, unit: TimeUnit) -> bool {
        const YEAR: i64 = 365 * 86_400 * Time::SECOND;
        self.time(unit).is_some_and(|time| time.0 < YEAR) && self.scaled(0).is_some_and(|whole| whole >= 1_000_000_000)
    }
}

/// An ISO 8601 date with an optional time and offset. With no offset it is UTC.
pub(super) fn parse_iso(text: &[u8]) -> Option<Time> {
    static PARSER: DateTimeParser = DateTimeParser::new();
    let pieces = PARSER.parse_pieces(text).ok()?;
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or(civil::Time::midnight()));
    Time::from_timestamp(pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(clock).ok()?)
}

/// A time in a message, or what is wrong with it.
pub fn parse(text: &[u8], unit: Option<TimeUnit>) -> Result<Time, ParseTimeError> {
    let Some(number) = Decimal::parse(text) else {
        return parse_iso(text).ok_or(ParseTimeError::Syntax);
    };
    match unit {
        Some(unit) if number.is_implausible_in(unit) => Err(ParseTimeError::UnitTooFine),
        Some(unit) => number.time(unit).ok_or(ParseTimeError::UnitTooCoarse),
        None => number.time(number.likely_unit()).ok_or(ParseTimeError::TooLarge),
    }
}
