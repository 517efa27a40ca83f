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
    fn improve(&mut self, iterations: usize, tolerance: f64) -> Progress {
        let mut objective = f64::NEG_INFINITY;
        for done in 0..iterations {
            let before = std::mem::replace(&mut objective, self.expect());
            let gain = objective - before;
            let ending = if !objective.is_finite() {
                Ending::Impossible
            } else if gain < -ROUNDING * (1.0 + objective.abs()) {
                Ending::Fell
            } else if gain < tolerance {
                Ending::Converged
            } else {
                self.maximise();
                continue;
            };
            return Progress { objective, iterations: done, ending };
        }
        Progress { objective, iterations, ending: Ending::OutOfIterations }
    }
}

/// How far [`Em::improve`] came.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// The objective when it was last measured. Out of iterations, one maximisation has followed.
    pub objective: f64,
    /// The number of maximisations.
    pub iterations: usize,
    /// Why it stopped.
    pub ending: Ending,
}

/// Why [`Em::improve`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The objective has stopped rising.
    Converged,
    /// The objective was still rising.
    OutOfIterations,
    /// The objective fell, which an exact maximisation never lets it do.
    Fell,
    /// The model gives the data no probability.
    Impossible,
}
