//! What a column does at each row: the sudden test, and learning how far it usually jumps.

use super::{ColumnMonitor, Moment};
use crate::alert::clock::BIN;
use crate::alert::limits::{SPIKE, UP};
use crate::alert::sudden::{self, Jump, RunningMeans};
use crate::alert::trouble::{Evidence, Findings, Trouble};
use crate::alert::tuning;

impl ColumnMonitor {
    #[inline]
    pub(super) fn test_row(&mut self, value: f64, moment: &Moment, found: &mut Findings) {
        let tick = moment.tick;
        let (jump, level) = self.follow(value, moment);
        let score = sudden::score(jump, value, level, &self.limits, &self.long_run) / moment.strictness;
        let continues = |trouble: &Trouble| trouble.baseline.is_some() && trouble.sign * (value - level) > 0.0;
        let least = if self.trouble.as_deref().is_some_and(continues) { tuning::HOLD_SCORE } else { 1.0 };
        let mut is_jump = score >= least && !moment.is_learning && !self.is_habitual(value);
        // Trouble that crept in may end with a jump, which is none of its own.
        let returns = |trouble: &Trouble| trouble.baseline.is_none() && is_back(value, trouble.expected, level);
        if is_jump && self.trouble.as_deref().is_some_and(returns) {
            (self.means, is_jump) = (Some(RunningMeans::at(value)), false);
        } else if is_jump {
            let calm =
                tuning::CALM_TIME.clamp(tuning::CALM_ROWS * tick.interval, tuning::MOST_CALM_ROWS * tick.interval);
            self.note_jump(Evidence { score, value, expected: level, since: tick.now, calm }, tick.interval, found);
        } else if let Some(baseline) = self.trouble.as_mut().and_then(|trouble| trouble.baseline.as_mut()) {
            *baseline += moment.gains.level * (value - *baseline);
        }

        self.bin.add(value, is_jump);
        self.long_run.add(value, tick.interval, self.limits.sudden[SPIKE][UP]);
        if self.jumps.close_block(tick, self.long_run.rows) {
            self.calendar.follow(self.long_run.mean, self.long_run.spread());
            self.renew_limits(moment);
        }
    }

    /// Takes a row into the running means. Returns its jump, and the level that this is measured from.
    #[inline]
    fn follow(&mut self, value: f64, moment: &Moment) -> (Jump, f64) {
        // After a gap the old level says nothing.
        if std::mem::take(&mut self.missing_for) > tuning::LONGEST_GAP.max(4.0 * moment.tick.interval) {
            self.means = None;
        }
        let means = self.means.get_or_insert_with(|| RunningMeans::at(value));
        means.add(value, moment.gains, &self.limits);
        let mut from = (means.jump(value, means.level), means.level);
        self.jumps.note(from.0.direction, from.0.sizes, self.long_run.resolution);
        if let Some(baseline) = self.trouble.as_ref().and_then(|trouble| trouble.baseline) {
            if is_back(value, baseline, means.level) {
                // The level need not follow the rows all the way again.
                means.level = baseline;
            }
            from = (means.jump(value, baseline), baseline);
        }
        // On later days a job is followed in full, so the first must show the same fall when it ends.
        let reach = if moment.is_learning { [f64::INFINITY; 2] } else { self.limits.sudden[SPIKE] };
        means.follow(value, moment.gains, reach);
        from
    }

    #[cold]
    fn note_jump(&mut self, evidence: Evidence, interval: f64, found: &mut Findings) {
        let trouble = Trouble::note(&mut self.trouble, evidence, found);
        trouble.baseline = Some(evidence.expected);
        // Sparse rows cannot wait for as many others.
        trouble.total_score += evidence.score * (interval / BIN).max(1.0).powf(tuning::SPARSE_POWER);
        found.certainty = Some(trouble.total_score / (tuning::PAGE_TOTAL * self.limits.doubt(&evidence)));
    }
}

/// Whether `value` has come more than half of the way back from `level` to `normal`.
fn is_back(value: f64, normal: f64, level: f64) -> bool {
    2.0 * (value - normal).abs() < (level - normal).abs()
}
