//! Each column's mean and spread over a sliding window, for series whose regimes are kinds of motion.

use serde::{Deserialize, Serialize};

use crate::plan::WINDOW_HOPS as HOPS;
use regimed_models::model::{Covariance, Moments};

/// The memory for one column.
pub const BYTES: usize = HOPS as usize * (size_of::<Moments>() + 32);

/// The moments of each column in each of the window's hops, so that memory does not grow with its length.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    length: u64,
    columns: Vec<[Moments; HOPS as usize]>,
    rows: u64,
    hops: u64,
}

impl Window {
    pub fn new(length: u64, width: usize) -> Self {
        let empty = std::array::from_fn(|_| Moments::new(1, Covariance::Diag));
        Self { length, columns: vec![empty; width], rows: 0, hops: 0 }
    }

    /// The first row of a hop.
    pub fn start_of(&self, hop: u64) -> u64 {
        hop * self.length / HOPS
    }

    pub fn forget(&mut self, column: usize) {
        self.columns[column].iter_mut().for_each(Moments::clear);
    }

    /// Adds `row`. If that completes a window, replaces it with each column's mean and spread and returns true.
    pub fn push(&mut self, row: &mut Vec<f64>) -> bool {
        let slot = |hop: u64| (hop % HOPS) as usize;
        for (hops, &value) in self.columns.iter_mut().zip(&*row).filter(|(_, value)| !value.is_nan()) {
            hops[slot(self.hops)].add(1.0, &[value]);
        }
        self.rows += 1;
        if self.rows < self.start_of(self.hops + 1) {
            return false;
        }
        self.hops += 1;
        row.clear();
        for hops in &mut self.columns {
            // The oldest hop is about to be replaced, so it can hold the sum.
            let mut whole = std::mem::replace(&mut hops[slot(self.hops)], Moments::new(1, Covariance::Diag));
            (1..HOPS).for_each(|later| whole.merge(&hops[slot(self.hops + later)]));
            row.extend(if whole.weight() > 0.0 { [whole.mean()[0], whole.variance(0).sqrt()] } else { [f64::NAN; 2] });
        }
        self.hops >= HOPS
    }
}
