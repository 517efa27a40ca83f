//! The plain mean and spread of each regime's rows, for people to read.
//!
//! The states' own parameters will not do: they discount a long tail, fade, and fill a missing column from the parent.

use serde::{Deserialize, Serialize};

use crate::regime::explain::Profile;
use crate::regime::ring::RowSlice;
use regimed_models::model::{Covariance, Moments};

/// For each regime, one entry for each column.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RegimeFigures(Vec<(u32, Moments)>);

impl RegimeFigures {
    /// The heap for one column of one regime.
    pub const BYTES: usize = size_of::<(u32, Moments)>() + 4 * size_of::<f64>();

    pub fn add(&mut self, regime: u32, rows: RowSlice) {
        if rows.len() == 0 {
            return;
        }
        if self.of(regime).next().is_none() {
            self.0.reserve_exact(rows.width);
            self.0.extend(std::iter::repeat_n((regime, Moments::new(1, Covariance::Diag)), rows.width));
        }
        for (column, (_, moments)) in self.0.iter_mut().filter(|entry| entry.0 == regime).enumerate() {
            let Some(origin) = rows.column(column).next() else { continue };
            let (count, sum) = rows.column(column).fold((0.0, 0.0), |(count, sum), x| (count + 1.0, sum + x - origin));
            let mean = origin + sum / count;
            moments.add_group(count, &[mean], &[rows.column(column).map(|value| (value - mean).powi(2)).sum()]);
        }
    }

    /// One for each column, which is NaN if it had no values. None if no row of the regime has been added.
    pub fn profiles(&self, regime: u32) -> Option<Vec<Profile>> {
        let profile = |moments: &Moments| match moments.weight() {
            0.0 => Profile::plain(f64::NAN, f64::NAN),
            _ => Profile::plain(moments.mean()[0], moments.variance(0).sqrt()),
        };
        Some(self.of(regime).map(profile).collect::<Vec<_>>()).filter(|profiles| !profiles.is_empty())
    }

    pub fn retain(&mut self, is_known: impl Fn(u32) -> bool) {
        self.0.retain(|entry| is_known(entry.0));
    }

    pub fn forget_column(&mut self, column: usize, width: usize) {
        self.0.iter_mut().skip(column).step_by(width).for_each(|entry| entry.1.clear());
    }

    fn of(&self, regime: u32) -> impl Iterator<Item = &Moments> {
        self.0.iter().filter(move |entry| entry.0 == regime).map(|entry| &entry.1)
    }
}
