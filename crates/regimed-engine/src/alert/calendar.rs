//! One column's mean in each quarter-hour of the last two weeks, in two bytes for each.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::clock::{BINS_A_DAY, BINS_AN_HOUR, LocalTime};
use super::tuning;

pub const DAYS: usize = 14;
/// The same time on another day is anywhere within so many bins, since jobs start late and clocks change.
pub const SLACK: usize = BINS_AN_HOUR;
/// The oldest day needs room for the longest window and its slack. Bins leave some at a time.
const CAPACITY: usize = DAYS * BINS_A_DAY + 2 * CHUNK;
const CHUNK: usize = 8 * BINS_AN_HOUR;
/// Trouble that has come so many times at the same time of day is normal.
const RECURRENCES: u16 = 3;

/// A bin is a float with a sign, six bits of exponent and seven of fraction, and then two bits that count trouble.
const TROUBLE_BITS: u16 = 0b11;
const SIGN_BIT: u16 = 1 << 15;
const MISSING: u16 = SIGN_BIT;
/// From the bits of an `f64` to those of a bin: the fraction that is lost, and the exponent of 2^-63.
const LOST_BITS: u32 = 45;
const LEAST_EXPONENT: u64 = (1023 - 63) << 7;

/// Bins are counted back from now: the one that ended last is 1 ago.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calendar {
    /// A bin holds (mean - `origin`) / `unit`, which lies within ±1 and so does not depend on the column's unit.
    origin: f64,
    unit: f64,
    /// Oldest first.
    bins: Vec<u16>,
}

impl Calendar {
    pub const MOST_BYTES: usize = CAPACITY * size_of::<u16>();

    /// Appends `count` bins with this mean, which is NaN if they had no rows.
    pub fn push(&mut self, mean: f64, count: usize) {
        if self.unit == 0.0 && self.bins.iter().rev().all(|&bin| bin & !TROUBLE_BITS == MISSING) {
            self.origin = mean;
        }
        let offset = (mean - self.origin).abs();
        if self.unit == 0.0 && offset > 1e-12 * mean.abs() {
            self.unit = offset;
        } else if self.unit > 0.0 && offset > self.unit {
            // A power of two changes no fraction.
            self.recode(self.origin, self.unit * ((offset / self.unit).log2().round() + 1.0).exp2());
        }
        let (bin, count) = (self.encode(mean), count.min(CAPACITY));
        let excess = (self.bins.len() + count).saturating_sub(CAPACITY);
        self.bins.drain(..excess.next_multiple_of(CHUNK).min(self.bins.len()));
        self.bins.reserve_exact((self.bins.len() + count).next_multiple_of(CHUNK) - self.bins.len());
        self.bins.resize(self.bins.len() + count, bin);
    }

    /// Keeps the bins precise for a column that has drifted from its origin by many times its `spread`.
    pub fn follow(&mut self, mean: f64, spread: f64) {
        let drift = (mean - self.origin).abs();
        if self.unit > 0.0 && drift > 16.0 * spread {
            let furthest = (1..=self.bins.len()).map(|ago| (self.mean(ago) - mean).abs()).fold(0.0, f64::max);
            self.recode(mean, furthest);
        }
    }

    fn recode(&mut self, origin: f64, unit: f64) {
        let new = Self { origin, unit, bins: Vec::new() };
        let bins = self.bins.iter().map(|&bin| new.encode(self.decode(bin)) | bin & TROUBLE_BITS).collect();
        *self = Self { bins, ..new };
    }

    fn encode(&self, mean: f64) -> u16 {
        if mean.is_nan() {
            return MISSING;
        }
        // Through `f32`, so that the last bits of a mean cannot decide a tie.
        let offset = if self.unit > 0.0 { f64::from(((mean - self.origin) / self.unit) as f32) } else { 0.0 };
        let rounded = (offset.abs().min(1.0).to_bits() + (1 << (LOST_BITS - 1))) >> LOST_BITS;
        let size = (rounded.saturating_sub(LEAST_EXPONENT) as u16) << 2;
        if offset < 0.0 && size > 0 { size | SIGN_BIT } else { size }
    }

    #[inline]
    fn decode(&self, bin: u16) -> f64 {
        let (sign, size) = (u64::from(bin & SIGN_BIT) << 48, u64::from((bin & !SIGN_BIT) >> 2));
        let offset = f64::from_bits(if size == 0 { 0 } else { sign | (size + LEAST_EXPONENT) << LOST_BITS });
        if bin & !TROUBLE_BITS == MISSING { f64::NAN } else { self.origin + self.unit * offset }
    }

    #[inline]
    fn bin(&self, ago: usize) -> u16 {
        self.bins.get(self.bins.len().wrapping_sub(ago)).copied().unwrap_or(MISSING)
    }

    /// NaN if the bin had no rows.
    #[inline]
    pub fn mean(&self, ago: usize) -> f64 {
        self.decode(self.bin(ago))
    }

    /// Writes `factor` times the mean of each bin from `first` back, as far as there are any. One that is no example
    /// of what is normal gives NaN.
    #[inline(always)]
    pub fn read_normal(&self, first: usize, factor: f64, means: &mut [f64]) {
        let bins = &self.bins[..(self.bins.len() + 1).saturating_sub(first)];
        means.iter_mut().zip(bins.iter().rev()).for_each(|(mean, &bin)| *mean = factor * self.decode_normal(bin));
    }

    #[inline(always)]
    fn decode_normal(&self, bin: u16) -> f64 {
        let mean = self.decode(bin);
        if matches!(bin & TROUBLE_BITS, 0 | RECURRENCES) { mean } else { f64::NAN }
    }

    /// Whether the bin is normal only because its trouble has recurred.
    pub fn has_recurred(&self, ago: usize) -> bool {
        self.bin(ago) & TROUBLE_BITS == RECURRENCES
    }

    /// The mean of those of these bins that had rows.
    pub fn mean_of(&self, ago: Range<usize>) -> f64 {
        let present = ago.map(|ago| self.mean(ago)).filter(|mean| !mean.is_nan());
        let (count, sum) = present.fold((0.0, 0.0), |(count, sum), mean| (count + 1.0, sum + mean));
        sum / count
    }

    /// How far the mean usually moves from so many `bins` ago to the next bin: the median of yesterday and this day of
    /// the last two weeks, so that no one day's event counts.
    pub fn usual_change(&self, bins: usize, local: LocalTime) -> f64 {
        let [day, week, fortnight] = [1, 7, DAYS].map(|days| {
            let [next, earlier] = [0, bins].map(|ago| self.decode_normal(self.bin(local.lag(days) + ago)));
            Some(next - earlier).filter(|change| !change.is_nan()).unwrap_or(0.0)
        });
        day.clamp(week.min(fortnight), week.max(fortnight))
    }

    /// Whether this time of the week has been seen, with the hours before it that a comparison needs.
    pub fn has_seen(&self, local: LocalTime) -> bool {
        [7, DAYS].into_iter().any(|days| (1..=SLACK).any(|ago| !self.mean(local.lag(days) + 3 * SLACK + ago).is_nan()))
    }

    /// Takes the latest `count` bins out of the examples, unless the same time has now been in such trouble three times.
    pub fn mark_trouble(&mut self, count: usize, expected: f64, local: LocalTime) {
        for ago in 1..=count.min(self.bins.len()) {
            let earlier = (1..=7).map(|days| ago + local.lag(days)).flat_map(|same| same - SLACK..=same + SLACK);
            let mean = self.mean(ago);
            let differs = |then: usize| (self.mean(then) - mean).abs() > tuning::ALIKE_PART * (mean - expected).abs();
            let times =
                earlier.filter(|&then| !differs(then)).map(|then| self.bin(then) & TROUBLE_BITS).max().unwrap_or(0) + 1;
            self.set_trouble(ago, times.min(RECURRENCES));
        }
    }

    /// Makes the latest `count` bins examples.
    pub fn mark_normal(&mut self, count: usize) {
        (1..=count.min(self.bins.len())).for_each(|ago| self.set_trouble(ago, 0));
    }

    fn set_trouble(&mut self, ago: usize, times: u16) {
        let place = self.bins.len() - ago;
        self.bins[place] = self.bins[place] & !TROUBLE_BITS | times;
    }
}
