//! The lasting test: how far the last hours lie from the nearest of the same hours on any of the last 14 days.
//!
//! That one distance knows weekends, weekly jobs, jobs that are missing or overrun, changes of the clocks and leaks,
//! with no model of any of them.

use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, DAYS, SLACK};
use super::clock::{BIN, BINS_A_DAY, LocalTime};
use super::limits::JumpLimits;
use super::long_run::LongRun;
use super::magnitudes::Maxima;
use super::tuning;

/// Some of the latest bins, compared as the means of a few equal parts.
#[derive(Clone, Copy)]
pub struct Stretch {
    parts: usize,
    part_bins: usize,
}

/// The places of the two stretches in an array: half an hour, and three hours.
pub const SHORT: usize = 0;
pub const LONG: usize = 1;
pub const STRETCHES: [Stretch; 2] = [Stretch { parts: 2, part_bins: 1 }, Stretch { parts: 3, part_bins: 4 }];
const MOST_PARTS: usize = 3;
const SHIFTS: usize = 2 * SLACK + 1;
/// The bins of an earlier day that the longer one is compared with, at all its shifts.
const MOST_BINS: usize = STRETCHES[LONG].bins() + SHIFTS;
/// The same day of the week comes first, and then yesterday.
const DAYS_BACK: [usize; DAYS] = [7, 14, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13];

impl Stretch {
    pub const fn bins(self) -> usize {
        self.parts * self.part_bins
    }

    /// The mean of one part of bins that are latest first.
    #[inline(always)]
    fn mean(self, bins: &[f64], part: usize) -> f64 {
        bins[part * self.part_bins..][..self.part_bins].iter().sum::<f64>() / self.part_bins as f64
    }

    #[inline(always)]
    fn means(self, bins: &[f64]) -> [f64; MOST_PARTS] {
        std::array::from_fn(|part| if part < self.parts { self.mean(bins, part) } else { 0.0 })
    }
}

/// A stretch beside the example that is nearest to it.
#[derive(Clone, Copy)]
pub struct Comparison {
    /// In the column's unit. It is infinite if there is no example.
    pub distance: f64,
    /// The same for this day of earlier weeks alone or, until there is one, for yesterday.
    pub same_day_distance: f64,
    /// The part that differs most, and what the example has there.
    pub value: f64,
    pub expected: f64,
    /// How many bins ago the difference began.
    pub bins: usize,
    /// How far the latest bin lies above the example's.
    pub latest_excess: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LastingTest {
    /// Each day's largest distance, by stretch.
    days: [Maxima; 2],
    /// Their usual worst, once there is one.
    usual: Option<[f64; 2]>,
    /// After a new normal, the bins before it are also examples when multiplied by this. Then how many bins ago it began.
    rescaled: Option<(f64, usize)>,
    /// How many days back the last nearest example was, by stretch.
    nearest_day: [u8; 2],
}

impl LastingTest {
    pub const MOST_BYTES: usize = 2 * DAYS;

    /// Follows the calendar's new `bins`, of which `days` were the last of a day.
    pub fn advance(&mut self, bins: usize, days: usize) {
        self.rescaled =
            self.rescaled.map(|(factor, ago)| (factor, ago + bins)).filter(|&(_, ago)| ago < DAYS * BINS_A_DAY);
        if days > 0 {
            self.days.iter_mut().for_each(|maxima| maxima.close(DAYS));
            let usual = self.days.each_ref().map(|maxima| maxima.all().usual_worst(tuning::DISTANCE_TAIL));
            self.usual = usual.iter().all(|usual| !usual.is_nan()).then_some(usual);
        }
    }

    /// Takes the last day as normal, and the rest of the week as likely to have moved in proportion.
    pub fn accept_last_day(&mut self, calendar: &mut Calendar, trouble_bins: usize) {
        let day_before = |ago: usize| calendar.mean_of(ago + 1..ago + BINS_A_DAY + 1);
        let before = [7 * BINS_A_DAY, trouble_bins].map(day_before).into_iter().find(|mean| !mean.is_nan());
        self.rescaled =
            before.map(|before| (day_before(0) / before, trouble_bins)).filter(|(factor, _)| factor.is_finite());
        calendar.mark_normal(BINS_A_DAY + 2 * SLACK);
    }

    /// The distance at which a stretch has a score of 1, at this `level`. NaN for the first days.
    pub fn limit(&self, stretch: usize, level: f64, interval: f64, jumps: &JumpLimits, long_run: &LongRun) -> f64 {
        let Some(usual) = self.usual else { return f64::NAN };
        let own = match stretch {
            SHORT => tuning::SHORT_FACTOR * usual[SHORT] + tuning::SHORT_NOISE_FACTOR * jumps.noise,
            _ => tuning::LONG_FACTOR * usual[LONG],
        };
        let drift = (tuning::DRIFT_PART * level.abs()).min(tuning::DRIFT_SPREADS * long_run.spread());
        let one_count = long_run.resolution * (interval / (STRETCHES[stretch].part_bins as f64 * BIN)).min(1.0);
        own + drift + one_count + tuning::RESOLUTION_PART * (long_run.resolution + jumps.burst_floor)
    }

    /// Finds the nearest example, and notes its distance. The latest `trouble_bins` are no examples.
    #[inline(always)]
    pub fn compare(
        &mut self,
        stretch: usize,
        calendar: &Calendar,
        local: LocalTime,
        trouble_bins: usize,
    ) -> Option<Comparison> {
        let shape = STRETCHES[stretch];
        let mut latest = [0.0; MOST_BINS];
        (1..=shape.bins()).for_each(|ago| latest[ago - 1] = calendar.mean(ago));
        let means = shape.means(&latest);
        if means.iter().any(|mean| mean.is_nan()) {
            return None;
        }
        // No nearer example could matter: it would be no evidence, and not the day's largest distance.
        let near_enough = self
            .usual
            .filter(|_| trouble_bins == 0)
            .map_or(0.0, |usual| usual[stretch].min(self.days[stretch].open().max(0.0)));
        let (mut nearest, mut same_day_distance) = ((f64::INFINITY, [0.0; MOST_BINS]), f64::INFINITY);
        // The day that was nearest last time is the likeliest to end the search at once.
        let hint = Some(self.nearest_day[stretch].into()).filter(|&days| days > 0 && trouble_bins == 0);
        for days in hint.into_iter().chain(DAYS_BACK.into_iter().filter(|&days| Some(days) != hint)) {
            let first = local.lag(days) + 1 - SLACK;
            let rescaled = self.rescaled.filter(|&(_, ago)| first > ago).map(|(factor, _)| factor);
            for factor in [Some(1.0), rescaled].into_iter().flatten() {
                let mut example = [f64::NAN; MOST_BINS];
                let skipped = (trouble_bins + 1).saturating_sub(first).min(shape.bins() + SHIFTS);
                calendar.read_normal(first + skipped, factor, &mut example[skipped..shape.bins() + SHIFTS]);
                let (distance, shift) = nearest_shift(shape, &means, &example);
                if distance < nearest.0 {
                    example.copy_within(shift.., 0);
                    (nearest, self.nearest_day[stretch]) = ((distance, example), days as u8);
                }
            }
            if days == DAYS || (days == 1 && same_day_distance == f64::INFINITY) {
                same_day_distance = nearest.0;
            }
            if nearest.0 <= near_enough {
                break;
            }
        }
        let (distance, example) = nearest;
        if distance == f64::INFINITY {
            return None;
        }
        self.days[stretch].note(distance);
        let expected = shape.means(&example);
        let gap = |part: &usize| (means[*part] - expected[*part]).abs();
        let worst = (0..shape.parts).max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
        let earliest = (0..shape.parts).rfind(|part| 2.0 * gap(part) >= gap(&worst)).unwrap_or(worst);
        Some(Comparison {
            distance,
            same_day_distance: same_day_distance.max(distance),
            value: means[worst],
            expected: expected[worst],
            bins: (earliest + 1) * shape.part_bins,
            latest_excess: latest[0] - (example[0] + example[1] + expected[0]) / 3.0,
        })
    }
}

/// The least Euclidean distance of `means` from `example` at any shift, and that shift. A part is matched by anything
/// between two neighbouring shifts, since a job need not start where a bin does. A bin that is NaN rules a shift out.
#[inline(always)]
fn nearest_shift(shape: Stretch, means: &[f64; MOST_PARTS], example: &[f64; MOST_BINS]) -> (f64, usize) {
    let mut distances = [0.0; SHIFTS];
    for (part, mean) in means[..shape.parts].iter().enumerate() {
        let mut shifted = [0.0; SHIFTS + 1];
        shifted.iter_mut().zip(0..).for_each(|(mean, shift)| *mean = shape.mean(&example[shift..], part));
        for (distance, pair) in distances.iter_mut().zip(shifted.windows(2)) {
            let gap = (mean - 0.5 * (pair[0] + pair[1])).abs() - 0.5 * (pair[0] - pair[1]).abs();
            let gap = if gap < 0.0 { 0.0 } else { gap };
            *distance += gap * gap;
        }
    }
    let nearer =
        |nearest: (f64, usize), (distance, shift)| if distance < nearest.0 { (distance, shift) } else { nearest };
    let (distance, shift) = distances.into_iter().zip(0..).fold((f64::INFINITY, 0), nearer);
    (distance.sqrt(), shift)
}
