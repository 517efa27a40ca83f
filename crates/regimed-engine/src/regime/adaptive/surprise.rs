//! How unlikely a row was, on a scale that compares across keys: -log10 of the chance of an error as large.
//!
//! The model's tail is right for Gaussian noise but far too thin for latencies. So an error is never called rarer than
//! it has in fact been for this key.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::filter::Fit;
use super::student::DEGREES;
use regimed_data::prefetch;

/// Errors are counted at marks, where mark m is a squared error of 2^(m/2) - 1 squared spreads.
const MARKS: usize = 48;
/// When so many rows have been counted, all counts halve.
const MEMORY_ROWS: u16 = 16_384;
/// With more belief in the candidates a new state is under way, and its errors say nothing about the old one's tail.
const SETTLED: f64 = 0.5;

/// The model's surprise at each mark.
static MODEL: LazyLock<[f64; MARKS]> = LazyLock::new(|| {
    let student = StudentsT::new(0.0, 1.0, DEGREES).expect("the parameters are valid");
    std::array::from_fn(|mark| -(2.0 * student.sf(((mark as f64 / 2.0).exp2() - 1.0).sqrt())).log10())
});

/// For each mark, how many errors have reached it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Errors(Box<[u16]>);

impl Errors {
    pub fn new() -> Self {
        Self([0; MARKS].into())
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&*self.0);
    }

    #[inline]
    pub fn surprise(&mut self, fit: &Fit) -> f64 {
        if fit.columns == 0 {
            return 0.0;
        }
        let position = 2.0 * (1.0 + fit.worst_z2.min(f64::MAX)).log2();
        let mark = (position as usize).min(MARKS - 2);
        let beyond = position - mark as f64;
        let mut surprise = MODEL[mark] + beyond * (MODEL[mark + 1] - MODEL[mark]);
        if fit.columns > 1 {
            surprise -= (fit.columns as f64).log10();
        }
        let [all, here, next] = [0, mark, mark + 1].map(|mark| f64::from(self.0[mark]));
        let as_large = here + beyond.min(1.0) * (next - here);
        if as_large > 0.0 && surprise > 0.0 {
            surprise = surprise.min(std::f64::consts::LOG10_E * ((all + 1.0) / (as_large + 1.0)).ln());
        }
        if fit.novelty < SETTLED {
            self.0[..=mark].iter_mut().for_each(|count| *count += 1);
            if self.0[0] == MEMORY_ROWS {
                self.0.iter_mut().for_each(|count| *count /= 2);
            }
        }
        if surprise > 0.0 { surprise } else { 0.0 }
    }
}
