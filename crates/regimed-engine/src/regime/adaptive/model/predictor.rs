//! How one hidden state predicts one column: a Student-t whose centre is linear in the column's recent past.
//!
//! Every method takes the column's `floor`, a variance below which differences mean nothing.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::student;
use crate::regime::tuning::{
    DRIFT_COEFFICIENT, FREE_COEFFICIENT_SPREAD, GUESS_ROWS, MATURE_ROWS, OUTLIER_Z2, SLOW_ROWS,
    TIGHT_COEFFICIENT_SPREAD, WANDERING_NOISE,
};

pub const INPUTS: usize = 4;
/// The last value, the last difference, a slow average, and the partner column's innovation.
pub type Inputs = [f64; INPUTS];
pub const LAST: usize = 0;
pub const DIFFERENCE: usize = 1;
pub const SLOW: usize = 2;
pub const PARTNER: usize = 3;

/// Inputs further out than this would overflow a forecast, and make an update cancel to rounding error.
const STABLE_LEVERAGE: f64 = 1e6;

/// The prior variance of each coefficient, over the noise.
#[inline(always)]
pub fn prior_uncertainty(noise: f64) -> Inputs {
    let (free, tight) = (FREE_COEFFICIENT_SPREAD.powi(2), TIGHT_COEFFICIENT_SPREAD.powi(2));
    let precision = noise.recip();
    [free * precision, tight * precision, tight * precision, free]
}

/// A column's recent past, as one hidden state has seen it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lags {
    last: f64,
    difference: f64,
    slow: f64,
    /// The gain of `slow`, which starts as a plain mean.
    gain: f64,
    /// The variance of `last` where it is a forecast and not a reading.
    imputed_variance: f64,
    /// The part of `last` that the column's own past did not predict, in spreads.
    pub innovation: f64,
}

impl Lags {
    pub fn starting_at(value: f64) -> Self {
        Self { last: value, difference: 0.0, slow: value, gain: 0.5, imputed_variance: 0.0, innovation: 0.0 }
    }
}

/// What a state expects of the next value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Forecast {
    pub inputs: Inputs,
    pub mean: f64,
    variance: f64,
    /// How far the inputs are readings and not forecasts, from 0 to 1.
    pub reliability: f64,
}

impl Forecast {
    #[inline(always)]
    pub fn z2(&self, value: f64) -> f64 {
        (value - self.mean).powi(2) * self.variance.recip()
    }

    #[inline(always)]
    pub fn density(&self, value: f64) -> f64 {
        student::density(value - self.mean, self.variance.recip())
    }

    /// The weight of a value in learning: a spike counts for little.
    #[inline(always)]
    pub fn weight(&self, value: f64) -> f64 {
        self.reliability * student::weight(self.z2(value))
    }
}

/// A symmetric matrix over the inputs, stored as its lower triangle.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Symmetric([f64; 10]);

impl Symmetric {
    const PAIRS: [(usize, usize); 10] =
        [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1), (3, 2), (3, 3)];
    const ROWS: [[usize; INPUTS]; INPUTS] = [[0, 1, 3, 6], [1, 2, 4, 7], [3, 4, 5, 8], [6, 7, 8, 9]];

    #[inline(always)]
    pub fn of(entry: impl Fn(usize, usize) -> f64) -> Self {
        Self(from_fn(|at| entry(Self::PAIRS[at].0, Self::PAIRS[at].1)))
    }

    #[inline(always)]
    fn at(&self, i: usize, j: usize) -> f64 {
        self.0[Self::ROWS[i][j]]
    }

    #[inline(always)]
    fn times(&self, vector: &Inputs) -> Inputs {
        from_fn(|i| dot(&from_fn(|j| self.at(i, j)), vector))
    }
}

#[inline(always)]
pub fn dot(a: &Inputs, b: &Inputs) -> f64 {
    (a[0] * b[0] + a[2] * b[2]) + (a[1] * b[1] + a[3] * b[3])
}

/// A Bayesian linear regression, held centred and in the form that one row can update.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Predictor {
    /// The weight of the rows learned.
    pub rows: f64,
    pub mean: f64,
    /// The variance around `mean`.
    pub variance: f64,
    /// The variance that the inputs leave unexplained.
    pub noise: f64,
    /// The correlation of each value with the one before, as of the last refit.
    pub persistence: f64,
    /// The mean of the inputs.
    pub centre: Inputs,
    pub coefficients: Inputs,
    /// The covariance of the coefficients, over `noise`.
    pub uncertainty: Symmetric,
    pub lags: Lags,
}

impl Predictor {
    /// Knows one value, and guesses the noise.
    #[inline(always)]
    pub fn plain(value: f64, noise: f64) -> Self {
        let prior = prior_uncertainty(noise);
        Self {
            rows: 1.0,
            mean: value,
            variance: noise,
            noise,
            persistence: 0.0,
            centre: [value, 0.0, value, 0.0],
            coefficients: [0.0; INPUTS],
            uncertainty: Symmetric::of(|i, j| if i == j { prior[i] } else { 0.0 }),
            lags: Lags::starting_at(value),
        }
    }

    /// A new candidate's predictor at `value`, which borrows this one's spread, drift and coefficients.
    #[inline(always)]
    pub fn shifted_to(&self, value: f64, floor: f64) -> Self {
        let (centre, shift) = (&self.centre, value - self.mean);
        let slow = value + (centre[SLOW] - centre[LAST]);
        Self {
            variance: self.variance,
            noise: self.noise,
            centre: [centre[LAST] + shift, centre[DIFFERENCE], centre[SLOW] + shift, 0.0],
            coefficients: self.coefficients,
            lags: Lags { difference: centre[DIFFERENCE], slow, ..Lags::starting_at(value) },
            ..Self::plain(value, self.noise + floor)
        }
    }

    /// Whether it follows a level that moves slowly.
    pub fn drifts(&self) -> bool {
        self.coefficients[SLOW] > DRIFT_COEFFICIENT
    }

    /// Whether its own past explains much of each value.
    pub fn wanders(&self, floor: f64) -> bool {
        self.noise + floor < WANDERING_NOISE * (self.variance + floor)
    }

    /// Lags for a first row, which is `value` unless that belongs to another state.
    pub fn first_lags(&self, value: Option<f64>, floor: f64) -> Lags {
        Lags::starting_at(value.filter(|&value| !self.is_out_of_range(value, floor)).unwrap_or(self.mean))
    }

    /// The forecast if the parameters were known exactly.
    #[inline(always)]
    pub fn point_forecast(&self, lags: &Lags, partner: f64, floor: f64) -> Forecast {
        let inputs = [lags.last, lags.difference, lags.slow, partner];
        let mean = self.mean + dot(&self.coefficients, &self.offsets(&inputs));
        let mut forecast = Forecast { inputs, mean, variance: self.noise + floor, reliability: 1.0 };
        if lags.imputed_variance > 0.0 {
            let carried =
                (self.coefficients[LAST] + self.coefficients[DIFFERENCE]).powi(2).min(1.0) * lags.imputed_variance;
            forecast.reliability = forecast.variance / (forecast.variance + carried);
            forecast.variance += carried;
        }
        forecast
    }

    /// The forecast, widened by what is not yet known about the parameters.
    #[inline(always)]
    pub fn forecast(&self, partner: f64, floor: f64) -> Forecast {
        let mut forecast = self.point_forecast(&self.lags, partner, floor);
        if self.rows > MATURE_ROWS {
            return forecast;
        }
        let offsets = self.offsets(&forecast.inputs);
        let leverage = dot(&offsets, &self.uncertainty.times(&offsets));
        forecast.variance += self.noise * (self.rows.recip() + leverage.clamp(0.0, STABLE_LEVERAGE));
        forecast
    }

    /// The forecast on entering the state, when the lags still belong to another.
    #[inline(always)]
    pub fn entry(&self, floor: f64) -> Forecast {
        Forecast { mean: self.mean, variance: self.variance * (1.0 + self.rows.recip()) + floor, ..Forecast::default() }
    }

    /// `lags` one row on. A value that is missing, or that jumped right out of this state's range, is replaced by its
    /// forecast: otherwise a state with strong lags would follow the series anywhere.
    #[inline(always)]
    pub fn next_lags(&self, lags: &Lags, forecast: &Forecast, value: f64, floor: f64) -> Lags {
        let jumped = (value - forecast.mean).powi(2) > OUTLIER_Z2 * forecast.variance;
        let (value, imputed_variance) = if value.is_nan() || (jumped && self.is_out_of_range(value, floor)) {
            // Bounded, so that coefficients which are wrong for now cannot run away.
            let reach = OUTLIER_Z2 * (self.variance + floor);
            let guess =
                if (forecast.mean - self.mean).powi(2) < OUTLIER_Z2 * reach { forecast.mean } else { self.mean };
            (guess, forecast.variance.min(self.variance + floor))
        } else {
            (value, 0.0)
        };
        let shared = self.coefficients[PARTNER];
        let innovation =
            (value - forecast.mean + shared * forecast.inputs[PARTNER]) / (forecast.variance + shared * shared).sqrt();
        // The gain falls as 1/n until it reaches 1/`SLOW_ROWS`, give or take rounding.
        Lags {
            last: value,
            difference: value - lags.last,
            slow: lags.slow + lags.gain * (value - lags.slow),
            gain: if lags.gain * SLOW_ROWS > 1.01 { lags.gain / (1.0 + lags.gain) } else { lags.gain },
            imputed_variance,
            innovation: innovation.clamp(-STABLE_LEVERAGE, STABLE_LEVERAGE),
        }
    }

    /// One step of weighted recursive least squares.
    #[inline(always)]
    pub fn learn(&mut self, inputs: &Inputs, value: f64, weight: f64) {
        let (offsets, gap) = (self.offsets(inputs), value - self.mean);
        let share = weight / (self.rows + weight);
        let pull = share * self.rows;
        let direction = self.uncertainty.times(&offsets);
        let leverage = pull * dot(&offsets, &direction);
        let (direction, gain) = if (0.0..STABLE_LEVERAGE).contains(&leverage) {
            (direction, pull / (1.0 + leverage))
        } else {
            ([0.0; INPUTS], pull)
        };
        let step = direction.map(|direction| gain * direction);
        // No value is further than this from another, so a larger error only shows that the coefficients have failed.
        let error = (gap - dot(&self.coefficients, &offsets)).clamp(-2e100, 2e100);
        self.centre = from_fn(|i| self.centre[i] + share * offsets[i]);
        self.coefficients = from_fn(|i| self.coefficients[i] + error * step[i]);
        self.uncertainty = Symmetric::of(|i, j| self.uncertainty.at(i, j) - step[i] * direction[j]);
        self.mean += share * gap;
        self.rows += weight;
        let freedom = (self.rows + GUESS_ROWS - 1.0).recip();
        self.noise += freedom * (gain * error * error - weight * self.noise);
        self.variance += freedom * (pull * gap * gap - weight * self.variance);
    }

    #[inline(always)]
    pub fn offsets(&self, inputs: &Inputs) -> Inputs {
        from_fn(|i| inputs[i] - self.centre[i])
    }

    #[inline(always)]
    pub fn is_out_of_range(&self, value: f64, floor: f64) -> bool {
        (value - self.mean).powi(2) > OUTLIER_Z2 * (self.variance + floor)
    }
}
