//! Reads running totals as rates, because a raw total never returns to a level that it has left.

use serde::{Deserialize, Serialize};

use super::refresh::Refresh;
use super::tuning::{COUNTER_STEPS, RESTART_FRACTION, RESTART_RISES, RESTART_STEPS, REVERSAL_STEPS};
use crate::plan::Settings;
use regimed_data::or_missing;

/// Whether a column is a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// It is.
    Always,
    /// It is not.
    Never,
    /// It is from its first row, and for as long as it behaves as one.
    UntilDisproved,
    /// It is once it has only risen, or only fallen, and for as long as it behaves as one.
    IfMonotonic,
}

impl Counting {
    /// A given model describes the values as they are, and motion rises for long stretches without being a count.
    #[inline]
    pub fn of(settings: &Settings, column: &str) -> Self {
        match &settings.options().counters {
            Some(names) if names.iter().any(|name| name == column) => Self::Always,
            None if settings.model().is_none() && column.ends_with("_total") => Self::UntilDisproved,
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
    #[serde(default)]
    refresh: Refresh,
}

impl Counter {
    /// Whether values are being turned into rates.
    pub fn is_rate(&self) -> bool {
        self.direction != 0
    }

    /// The value itself, or its rate per `unit` of `clock`. The rate is missing across a reset, with no clock, and
    /// between the refreshes of a counter that is polled more often than it is updated.
    #[inline]
    pub fn read(&mut self, counting: Counting, value: f64, clock: Option<i64>, unit: f64) -> f64 {
        if counting == Counting::Never || value.is_nan() {
            self.direction *= i8::from(counting != Counting::Never);
            return value;
        }
        let Some(clock) = clock else { return if self.is_rate() { f64::NAN } else { value } };
        let (before, then) = self.last.unwrap_or((value, i64::MAX));
        if counting == Counting::Always || (counting == Counting::UntilDisproved && self.last.is_none()) {
            self.direction = 1;
        } else if value != before {
            self.count_step(before, value, self.rates[0] * clock.abs_diff(then) as f64 / unit);
        }
        let is_stale = self.refresh.is_stale(value != before);
        if self.is_rate() && (clock == then || is_stale) {
            // Any rise, and any time that has passed, count towards the next rate.
            return f64::NAN;
        }
        if !is_stale {
            self.last = Some((value, clock));
        }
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

    #[inline]
    fn count_step(&mut self, before: f64, value: f64, usual_rise: f64) {
        let restarted = (RESTART_FRACTION * before).max(if self.is_rate() { RESTART_RISES * usual_rise } else { 0.0 });
        let [up, down] = &mut self.net_steps;
        let (gains, loses) = if value > before { (up, down) } else { (down, up) };
        let cost = if (0.0..restarted).contains(&value) { RESTART_STEPS } else { REVERSAL_STEPS };
        *gains = (*gains + 1).min(COUNTER_STEPS);
        *loses = loses.saturating_sub(cost).max(-2 * REVERSAL_STEPS);
        let needed = |direction| if self.direction == direction { -REVERSAL_STEPS } else { COUNTER_STEPS };
        let [rises, falls] = [self.net_steps[0] >= needed(1), self.net_steps[1] >= needed(-1)];
        self.direction = i8::from(rises) - i8::from(falls);
    }
}
