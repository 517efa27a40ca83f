//! Reads running totals as rates, because a raw total never returns to a level that it has left.

use serde::{Deserialize, Serialize};

use crate::plan::Settings;
use regimed_data::or_missing;

/// So many steps one way, and none back, make a column a counter.
const COUNTER_STEPS: i32 = 12;
/// A step back cancels so many steps forward: a restart is rare, noise is not.
const REVERSAL_STEPS: i32 = 32;
/// The most steps that are counted, so that a column which stops counting is noticed at its third step back.
const MOST_STEPS: i32 = COUNTER_STEPS + 2 * REVERSAL_STEPS;

/// Whether a column is a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// It is.
    Always,
    /// It is not.
    Never,
    /// It is for as long as it only rises, or only falls, apart from resets.
    IfMonotonic,
}

impl Counting {
    /// A given model describes the values as they are, and motion rises for long stretches without being a count.
    #[inline]
    pub fn of(settings: &Settings, column: &str) -> Self {
        match &settings.options().counters {
            Some(names) if names.iter().any(|name| name == column) => Self::Always,
            None if settings.model().is_none() && column.ends_with("_total") => Self::Always,
            None if !settings.is_fixed() && settings.window().is_none() => Self::IfMonotonic,
            _ => Self::Never,
        }
    }
}

/// Turns one column into a rate, if it is a counter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counter {
    /// The last value, and its clock.
    last: Option<(f64, i64)>,
    /// The last rates, newest first.
    rates: [f64; 4],
    /// The steps up and the steps down, each less what the other has cancelled.
    net_steps: [i32; 2],
    /// 1 while it is read as counting up, -1 down, and 0 as it is.
    direction: i8,
}

impl Counter {
    /// Whether values are being turned into rates.
    pub fn is_rate(&self) -> bool {
        self.direction != 0
    }

    /// The value itself, or its rate per `unit` of `clock`. The rate across a reset, or with no clock, is missing.
    #[inline]
    pub fn read(&mut self, counting: Counting, value: f64, clock: Option<i64>, unit: f64) -> f64 {
        if counting == Counting::Never || value.is_nan() {
            self.direction *= i8::from(counting != Counting::Never);
            return value;
        }
        let Some(clock) = clock else { return if self.is_rate() { f64::NAN } else { value } };
        let (before, then) = self.last.unwrap_or((value, i64::MAX));
        if counting == Counting::Always {
            self.direction = 1;
        } else if value != before {
            self.count_step(value > before);
        }
        if self.is_rate() && clock == then {
            // No time has passed, so this rise counts towards the next rate.
            return f64::NAN;
        }
        self.last = Some((value, clock));
        if !self.is_rate() {
            return value;
        }
        if clock < then || (value - before) * f64::from(self.direction) < 0.0 {
            return f64::NAN;
        }
        let elapsed = clock.abs_diff(then) as f64 / unit;
        let rate = (value - before) / elapsed;
        // Equal steps of a large total differ in their last bits, which must not look like noise.
        let rounding = 4.0 * f64::EPSILON * value.abs().max(before.abs()) / elapsed;
        let rate = self.rates.into_iter().find(|earlier| (rate - earlier).abs() <= rounding).unwrap_or(rate);
        self.rates = [rate, self.rates[0], self.rates[1], self.rates[2]];
        or_missing(rate)
    }

    fn count_step(&mut self, rose: bool) {
        let [up, down] = &mut self.net_steps;
        let (gains, loses) = if rose { (up, down) } else { (down, up) };
        *gains = (*gains + 1).min(MOST_STEPS);
        *loses = loses.saturating_sub(REVERSAL_STEPS);
        let needed = |direction| if self.direction == direction { 0 } else { COUNTER_STEPS };
        self.direction = i8::from(self.net_steps[0] >= needed(1)) - i8::from(self.net_steps[1] >= needed(-1));
    }
}
