//! What a chart of the week would show of a column.

use serde::{Deserialize, Serialize};

use super::tuning;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LongRun {
    pub rows: f64,
    pub mean: f64,
    variance: f64,
    /// The least difference between two rows in a row, such as 1 for a count. It is 0 until they have differed.
    pub resolution: f64,
    last: f64,
}

impl LongRun {
    #[inline]
    pub fn spread(&self) -> f64 {
        self.variance.sqrt()
    }

    /// A row within `limit` of the mean is never clipped, so that a spread of 0 can grow.
    #[inline]
    pub fn add(&mut self, value: f64, interval: f64, limit: f64) {
        let step = (value - std::mem::replace(&mut self.last, value)).abs();
        // The last bits of a sum are no step.
        if (step < self.resolution || self.resolution == 0.0) && step > 1e-12 * value.abs() && self.rows > 0.0 {
            self.resolution = step;
        }
        self.rows += 1.0;
        let weight = self.rows.recip().max((interval * tuning::LONG_RUN_TIME.recip()).min(tuning::BLOCK_ROWS.recip()));
        let mut error = value - self.mean;
        if error.abs() > limit {
            let reach = tuning::LONG_RUN_CLIP * self.spread() + limit.max(self.resolution);
            error = error.clamp(-reach, reach);
        }
        self.mean += weight * error;
        self.variance = (1.0 - weight) * (self.variance + weight * error * error);
    }
}
