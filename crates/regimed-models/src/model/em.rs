//! The one loop of expectation and maximisation.

/// A fall in the objective of up to this part of it is rounding.
const ROUNDING: f64 = 1e-10;

/// A model with its data, which expectation-maximisation can improve.
pub trait Em {
    /// Gathers expected statistics under the present parameters, and returns their log-likelihood plus log prior.
    fn expect(&mut self) -> f64;

    /// Sets the parameters that best explain the statistics gathered last.
    fn maximise(&mut self);

    /// Alternates the two steps, at most `iterations` times, until the objective gains less than `tolerance`.
    fn improve(&mut self, iterations: usize, tolerance: f64) -> Convergence {
        let mut objective = f64::NEG_INFINITY;
        for done in 0..iterations {
            let before = std::mem::replace(&mut objective, self.expect());
            let gain = objective - before;
            let stop_reason = if !objective.is_finite() {
                StopReason::Impossible
            } else if gain < -ROUNDING * (1.0 + objective.abs()) {
                StopReason::Fell
            } else if gain < tolerance {
                StopReason::Converged
            } else {
                self.maximise();
                continue;
            };
            return Convergence { objective, iterations: done, stop_reason };
        }
        Convergence { objective, iterations, stop_reason: StopReason::OutOfIterations }
    }
}

/// How far [`Em::improve`] came.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    /// The objective when it was last measured. Out of iterations, one maximisation has followed.
    pub objective: f64,
    /// The number of maximisations.
    pub iterations: usize,
    /// Why it stopped.
    pub stop_reason: StopReason,
}

/// Why [`Em::improve`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// The objective has stopped rising.
    Converged,
    /// The objective was still rising.
    OutOfIterations,
    /// The objective fell, which an exact maximisation never lets it do.
    Fell,
    /// The model gives the data no probability.
    Impossible,
}
