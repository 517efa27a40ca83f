//! How unlikely a row was, on a scale that compares across keys: -log10 of the chance of an error as large.
//!
//! The model's tail is right for Gaussian noise but far too thin for latencies. So an error is never called rarer than
//! it has in fact been for this key.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::filter::RowFit;
use crate::regime::tuning::{DEGREES_OF_FREEDOM, ERROR_MEMORY_ROWS, EVEN_ODDS};
use regimed_data::prefetch;

/// Errors are counted in bins, where bin m starts at a squared error of 2^(m/2) - 1 squared spreads.
const BINS: usize = 48;

/// The model's surprise at the start of each bin.
static MODEL: LazyLock<[f64; BINS]> = LazyLock::new(|| {
    let student = StudentsT::new(0.0, 1.0, DEGREES_OF_FREEDOM).expect("the parameters are valid");
    std::array::from_fn(|bin| -(2.0 * student.sf(((bin as f64 / 2.0).exp2() - 1.0).sqrt())).log10())
});

/// For each bin, how many errors were in it or beyond.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErrorHistogram(Box<[u16]>);

impl ErrorHistogram {
    pub fn new() -> Self {
        Self([0; BINS].into())
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&*self.0);
    }

    #[inline]
    pub fn surprise(&mut self, fit: &RowFit) -> f64 {
        if fit.columns == 0 {
            return 0.0;
        }
        let position = 2.0 * (1.0 + fit.worst_z2.min(f64::MAX)).log2();
        let bin = (position as usize).min(BINS - 2);
        let beyond = position - bin as f64;
        let mut surprise = MODEL[bin] + beyond * (MODEL[bin + 1] - MODEL[bin]);
        if fit.columns > 1 {
            surprise -= (fit.columns as f64).log10();
        }
        let [all, here, next] = [0, bin, bin + 1].map(|bin| f64::from(self.0[bin]));
        let as_large = here + beyond.min(1.0) * (next - here);
        if as_large > 0.0 && surprise > 0.0 {
            surprise = surprise.min(std::f64::consts::LOG10_E * ((all + 1.0) / (as_large + 1.0)).ln());
        }
        // If a new state is more likely under way than not, its errors say nothing about the old one's tail.
        if fit.novelty < EVEN_ODDS {
            self.0[..=bin].iter_mut().for_each(|count| *count += 1);
            if self.0[0] == ERROR_MEMORY_ROWS {
                self.0.iter_mut().for_each(|count| *count /= 2);
            }
        }
        if surprise > 0.0 { surprise } else { 0.0 }
    }
}
