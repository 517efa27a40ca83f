//! The sudden test: how far the latest rows have jumped from the running level.

use serde::{Deserialize, Serialize};

use super::gains::Gains;
use super::limits::{DOWN, JumpLimits, PLATEAU, SPIKE, UP};
use super::long_run::LongRun;
use super::tuning;

/// A row's distance from some level.
#[derive(Clone, Copy)]
pub struct Jump {
    pub direction: usize,
    /// By length.
    pub sizes: [f64; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunningMeans {
    pub level: f64,
    /// The mean of the latest rows, by length.
    pub recent: [f64; 2],
}

impl RunningMeans {
    pub fn at(value: f64) -> Self {
        Self { level: value, recent: [value; 2] }
    }

    /// Takes a row into the recent means. Each stays near the level or the next shorter one, so that a huge spike does
    /// not linger in them.
    #[inline]
    pub fn add(&mut self, value: f64, gains: Gains, limits: &JumpLimits) {
        let mut shorter = value;
        for length in [SPIKE, PLATEAU] {
            let [up, down] = limits.sudden[length].map(|limit| tuning::LINGERING_PART * limit);
            let mean = self.recent[length] + gains.recent[length] * (value - self.recent[length]);
            self.recent[length] = mean.max(shorter.min(self.level) - down).min(shorter.max(self.level) + up);
            shorter = self.recent[length];
        }
    }

    /// Moves the level towards a row, as if that lay no further `up` or `down` than this.
    #[inline]
    pub fn follow(&mut self, value: f64, gains: Gains, [up, down]: [f64; 2]) {
        self.level += gains.level * (value - self.level).min(up).max(-down);
    }

    #[inline]
    pub fn jump(&self, value: f64, from: f64) -> Jump {
        let (direction, sign) = if value < from { (DOWN, -1.0) } else { (UP, 1.0) };
        let most = tuning::LATEST_ROW_LIMIT * sign * (value - from);
        Jump { direction, sizes: self.recent.map(|mean| (sign * (mean - from)).min(most).max(0.0)) }
    }
}

/// How many times its limit the `jump` of `value` from `level` is, or 0 if it is too small to matter.
#[inline]
pub fn score(jump: Jump, value: f64, level: f64, limits: &JumpLimits, long_run: &LongRun) -> f64 {
    let Jump { direction, sizes } = jump;
    let limit = |length: usize| limits.sudden[length][direction].max(1e-12 * level.abs());
    // Only a column that is usually busy, and was so just now, can have an outage.
    let rest = 1.0 - tuning::OUTAGE_PART;
    let is_outage = value < rest * level && level > rest * long_run.mean && long_run.mean > long_run.spread();
    let is_small = |length: usize| sizes[length] <= tuning::HIGH_SENSITIVITY * tuning::HOLD_SCORE * limit(length);
    if limits.noise.is_nan() || (is_small(SPIKE) && is_small(PLATEAU) && !is_outage) {
        return 0.0;
    }
    let (mean, spread) = (long_run.mean, long_run.spread());
    let far = ((value - mean).abs() / ([tuning::FAR_UP, tuning::FAR_DOWN][direction] * spread)).min(1.0);
    // A skewed column is rougher while it is high.
    let height = if mean > 0.0 { (level / mean).max(1.0) } else { 1.0 };
    let roughness = height.powf(tuning::HEIGHT_POWER * (limits.skew - 1.0) / (tuning::MOST_SKEW - 1.0));
    let weighed = |length: usize, near: f64| {
        let weight = (near + (1.0 - near) * far) / roughness;
        sizes[length] / limit(length).max(limits.unscheduled[length][direction] / weight)
    };
    // A column that has never moved has a limit of 0.
    let score = weighed(SPIKE, tuning::SPIKE_NEAR).max(weighed(PLATEAU, tuning::PLATEAU_NEAR)).min(1e9);
    if is_outage {
        score.max(sizes[SPIKE] / (tuning::OUTAGE_PART * level).max(tuning::OUTAGE_FACTOR * limits.usual_fall))
    } else {
        score
    }
}
