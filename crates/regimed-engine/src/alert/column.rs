//! One column's two tests, and the trouble that it is in.

use regimed_data::{Band, Resolution};
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::clock::{BIN, BINS_A_DAY, BINS_AN_HOUR, LocalTime, Tick};
use super::lasting::{Comparison, LONG, LastingTest, SHORT, STRETCHES};
use super::limits::{JumpHistory, JumpLimits, PLATEAU, SPIKE, UP};
use super::long_run::LongRun;
use super::policy::Evidence;
use super::sudden::{self, Gains, RunningMeans};
use super::tuning::{self, DAY, HOUR};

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

/// From a column's first evidence until it has been calm for long enough.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub since: f64,
    /// The latest evidence.
    pub value: f64,
    pub expected: f64,
    pub peak_score: f64,
    /// How much more calm would end it.
    calm_needed: f64,
    /// The level before a jump, from which later rows are judged.
    level_before: Option<f64>,
    /// 1 if it began too high, and -1 if too low.
    sign: f64,
}

/// The rows of the open bin: all, and those that were no jump.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct OpenBin {
    counts: [f64; 2],
    sums: [f64; 2],
}

impl OpenBin {
    fn is_mostly_jumps(self) -> bool {
        self.counts[0] > 2.0 * self.counts[1]
    }

    /// A brief spike is left out, or it would pass for a lasting move.
    fn mean(self) -> f64 {
        let rows = usize::from(!self.is_mostly_jumps());
        self.sums[rows] / self.counts[rows]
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
    habitual: Option<[f64; 2]>,
    jumps: JumpHistory,
    /// How many of the latest bins are free of trouble.
    calm_bins: usize,
    calendar: Calendar,
    lasting: LastingTest,
}

/// What one row showed of one column.
#[derive(Default)]
pub struct Findings {
    pub evidence: Option<Evidence>,
    /// Why its trouble has just ended.
    pub ended: Option<Resolution>,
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
        let expected = self.trouble.as_ref().map_or(level, |trouble| trouble.level_before.unwrap_or(trouble.expected));
        let [up, down] = self.limits.sudden[SPIKE].map(|limit| strictness * limit);
        let [low, high] = self.habitual.unwrap_or([expected; 2]);
        Band { expected, low: expected.min(low) - down, high: expected.max(high) + up }
    }

    /// Takes the jump that is the column's present trouble, if it is one, as something that it may do at any time.
    pub fn make_habit(&mut self) {
        if let Some(trouble) = self.trouble.as_ref().filter(|trouble| trouble.level_before.is_some()) {
            let [low, high] = self.habitual.unwrap_or([trouble.expected; 2]);
            let margin = tuning::HABIT_MARGIN * (trouble.value - trouble.expected);
            let ends = [trouble.value + margin, trouble.expected - margin];
            self.habitual = Some([ends.into_iter().fold(low, f64::min), ends.into_iter().fold(high, f64::max)]);
        }
    }

    fn is_habitual(&self, value: f64) -> bool {
        let [up, down] = self.limits.sudden[SPIKE];
        self.habitual.is_some_and(|[low, high]| low - down <= value && value <= high + up)
    }

    #[inline]
    fn test_row(&mut self, value: f64, moment: &Moment, found: &mut Findings) {
        let (tick, gains) = (moment.tick, moment.gains);
        // After a gap the old level says nothing.
        if std::mem::take(&mut self.missing_for) > tuning::LEVEL_TIME.max(4.0 * tick.interval) {
            self.means = None;
        }
        let means = self.means.get_or_insert_with(|| RunningMeans::at(value));
        means.add(value, gains, &self.limits);
        let mut jump = means.jump(value, means.level);
        self.jumps.note(jump.direction, jump.sizes, self.long_run.resolution);
        let level_before = self.trouble.as_ref().and_then(|trouble| trouble.level_before);
        if let Some(before) = level_before {
            if 2.0 * (value - before).abs() < (means.level - before).abs() {
                // The rows are back, and the level need not follow them all the way again.
                means.level = before;
            }
            jump = means.jump(value, before);
        }
        let level = level_before.unwrap_or(means.level);
        means.follow(value, gains, &self.limits);

        let score = sudden::score(jump, value, level, &self.limits, &self.long_run) / moment.strictness;
        let continues =
            level_before.is_some() && self.trouble.as_ref().is_some_and(|trouble| trouble.sign * (value - level) > 0.0);
        let least = if continues { tuning::HOLD_SCORE } else { 1.0 };
        let is_jump = score >= least && !moment.is_learning && !self.is_habitual(value);
        // Trouble that crept in may end with a jump, which is none of its own.
        let is_return = |trouble: &Trouble| {
            level_before.is_none() && 2.0 * (value - trouble.expected).abs() < (level - trouble.expected).abs()
        };
        let has_returned = is_jump && self.trouble.as_deref().is_some_and(is_return);
        if has_returned {
            self.means = Some(RunningMeans::at(value));
        } else if is_jump {
            let page_score = if jump.direction == UP { self.limits.skew.powf(tuning::PAGE_SKEW_POWER) } else { 1.0 };
            let evidence = Evidence { score, page_score, value, expected: level, since: tick.now };
            let calm = tuning::CALM_TIME.max(tuning::CALM_ROWS * tick.interval);
            self.note_evidence(evidence, calm, found).level_before = Some(level);
        } else if let Some(before) = self.trouble.as_mut().and_then(|trouble| trouble.level_before.as_mut()) {
            *before += gains.level * (value - *before);
        }

        for rows in 0..2 - usize::from(is_jump && !has_returned) {
            self.bin.counts[rows] += 1.0;
            self.bin.sums[rows] += value;
        }
        self.long_run.add(value, tick.interval, self.limits.sudden[SPIKE][UP]);
        if self.jumps.close_block(tick, self.long_run.rows) {
            self.calendar.follow(self.long_run.mean, self.long_run.spread());
            self.renew_limits(moment);
        }
    }

    /// Begins trouble or prolongs it, until there has been so much `calm`.
    #[cold]
    fn note_evidence(&mut self, evidence: Evidence, calm: f64, found: &mut Findings) -> &mut Trouble {
        let Evidence { score, value, expected, since, .. } = evidence;
        let new = || Trouble {
            since,
            value,
            expected,
            peak_score: score,
            calm_needed: calm,
            level_before: None,
            sign: (value - expected).signum(),
        };
        let trouble = self.trouble.get_or_insert_with(|| Box::new(new()));
        (trouble.peak_score, trouble.calm_needed) = (trouble.peak_score.max(score), trouble.calm_needed.max(calm));
        if found.evidence.is_none_or(|earlier| earlier.page_score == f64::INFINITY) {
            (trouble.value, trouble.expected, found.evidence) = (value, expected, Some(evidence));
        }
        trouble
    }

    fn renew_limits(&mut self, moment: &Moment) {
        let calendar = moment.has_calendar().then_some((&self.calendar, moment.local));
        self.limits = self.jumps.limits(calendar, self.long_run.resolution, moment.gains.recent);
        if moment.tick.interval >= BIN {
            // So few rows make a plateau only over hours, which the lasting test judges better.
            self.limits.sudden[PLATEAU] = [f64::INFINITY; 2];
        }
    }

    /// Closes the bins that ended before this row came. Only a gap leaves any of them empty.
    #[cold]
    fn skip_bins(&mut self, moment: &Moment, found: &mut Findings) {
        let skipped = moment.tick.skipped.clone();
        if moment.tick.follows_gap() {
            self.close_bins(skipped.start..skipped.start + 1, moment, found);
            return self.close_bins(skipped.start + 1..skipped.end, moment, found);
        }
        if self.bin.counts[0] == 0.0 {
            self.bin = OpenBin { counts: [1.0; 2], sums: [self.calendar.mean(1); 2] };
        }
        self.close_bins(skipped, moment, found);
    }

    #[inline(never)]
    fn close_bins(&mut self, bins: std::ops::Range<i64>, moment: &Moment, found: &mut Findings) {
        let ends = |length: usize| (bins.end.div_euclid(length as i64) - bins.start.div_euclid(length as i64)) as usize;
        let (bin, count) = (std::mem::take(&mut self.bin), ends(1));
        self.calendar.push(bin.mean(), count);
        self.lasting.advance(count, ends(BINS_A_DAY));
        self.calm_bins = self.calm_bins.saturating_add(count);
        let mut in_trouble = if bin.is_mostly_jumps() { count } else { 0 };
        if moment.has_calendar() && bin.counts[0] > 0.0 {
            in_trouble = self.test_bins(count, in_trouble, moment, found);
        }
        if in_trouble > 0 {
            self.calm_bins = 0;
            // What a key does in its first week is its normal.
            if self.calendar.has_seen(moment.local) {
                self.calendar.mark_trouble(in_trouble, moment.local);
            }
        }
        self.accept_if_steady(moment, found);
        if ends(BINS_AN_HOUR) > 0 {
            self.jumps.close_hours(ends(BINS_AN_HOUR));
            self.renew_limits(moment);
        }
    }

    fn trouble_bins(&self, tick: &Tick) -> usize {
        self.trouble
            .as_ref()
            .map_or(0, |trouble| ((tick.now + tick.interval - trouble.since) / BIN).ceil().max(1.0) as usize)
    }

    /// Runs the lasting test after `count` new bins, of which `jumped` were mostly jumps. Returns how many of the
    /// latest bins are trouble.
    fn test_bins(&mut self, count: usize, jumped: usize, moment: &Moment, found: &mut Findings) -> usize {
        let (tick, trouble_bins, mut in_trouble) = (moment.tick, self.trouble_bins(moment.tick), jumped);
        let short = self.lasting.compare(SHORT, &self.calendar, moment.local, trouble_bins);
        let long = self.lasting.compare(LONG, &self.calendar, moment.local, trouble_bins);
        for (stretch, comparison) in [(SHORT, short), (LONG, long)] {
            let Some(comparison) = comparison.filter(|_| !moment.is_learning) else { continue };
            let Comparison { distance, same_day_distance, value, expected, bins, latest_excess } = comparison;
            let limit = moment.strictness * self.lasting.limit(stretch, expected, &self.limits, &self.long_run);
            if stretch == SHORT
                && jumped > 0
                && trouble_bins > count.max(2)
                && same_day_distance <= tuning::RECOVERED_SCORE * limit
            {
                // The level has moved on while the column was away from it.
                self.restart_level(self.calendar.mean(1), BIN / 2.0, found);
                return 0;
            }
            let score = distance / (limit + 1e-12 * expected.abs() + f64::MIN_POSITIVE);
            let is_evidence = match &self.trouble {
                None => score >= 1.0 && self.calm_bins >= STRETCHES[stretch].bins(),
                // Three hours remember trouble that is over, so the last half hour must agree.
                Some(trouble) if stretch == LONG => {
                    let still_differs = trouble.sign * latest_excess > tuning::LATEST_PART * distance.max(limit);
                    score >= tuning::HOLD_SCORE && still_differs && trouble.sign * (value - expected) > 0.0
                }
                Some(trouble) => score >= tuning::HOLD_SCORE && (jumped > 0 || trouble.level_before.is_none()),
            };
            if is_evidence && !self.is_habitual(value) {
                in_trouble = in_trouble.max(if self.trouble.is_none() { bins.max(count) } else { count });
                let page_score =
                    if self.calendar.has_seen(moment.local) { tuning::LASTING_PAGE_SCORE } else { f64::INFINITY };
                let since = ((tick.completed.end as f64 - bins as f64) * BIN).min(tick.now);
                let evidence = Evidence { score: score.min(1e9), page_score, value, expected, since };
                self.note_evidence(evidence, 1.5 * BIN.max(tick.interval), found);
            }
        }
        in_trouble
    }

    /// Ends trouble that has lasted a day, once the last half hour is as it was a day ago.
    fn accept_if_steady(&mut self, moment: &Moment, found: &mut Findings) {
        let (bins, short) = (self.trouble_bins(moment.tick), STRETCHES[SHORT].bins());
        if !self.trouble.as_ref().is_some_and(|trouble| moment.tick.now - trouble.since >= DAY + short as f64 * BIN) {
            return;
        }
        let [now, then] = [1, 1 + BINS_A_DAY].map(|ago| self.calendar.mean_of(ago..ago + short));
        let [up, down] = self.limits.sudden[SPIKE].map(|limit| tuning::HOLD_SCORE * limit);
        if (now - then).abs() <= self.lasting.limit(SHORT, then, &self.limits, &self.long_run).max(up.min(down)) {
            self.lasting.accept_last_day(&mut self.calendar, bins);
            self.jumps.keep_last_day();
            self.restart_level(self.calendar.mean(1), 0.0, found);
            found.ended = Some(Resolution::NewNormal);
        }
    }

    /// Goes on from `level`, and ends the trouble after so much more `calm`.
    fn restart_level(&mut self, level: f64, calm: f64, found: &mut Findings) {
        self.means = (!level.is_nan()).then(|| RunningMeans::at(level));
        if let Some(trouble) = &mut self.trouble {
            (trouble.level_before, trouble.calm_needed, trouble.expected) = (None, calm, level);
        }
        found.evidence = None;
    }
}
