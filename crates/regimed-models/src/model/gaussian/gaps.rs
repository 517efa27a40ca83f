//! Rows with missing values, under full covariances.
//!
//! A state whitens a row's deviations, and its log density falls with their squared length. Each missing value can move
//! the whitened row along one direction. Its best guess is the move that leaves the row shortest, and what is then left
//! scores the values that are present. This is least squares, solved by making the directions orthonormal.

use std::f64::consts::PI;

use super::Gaussians;
use crate::model::{Covariance, Emission, Moments};

/// The states of [`Gaussians`], as they look without the columns that the last row lacked.
pub struct Gaps<'a> {
    gaussians: &'a Gaussians,
    missing: Vec<usize>,
    states: Vec<State>,
}

#[derive(Default)]
struct State {
    /// For each column, where a deviation of 1 moves the whitened row.
    directions: Vec<Vec<f64>>,
    /// An orthonormal basis for the directions of the missing columns.
    basis: Vec<Vec<f64>>,
    /// For each vector of the basis, the deviations of the missing columns that add up to it.
    recipes: Vec<Vec<f64>>,
    /// The log density at the mean of the present columns.
    peak: f64,
    /// The whitened row with its best guesses, and the deviations of those.
    white: Vec<f64>,
    guesses: Vec<f64>,
}

impl<'a> Gaps<'a> {
    pub fn new(gaussians: &'a Gaussians) -> Self {
        Self { gaussians, missing: Vec::new(), states: Vec::new() }
    }

    /// The marginal log density of the present values in each state.
    pub fn score(&mut self, row: &[f64], scores: &mut [f64]) {
        if !self.look_at(row) {
            return scores.fill(0.0);
        }
        for (number, (state, score)) in self.states.iter_mut().zip(scores).enumerate() {
            state.guess(row, self.gaussians.mean(number));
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
            let (mean, weight) = (self.gaussians.mean(number), weights[number]);
            state.guess(row, mean);
            for (a, &i) in self.missing.iter().enumerate() {
                filled[i] = mean[i] + state.guesses[a];
                for (b, &j) in self.missing[..=a].iter().enumerate() {
                    // Along each vector of the basis, the variance is ½.
                    let covariance: f64 = state.recipes[a..].iter().map(|recipe| 0.5 * recipe[a] * recipe[b]).sum();
                    scatter[Covariance::Full.entries(i) + j] = weight * covariance;
                }
            }
            moments[number].add_group(weight, &filled, &scatter);
        }
    }

    /// Prepares the states for the columns that `row` lacks, and tells whether it has any value.
    fn look_at(&mut self, row: &[f64]) -> bool {
        let (gaussians, missing) = (self.gaussians, (0..row.len()).filter(|&column| row[column].is_nan()));
        if missing.clone().count() == row.len() {
            return false;
        }
        if !missing.clone().eq(self.missing.iter().copied()) {
            self.missing = missing.collect();
            self.states.resize_with(gaussians.states(), State::default);
            for (number, state) in self.states.iter_mut().enumerate() {
                if state.directions.is_empty() {
                    state.directions = (0..row.len()).map(|j| gaussians.densities.direction(number, j)).collect();
                }
                state.leave_out(&self.missing, gaussians.peak(number));
            }
        }
        true
    }
}

impl State {
    /// Gram and Schmidt's process. `peak` is the log density at the mean of all columns.
    fn leave_out(&mut self, missing: &[usize], peak: f64) {
        (self.basis, self.recipes, self.peak) = (Vec::new(), Vec::new(), peak);
        for (at, &column) in missing.iter().enumerate() {
            let (mut vector, mut recipe) = (self.directions[column].clone(), vec![0.0; at + 1]);
            recipe[at] = 1.0;
            remove(&self.basis, &self.recipes, &mut vector, &mut recipe);
            let length = dot(&vector, &vector).sqrt();
            vector.iter_mut().chain(&mut recipe).for_each(|value| *value /= length);
            self.basis.push(vector);
            self.recipes.push(recipe);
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
        remove(&self.basis, &self.recipes, &mut self.white, &mut self.guesses);
    }
}

/// Takes from `vector` its part along `basis`, and adds the `deviations` that do so.
fn remove(basis: &[Vec<f64>], recipes: &[Vec<f64>], vector: &mut [f64], deviations: &mut [f64]) {
    for (unit, recipe) in basis.iter().zip(recipes) {
        let along = dot(unit, vector);
        add_scaled(vector, -along, unit);
        add_scaled(deviations, -along, recipe);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}
