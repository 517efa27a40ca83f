//! The regimes that a key enters at no fixed time, as a worker does when a batch arrives.
//!
//! The calendar cannot expect those, but the HMM knows a regime again whenever it comes.

use serde::{Deserialize, Serialize};

use super::tuning::{self, DAY};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Habits {
    /// The announced regime, and the key's age when it was announced if it has been in trouble ever since.
    regime: u32,
    unscheduled_since: Option<f64>,
    /// Each regime's unscheduled visits in the first week.
    visits: Vec<(u32, u8)>,
}

impl Habits {
    /// Follows the announced `regime`. Returns true if that ends a visit which shows the old one to be a habit.
    #[inline]
    pub fn follow(&mut self, regime: u32, age: f64, is_in_trouble: bool) -> bool {
        if !is_in_trouble || age >= 7.0 * DAY {
            self.unscheduled_since = None;
        }
        if regime == self.regime {
            return false;
        }
        let left = std::mem::replace(&mut self.regime, regime);
        // One trouble must span the visit. If it does, the regime that follows is the return from it.
        if !self.unscheduled_since.take().is_some_and(|since| age - since >= tuning::HABIT_STAY) {
            self.unscheduled_since = Some(age);
            return false;
        }
        let place = self.visits.iter().position(|&(known, _)| known == left).unwrap_or_else(|| {
            self.visits.push((left, 0));
            self.visits.len() - 1
        });
        self.visits[place].1 = self.visits[place].1.saturating_add(1);
        self.visits[place].1 >= tuning::HABIT_VISITS
    }
}
