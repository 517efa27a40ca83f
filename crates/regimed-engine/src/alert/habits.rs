//! The regimes that a key enters at no fixed time, as a worker does when a batch arrives.
//!
//! The calendar cannot expect those, but the HMM knows a regime again whenever it comes.

use serde::{Deserialize, Serialize};

use super::calendar::{DAYS, SLACK};
use super::clock::{BIN, BINS_A_DAY};
use super::tuning::{self, DAY};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Habits {
    /// The announced regime, the key's age when it was announced, and how long the one before it lasted.
    regime: u32,
    since: f64,
    stay_before: f64,
    /// The first week's visits. After it, only those to habits are kept.
    visits: Vec<Visits>,
    /// The key's age at the end of its last visit to a habit.
    last_visit: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Visits {
    regime: u32,
    /// The bins of the day in which any began.
    starts: Vec<u8>,
    /// How many began at a new time of day, after the first day.
    unscheduled: u8,
}

impl Habits {
    /// Follows the announced `regime`. If that ends a visit to a habit, returns how long it was. `has_jumped` says whether
    /// a stay of some length came with a jump, since the turns of a daily cycle are regimes too.
    #[inline]
    pub fn follow(&mut self, regime: u32, age: f64, has_jumped: impl Fn(f64) -> bool) -> Option<f64> {
        if regime == self.regime { None } else { self.end_visit(regime, age, has_jumped) }
    }

    /// Forgets all habits once the calendar has forgotten the last visit to one, and says whether it did.
    #[inline]
    pub fn lapse(&mut self, age: f64) -> bool {
        self.last_visit.take_if(|last| age - *last > DAYS as f64 * DAY).inspect(|_| self.visits.clear()).is_some()
    }

    #[cold]
    fn end_visit(&mut self, next: u32, age: f64, has_jumped: impl Fn(f64) -> bool) -> Option<f64> {
        let (regime, since) = (std::mem::replace(&mut self.regime, next), std::mem::replace(&mut self.since, age));
        let stay = age - since;
        // The longer of two stays is only the return from the shorter.
        let is_return = stay > std::mem::replace(&mut self.stay_before, stay);
        if age >= 7.0 * DAY {
            self.visits.retain(|visits| visits.unscheduled >= tuning::HABIT_VISITS);
            if self.visits.iter().any(|visits| visits.regime == regime) {
                self.last_visit = Some(age);
            }
            return None;
        } else if is_return || stay < tuning::HABIT_STAY || !has_jumped(stay) {
            return None;
        }
        let place = self.visits.iter().position(|visits| visits.regime == regime).unwrap_or_else(|| {
            self.visits.push(Visits { regime, starts: Vec::new(), unscheduled: 0 });
            self.visits.len() - 1
        });
        let (visits, start) = (&mut self.visits[place], (since % DAY / BIN) as u8);
        let is_near = |earlier: &u8| !(SLACK..=BINS_A_DAY - SLACK).contains(&earlier.abs_diff(start).into());
        if !visits.starts.iter().any(is_near) {
            visits.starts.push(start);
            visits.unscheduled += u8::from(since >= DAY);
        }
        (visits.unscheduled >= tuning::HABIT_VISITS).then(|| {
            self.last_visit = Some(age);
            stay
        })
    }
}
