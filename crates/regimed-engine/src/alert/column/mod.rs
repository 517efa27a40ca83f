//! One column's two tests, and the trouble that it is in.

mod bins;
mod rows;

use regimed_data::{Band, Resolution};
use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, SLACK};
use super::clock::{BIN, LocalTime, Tick};
use super::gains::Gains;
use super::lasting::LastingTest;
use super::limits::{JumpHistory, JumpLimits, SPIKE};
use super::long_run::LongRun;
use super::open_bin::OpenBin;
use super::sudden::RunningMeans;
use super::trouble::{Findings, Trouble};
use super::tuning::{self, HOUR};

/// What all columns share at one row.
pub struct Moment<'a> {
    pub tick: &'a Tick,
    pub local: LocalTime<'a>,
    pub gains: Gains,
    /// What every limit is multiplied by.
    pub strictness: f64,
    /// The key is too young for anything to be trouble.
    pub is_learning: bool,
}

impl Moment<'_> {
    /// Rows that are further apart than this say too little about the time of day.
    fn has_calendar(&self) -> bool {
        self.tick.is_timed && self.tick.interval <= 1.5 * HOUR
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnMonitor {
    /// Absent until the first value, and after a long time with none.
    means: Option<RunningMeans>,
    missing_for: f64,
    limits: JumpLimits,
    long_run: LongRun,
    bin: OpenBin,
    pub trouble: Option<Box<Trouble>>,
    /// The lowest and highest level of the regimes among which the key moves at no fixed time.
    pub habitual: Option<[f64; 2]>,
    jumps: JumpHistory,
    /// How many of the latest bins are free of trouble.
    calm_bins: usize,
    calendar: Calendar,
    lasting: LastingTest,
}

impl ColumnMonitor {
    pub const MOST_BYTES: usize = size_of::<Self>()
        + size_of::<Trouble>()
        + JumpHistory::MOST_BYTES
        + Calendar::MOST_BYTES
        + LastingTest::MOST_BYTES;

    #[inline]
    pub fn observe(&mut self, value: f64, moment: &Moment) -> Findings {
        let (tick, mut found) = (moment.tick, Findings::default());
        if !tick.skipped.is_empty() {
            self.skip_bins(moment, &mut found);
        }
        if let Some(trouble) = &mut self.trouble {
            // A gap is no calm.
            trouble.calm_needed -= if tick.follows_gap() { tick.interval } else { tick.elapsed };
        }
        self.missing_for += tick.elapsed;
        if !value.is_nan() {
            self.test_row(value, moment, &mut found);
        }
        if !tick.completed.is_empty() {
            self.close_bins(tick.completed.clone(), moment, &mut found);
        }
        if self.trouble.take_if(|trouble| trouble.calm_needed <= 0.0).is_some() {
            found.ended.get_or_insert(Resolution::Recovered);
        }
        found
    }

    /// What is expected of the next row.
    #[inline]
    pub fn band(&self, strictness: f64) -> Band {
        let level = self.means.as_ref().map_or(f64::NAN, |means| means.level);
        let expected = self.trouble.as_ref().map_or(level, |trouble| trouble.baseline.unwrap_or(trouble.expected));
        let [up, down] = self.limits.sudden[SPIKE].map(|limit| strictness * limit);
        let [low, high] = self.habitual.unwrap_or([f64::NAN; 2]);
        Band { expected, low: low.min(expected - down), high: high.max(expected + up) }
    }

    /// The lowest and highest level around a `stay` that has just ended, with a margin, if the column jumped then
    /// and was far from its usual level.
    pub fn levels_of(&self, stay: f64) -> Option<[f64; 2]> {
        let means: Vec<_> = (1..=(stay / BIN) as usize + SLACK).map(|ago| self.calendar.mean(ago)).collect();
        let step = means.windows(3).map(|bins| (bins[0] - bins[2]).abs()).fold(0.0, f64::max);
        let [low, high] = [f64::min, f64::max].map(|extreme| means.iter().copied().fold(f64::NAN, extreme));
        let margin = tuning::HABIT_MARGIN * step;
        // The regime is announced some rows late, so the last bins may lie after the stay.
        let inside = self.calendar.mean_of(2..(stay / BIN) as usize + 2);
        let least = tuning::HABIT_SPREADS * self.long_run.spread();
        (step > least && (inside - self.long_run.mean).abs() > least).then_some([low - margin, high + margin])
    }

    /// Takes the levels of such a stay as ones that the column may have at any time.
    pub fn make_habit(&mut self, stay: f64) {
        if let Some(new) = self.levels_of(stay) {
            let old = self.habitual.unwrap_or(new);
            self.habitual = Some([old[0].min(new[0]), old[1].max(new[1])]);
        }
    }

    fn is_habitual(&self, value: f64) -> bool {
        self.habitual.is_some_and(|[low, high]| low <= value && value <= high)
    }

    fn renew_limits(&mut self, moment: &Moment) {
        let calendar = moment.has_calendar().then_some((&self.calendar, moment.local));
        self.limits = self.jumps.limits(calendar, &self.long_run, moment.tick.interval);
    }
}
