//! What one row weighs in each running mean, given the time between rows.

use super::tuning;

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
