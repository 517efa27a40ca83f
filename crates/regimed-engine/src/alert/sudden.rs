//! The sudden test: how far the latest rows have jumped from the running level.

use serde::{Deserialize, Serialize};

use super::limits::{DOWN, JumpLimits, PLATEAU, SPIKE, UP};
use super::long_run::LongRun;
use super::tuning;

/// What one row weighs in each running mean, given the time between rows.
#[derive(Clone, Copy)]
pub struct Gains {
    pub level: f64,
    /// By length.
    pub recent: [f64; 2],
}

impl Gains {
    #[inline]
    pub fn of(interval: f64) -> Self {
        // Rows that all have one time still have to be followed.
        let interval = if interval > 0.0 { interval } else { tuning::MINUTE };
        let gain = |time: f64, most: f64| (interval * time.recip()).min(most);
        Self {
            level: gain(tuning::LEVEL_TIME, tuning::LEVEL_GAIN),
            recent: [gain(tuning::SPIKE_TIME, 1.0), gain(tuning::PLATEAU_TIME, tuning::PLATEAU_GAIN)],
        }
    }
}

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

    /// Moves the level towards a row, as if that lay no further out than its limit.
    #[inline]
    pub fn follow(&mut self, value: f64, gains: Gains, limits: &JumpLimits) {
        let [up, down] = limits.sudden[SPIKE];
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
    let is_outage = value < (1.0 - tuning::OUTAGE_PART) * level;
    let is_small = |length: usize| sizes[length] <= tuning::HIGH_SENSITIVITY * tuning::HOLD_SCORE * limit(length);
    if limits.noise.is_nan() || (is_small(SPIKE) && is_small(PLATEAU) && !is_outage) {
        return 0.0;
    }
    let spread = long_run.spread();
    let far = ((value - long_run.mean).abs() / ([tuning::FAR_SPREADS, tuning::FAR_DOWN][direction] * spread)).min(1.0);
    // A skewed column is rougher while it is high.
    let height = if long_run.mean > 0.0 { (level / long_run.mean).max(1.0) } else { 1.0 };
    let roughness = height.powf(tuning::HEIGHT_POWER * (limits.skew - 1.0) / (tuning::MOST_SKEW - 1.0));
    let weight = (tuning::NEAR_WEIGHT + (1.0 - tuning::NEAR_WEIGHT) * far) / roughness;
    // A column that has never moved has a limit of 0.
    let score = weight * (sizes[SPIKE] / limit(SPIKE)).max(sizes[PLATEAU] / limit(PLATEAU)).min(1e9);
    if is_outage && direction == DOWN && long_run.mean > spread {
        score.max(sizes[SPIKE] / (tuning::OUTAGE_PART * level).max(tuning::OUTAGE_FACTOR * limits.usual_fall))
    } else {
        score
    }
}
