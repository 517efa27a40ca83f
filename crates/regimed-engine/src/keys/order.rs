//! Which of a key's rows are late or repeated.
//!
//! There is no clock to show that a row is dated in the future, so the rows after it show it: they carry on from
//! the time before it, far below its own.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use regimed_data::{DropReason, Time, mix};

/// The last row was from the future if the next lies over this many steps before it.
const FUTURE_STEPS: i64 = 4;
/// With no step to go by, only a leap this long is taken for a wrong clock.
const LONG_LEAP: i64 = 3600 * Time::SECOND;
/// So many late rows in a run, all inside a long leap, mean that a wrong clock has been put right.
const ROWS_TO_RESET: u8 = 16;
/// How many rows with one time are remembered.
const MAX_DIGESTS: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Order {
    last: Option<Time>,
    /// The time before `last`, and how long after its own predecessor it came.
    previous: Option<Time>,
    step: i64,
    /// The ends of the latest long leap. A replay of old rows never falls between them.
    leap: Option<(Time, Time)>,
    late_in_leap: u8,
    /// The rows seen at `last`.
    digests: SmallVec<[u64; 2]>,
}

impl Order {
    /// Moves on to `time`, unless it is late.
    #[inline]
    pub fn advance(&mut self, time: Time) -> Result<(), DropReason> {
        match self.last {
            Some(last) if time == last => return Ok(()),
            Some(last) if time < last => self.turn_back(time, last)?,
            Some(last) => {
                self.step = self.previous.map_or(0, |previous| gap(previous, last));
                self.previous = Some(last);
                if gap(last, time) > LONG_LEAP.max(self.step.saturating_mul(ROWS_TO_RESET.into())) {
                    self.leap = Some((last, time));
                }
            }
            None => {}
        }
        (self.last, self.late_in_leap) = (Some(time), 0);
        self.digests.clear();
        Ok(())
    }

    #[cold]
    fn turn_back(&mut self, time: Time, last: Time) -> Result<(), DropReason> {
        let last_was_future = match self.previous {
            Some(previous) => {
                let step = self.step.max(gap(previous, time));
                time > previous && gap(time, last) > step.saturating_mul(FUTURE_STEPS)
            }
            None => gap(time, last) > LONG_LEAP,
        };
        let in_leap = self.leap.is_some_and(|(from, to)| from < time && time < to);
        self.late_in_leap = if in_leap { self.late_in_leap + 1 } else { 0 };
        if !last_was_future && self.late_in_leap < ROWS_TO_RESET {
            return Err(DropReason::Late);
        }
        (self.previous, self.leap) = (Some(self.previous.map_or(time, |previous| previous.min(time))), None);
        Ok(())
    }

    /// Remembers a row at the current time, unless it is a repeat.
    #[inline]
    pub fn note(&mut self, digest: u64) -> Result<(), DropReason> {
        if self.digests.contains(&digest) {
            return Err(DropReason::Repeat);
        }
        if self.digests.len() == MAX_DIGESTS {
            self.digests.drain(..MAX_DIGESTS / 2);
        }
        self.digests.push(digest);
        Ok(())
    }
}

fn gap(from: Time, to: Time) -> i64 {
    to.0.saturating_sub(from.0)
}

/// A hash of a row's values, in any order.
pub(super) fn digest(places: &[(usize, f64)]) -> u64 {
    places.iter().fold(0, |hash, &(place, value)| hash.wrapping_add(mix(mix(0, place as u64), value.to_bits())))
}
