//! Rows with missing values, under full covariances.
//!
//! A state whitens a row's deviations, and its log density falls with their squared length. Each missing value can move
//! the whitened row along one direction. Its best guess is the move that leaves the row shortest, and what is then left
//! scores the values that are present. This is least squares, solved by making the directions orthonormal.

use std::f64::consts::PI;

use super::densities::Densities;
use crate::model::{Covariance, Moments};

/// Gaussian states, as they look without the columns that the last row lacked.
pub struct Gaps<'a> {
    densities: &'a Densities,
    /// The means of one state after another.
    means: &'a [f64],
    missing: Vec<usize>,
    states: Vec<Marginal>,
}

#[derive(Default)]
struct Marginal {
    /// For each column, where a deviation of 1 moves the whitened row.
    directions: Vec<Vec<f64>>,
    /// An orthonormal basis for the directions of the missing columns.
    basis: Vec<Vec<f64>>,
    /// For each vector of the basis, the deviations of the missing columns that add up to it.
    coefficients: Vec<Vec<f64>>,
    /// The log density at the mean of the present columns.
    peak: f64,
    /// The whitened row with its best guesses, and the deviations of those.
    white: Vec<f64>,
    guesses: Vec<f64>,
}

impl<'a> Gaps<'a> {
    pub fn new(densities: &'a Densities, means: &'a [f64]) -> Self {
        Self { densities, means, missing: Vec::new(), states: Vec::new() }
    }

    /// The marginal log density of the present values in each state.
    pub fn score(&mut self, row: &[f64], scores: &mut [f64]) {
        if !self.look_at(row) {
            return scores.fill(0.0);
        }
        for (number, (state, score)) in self.states.iter_mut().zip(scores).enumerate() {
            state.guess(row, &self.means[number * row.len()..][..row.len()]);
            *score = state.peak - dot(&state.white, &state.white);
        }
    }

    /// Adds the row as each state expects it to be, with the uncertainty of that guess.
    pub fn accumulate(&mut self, row: &[f64], weights: &[f64], moments: &mut [Moments]) {
        if !self.look_at(row) {
            return;
        }
        let (mut filled, mut scatter) = (row.to_vec(), vec![0.0; Covariance::Full.entries(row.len())]);
        for (number, state) in self.states.iter_mut().enumerate().filter(|&(number, _)| weights[number] > 0.0) {
            let (mean, weight) = (&self.means[number * row.len()..][..row.len()], weights[number]);
            state.guess(row, mean);
            for (a, &i) in self.missing.iter().enumerate() {
                filled[i] = mean[i] + state.guesses[a];
                for (b, &j) in self.missing[..=a].iter().enumerate() {
                    // Along each vector of the basis, the variance is ½.
                    let covariance: f64 = state.coefficients[a..].iter().map(|terms| 0.5 * terms[a] * terms[b]).sum();
                    scatter[Covariance::Full.entries(i) + j] = weight * covariance;
                }
            }
            moments[number].add_group(weight, &filled, &scatter);
        }
    }

    /// Prepares the states for the columns that `row` lacks, and tells whether it has any value.
    fn look_at(&mut self, row: &[f64]) -> bool {
        let (densities, missing) = (self.densities, (0..row.len()).filter(|&column| row[column].is_nan()));
        if missing.clone().count() == row.len() {
            return false;
        }
        if !missing.clone().eq(self.missing.iter().copied()) {
            self.missing = missing.collect();
            self.states.resize_with(self.means.len() / row.len(), Marginal::default);
            for (number, state) in self.states.iter_mut().enumerate() {
                if state.directions.is_empty() {
                    state.directions = (0..row.len()).map(|j| densities.direction(number, j)).collect();
                }
                state.leave_out(&self.missing, densities.peak(number));
            }
        }
        true
    }
}

impl Marginal {
    /// Gram and Schmidt's process. `peak` is the log density at the mean of all columns.
    fn leave_out(&mut self, missing: &[usize], peak: f64) {
        (self.basis, self.coefficients, self.peak) = (Vec::new(), Vec::new(), peak);
        for (at, &column) in missing.iter().enumerate() {
            let (mut vector, mut terms) = (self.directions[column].clone(), vec![0.0; at + 1]);
            terms[at] = 1.0;
            remove(&self.basis, &self.coefficients, &mut vector, &mut terms);
            let length = dot(&vector, &vector).sqrt();
            vector.iter_mut().chain(&mut terms).for_each(|value| *value /= length);
            self.basis.push(vector);
            self.coefficients.push(terms);
            self.peak += 0.5 * PI.ln() - length.ln();
        }
    }

    fn guess(&mut self, row: &[f64], mean: &[f64]) {
        for (values, length) in [(&mut self.white, row.len()), (&mut self.guesses, self.basis.len())] {
            values.clear();
            values.resize(length, 0.0);
        }
        for (column, direction) in self.directions.iter().enumerate().filter(|&(column, _)| !row[column].is_nan()) {
            add_scaled(&mut self.white[column..], row[column] - mean[column], &direction[column..]);
        }
        remove(&self.basis, &self.coefficients, &mut self.white, &mut self.guesses);
    }
}

/// Takes from `vector` its part along `basis`, and adds the `deviations` that do so.
fn remove(basis: &[Vec<f64>], coefficients: &[Vec<f64>], vector: &mut [f64], deviations: &mut [f64]) {
    for (unit, terms) in basis.iter().zip(coefficients) {
        let along = dot(unit, vector);
        add_scaled(vector, -along, unit);
        add_scaled(deviations, -along, terms);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}
