//! Notices a counter that is updated only at every few polls, as many devices and exporters do.
//!
//! Its rate from poll to poll is a comb of zeros and spikes. What tells it from a counter of rare events is that its
//! updates are evenly spaced.

use serde::{Deserialize, Serialize};

use super::tuning::{EVEN_UPDATES, MOST_POLLS};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Refresh {
    /// The polls since the last update, and the usual number from one update to the next.
    waited: u8,
    period: u8,
    /// The updates that kept to `period`, less those that did not.
    even_updates: u8,
}

impl Refresh {
    /// Notes a poll, and returns whether it only repeats a value whose update is not overdue.
    #[inline]
    pub fn is_stale(&mut self, is_updated: bool) -> bool {
        self.waited = self.waited.saturating_add(1);
        if !is_updated {
            return self.even_updates >= EVEN_UPDATES && self.waited <= self.period + 1;
        }
        let polls = std::mem::take(&mut self.waited);
        // The two clocks drift, so an update may come one poll early or late.
        if (2..=MOST_POLLS).contains(&polls) && (self.even_updates == 0 || polls.abs_diff(self.period) <= 1) {
            self.period = if self.even_updates == 0 { polls } else { self.period };
            self.even_updates = (self.even_updates + 1).min(2 * EVEN_UPDATES);
        } else {
            self.even_updates /= 2;
        }
        false
    }
}
