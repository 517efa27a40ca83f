//! The time by which keys are found to be idle.

use regimed_data::{Observation, Time};
use serde::{Deserialize, Serialize};

/// The stream's own time. It takes two keys to move it, so one sender's wrong clock makes no other key idle.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Clock {
    /// The time on the last row of each of the last two keys, and the second of those keys.
    times: [Option<Time>; 2],
    key: String,
}

impl Clock {
    #[inline]
    pub fn note(&mut self, row: &Observation) {
        if self.key != row.key {
            row.key.clone_into(&mut self.key);
            self.times[0] = self.times[1];
        }
        self.times[1] = row.stamp.time();
    }

    pub fn now(&self) -> Option<Time> {
        self.times[0].min(self.times[1])
    }
}
