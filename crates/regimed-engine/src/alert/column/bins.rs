//! What a column does at each quarter-hour: the lasting test, and keeping its calendar.

use std::ops::Range;

use regimed_data::Resolution;

use super::{ColumnMonitor, Moment};
use crate::alert::clock::{BIN, BINS_A_DAY, BINS_AN_HOUR, Tick};
use crate::alert::lasting::{Comparison, LONG, SHORT, STRETCHES};
use crate::alert::limits::SPIKE;
use crate::alert::open_bin::OpenBin;
use crate::alert::sudden::RunningMeans;
use crate::alert::trouble::{Evidence, Findings, Trouble};
use crate::alert::tuning::{self, DAY};

impl ColumnMonitor {
    /// Closes the bins that ended before this row came. Only a gap leaves any of them empty.
    #[cold]
    pub(super) fn skip_bins(&mut self, moment: &Moment, found: &mut Findings) {
        let skipped = moment.tick.skipped.clone();
        if moment.tick.follows_gap() {
            self.close_bins(skipped.start..skipped.start + 1, moment, found);
            return self.close_bins(skipped.start + 1..skipped.end, moment, found);
        }
        if self.bin.is_empty() {
            self.bin = OpenBin::of(self.calendar.mean(1));
        }
        self.close_bins(skipped, moment, found);
    }

    #[inline(never)]
    pub(super) fn close_bins(&mut self, bins: Range<i64>, moment: &Moment, found: &mut Findings) {
        let ends = |length: usize| (bins.end.div_euclid(length as i64) - bins.start.div_euclid(length as i64)) as usize;
        let (bin, count) = (std::mem::take(&mut self.bin), ends(1));
        // What a key does in its first week is its normal.
        let is_first_week = !self.calendar.has_seen(moment.local);
        let (has_jumped, mean) = bin.summary(if is_first_week { tuning::FIRST_JUMP_SHARE } else { tuning::JUMP_SHARE });
        self.calendar.push(mean, count);
        self.lasting.advance(count, ends(BINS_A_DAY));
        self.calm_bins = self.calm_bins.saturating_add(count);
        let mut in_trouble = if has_jumped { count } else { 0 };
        if moment.has_calendar() && !bin.is_empty() {
            in_trouble = self.test_bins(count, in_trouble, moment, found);
            if let Some(baseline) = self.trouble.as_mut().and_then(|trouble| trouble.baseline.as_mut()) {
                *baseline += self.calendar.usual_change(count, moment.local);
            }
        }
        if in_trouble > 0 {
            self.calm_bins = 0;
            if !is_first_week {
                let expected = self.trouble.as_ref().map_or(f64::NAN, |trouble| trouble.expected);
                self.calendar.mark_trouble(in_trouble, expected, moment.local);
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
        let jump = self.trouble.as_ref().map_or(0.0, |trouble| (trouble.value - trouble.expected).abs());
        let short = self.lasting.compare(SHORT, &self.calendar, moment.local, trouble_bins);
        let long = self.lasting.compare(LONG, &self.calendar, moment.local, trouble_bins);
        for (stretch, comparison) in [(SHORT, short), (LONG, long)] {
            let Some(comparison) = comparison.filter(|_| !moment.is_learning) else { continue };
            let Comparison { distance, same_day_distance, value, expected, bins, latest_excess } = comparison;
            // Halving is as far as doubling.
            let limit = moment.strictness * self.lasting_limit(stretch, expected.abs().min(value.abs()), tick);
            if stretch == SHORT
                && jumped > 0
                && trouble_bins > count.max(2)
                && same_day_distance <= tuning::RECOVERED_PART * limit.min(jump)
            {
                // The level has moved on while the column was away from it.
                self.restart_level(self.calendar.mean(1), BIN / 2.0, found);
                return 0;
            }
            let score = distance / (limit + 1e-12 * expected.abs() + f64::MIN_POSITIVE);
            let is_evidence = match &self.trouble {
                None => score >= 1.0 && self.calm_bins >= STRETCHES[stretch].bins(),
                // Three hours remember trouble that is over, so the latest bin must agree, or the score must be rising.
                Some(trouble) if stretch == LONG => {
                    let still_differs = trouble.sign * latest_excess > tuning::LATEST_PART * distance.max(limit);
                    let grows = trouble.baseline.is_none() && score > trouble.peak_score;
                    score >= tuning::HOLD_SCORE && (still_differs || grows) && trouble.sign * (value - expected) > 0.0
                }
                Some(trouble) => score >= tuning::HOLD_SCORE && (jumped > 0 || trouble.baseline.is_none()),
            };
            if is_evidence && !self.is_habitual(value) {
                in_trouble = in_trouble.max(if self.trouble.is_none() { bins.max(count) } else { count });
                let since = ((tick.completed.end as f64 - bins as f64) * BIN).min(tick.now);
                let evidence =
                    Evidence { score: score.min(1e9), value, expected, since, calm: 1.5 * BIN.max(tick.interval) };
                let peak = Trouble::note(&mut self.trouble, evidence, found).peak_score;
                // Rows that jumped have been counted already.
                if jumped == 0 && self.calendar.has_seen(moment.local) {
                    let doubt = if tick.interval >= BIN { self.limits.doubt(&evidence) } else { 1.0 };
                    let certainty = peak / (tuning::LASTING_PAGE_SCORE * doubt);
                    found.certainty = Some(found.certainty.unwrap_or(0.0).max(certainty));
                }
            }
        }
        in_trouble
    }

    fn lasting_limit(&self, stretch: usize, level: f64, tick: &Tick) -> f64 {
        self.lasting.limit(stretch, level, tick.interval, &self.limits, &self.long_run)
    }

    /// Ends trouble that has lasted a day, once the last half hour is as it was a day ago.
    fn accept_if_steady(&mut self, moment: &Moment, found: &mut Findings) {
        let (bins, short) = (self.trouble_bins(moment.tick), STRETCHES[SHORT].bins());
        if !self.trouble.as_ref().is_some_and(|trouble| moment.tick.now - trouble.since >= DAY + short as f64 * BIN) {
            return;
        }
        let [now, then] = [1, 1 + BINS_A_DAY].map(|ago| self.calendar.mean_of(ago..ago + short));
        let [up, down] = self.limits.sudden[SPIKE].map(|limit| tuning::HOLD_SCORE * limit);
        if (now - then).abs() <= self.lasting_limit(SHORT, then, moment.tick).max(up.min(down)) {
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
            (trouble.baseline, trouble.calm_needed, trouble.expected) = (None, calm, level);
        }
        (found.evidence, found.certainty) = (None, None);
    }
}
