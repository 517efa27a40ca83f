//! The quarter-hour that is taking rows.

use serde::{Deserialize, Serialize};

/// Of all its rows, and of those that were no jump.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct OpenBin {
    counts: [f64; 2],
    sums: [f64; 2],
}

impl OpenBin {
    /// A bin with one row.
    pub fn of(value: f64) -> Self {
        Self { counts: [1.0; 2], sums: [value; 2] }
    }

    pub fn is_empty(self) -> bool {
        self.counts[0] == 0.0
    }

    #[inline]
    pub fn add(&mut self, value: f64, is_jump: bool) {
        for rows in 0..2 - usize::from(is_jump) {
            self.counts[rows] += 1.0;
            self.sums[rows] += value;
        }
    }

    /// Whether more than this `share` of its rows jumped, and its mean. Fewer jumps are left out of that, or a brief
    /// spike would pass for a lasting move.
    pub fn summary(self, share: f64) -> (bool, f64) {
        let has_jumped = self.counts[0] - self.counts[1] > share * self.counts[0];
        let rows = usize::from(!has_jumped);
        (has_jumped, self.sums[rows] / self.counts[rows])
    }
}
