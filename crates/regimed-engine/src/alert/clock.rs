//! A key's own time, as its rows give it, and the quarter-hours into which it falls.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regimed_data::Time;
use serde::{Deserialize, Serialize};

use super::tuning::{DAY, HOUR, MINUTE};

/// The length of a bin of the calendar, in seconds.
pub const BIN: f64 = 15.0 * MINUTE;
pub const BINS_AN_HOUR: usize = (HOUR / BIN) as usize;
pub const BINS_A_DAY: usize = (DAY / BIN) as usize;
/// Rows that are so many of their usual intervals apart have a gap between them.
const GAP_INTERVALS: f64 = 2.5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RowClock {
    /// Seconds since 1970, of the first row and the latest.
    span: Option<(f64, f64)>,
    /// The last three times between rows.
    intervals: [f64; 3],
    /// The number of the bin that takes the next row.
    open_bin: i64,
    /// Whether the rows have times. Those that do not count as minutes.
    is_timed: bool,
    /// The last row was dated far from the others, and was passed over.
    has_leapt: bool,
}

/// Where one row stands in time.
#[derive(Clone, Debug)]
pub struct Tick {
    pub now: f64,
    /// Since the first row.
    pub age: f64,
    /// Since the row before.
    pub elapsed: f64,
    /// The usual time between rows, or 0 until it is known.
    pub interval: f64,
    /// The bins that ended between the last row and this one.
    pub skipped: Range<i64>,
    /// The bins that end before the next row is due. They close with this one, which saves sparse rows a long wait.
    pub completed: Range<i64>,
    pub is_timed: bool,
}

impl Tick {
    pub fn follows_gap(&self) -> bool {
        self.elapsed > GAP_INTERVALS * self.interval
    }
}

/// What a row's time does to the clock.
pub enum Advance {
    To(Tick),
    /// One row far from the others may be a wrong clock, so it takes a second to move this one.
    Unconfirmed,
    /// Time has gone back by more than a day, so all that was timed by it is void.
    Reversed,
}

impl RowClock {
    #[inline]
    pub fn advance(&mut self, time: Option<Time>, index: u64) -> Advance {
        let stated = time.map(|time| time.0 as f64 / Time::SECOND as f64);
        let (start, last) = *self.span.get_or_insert_with(|| {
            let start = stated.unwrap_or(index as f64 * MINUTE);
            (self.is_timed, self.open_bin) = (stated.is_some(), bin_of(start));
            (start, start)
        });
        let time = if self.is_timed { stated.unwrap_or(last) } else { index as f64 * MINUTE };
        let leaps = (time - last).abs() > DAY.max(GAP_INTERVALS * self.interval());
        if !std::mem::replace(&mut self.has_leapt, leaps) && leaps {
            return Advance::Unconfirmed;
        } else if leaps && time < last {
            *self = Self::default();
            return Advance::Reversed;
        }
        let now = time.max(last);
        if now > last {
            let [newest, second, _] = self.intervals;
            self.intervals = if newest == 0.0 { [now - last; 3] } else { [now - last, newest, second] };
        }
        let (interval, open) = (self.interval(), self.open_bin);
        let own = open.max(bin_of(now));
        self.open_bin = own.max(bin_of(now + interval));
        self.span = Some((start, now));
        let (skipped, completed) = (open..own, own..self.open_bin);
        Advance::To(Tick {
            now,
            age: now - start,
            elapsed: now - last,
            interval,
            skipped,
            completed,
            is_timed: self.is_timed,
        })
    }

    /// The median of the last three, which one gap does not move.
    #[inline]
    fn interval(&self) -> f64 {
        let [a, b, c] = self.intervals;
        c.clamp(a.min(b), a.max(b))
    }
}

#[inline]
fn bin_of(seconds: f64) -> i64 {
    (seconds as i64).div_euclid(BIN as i64)
}

/// Finds the same local time on earlier days. Bins are numbered in UTC, so a change of `timezone` loses nothing.
#[derive(Clone, Copy)]
pub struct LocalTime<'a> {
    pub zone: Option<&'a TimeZone>,
    pub now: f64,
}

impl LocalTime<'_> {
    /// How many bins ago it was this time of day, so many `days` back.
    pub fn lag(self, days: usize) -> usize {
        let Some(zone) = self.zone else { return days * BINS_A_DAY };
        let offset = |at: f64| Timestamp::from_second(at as i64).map_or(0, |at| zone.to_offset(at).seconds());
        let moved = (offset(self.now) - offset(self.now - days as f64 * DAY)) / BIN as i32;
        let hour = BINS_AN_HOUR as isize;
        (days * BINS_A_DAY).saturating_add_signed(-(moved as isize).clamp(-hour, hour))
    }
}
