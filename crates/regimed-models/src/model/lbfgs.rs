//! Limited-memory BFGS, with the orthant-wise rule (OWL-QN) for an L1 penalty.

use std::collections::VecDeque;

use fearless_simd::prelude::*;

use crate::chain::simd::{Lanes, Vector, flat, flat_mut, vectorised};

/// The steps from which curvature is estimated.
const MEMORY: usize = 6;
/// The search has converged when this many iterations together gain less than `TOLERANCE` of the loss.
const PATIENCE: usize = 5;
const TOLERANCE: f64 = 1e-3;
/// A step must gain this part of what the slope promises (Armijo), and is halved until it does.
const SUFFICIENT: f64 = 1e-4;
const MOST_HALVINGS: usize = 40;

/// A smooth convex loss.
pub trait Loss {
    /// The point at which the loss is taken.
    fn weights(&mut self) -> &mut [Lanes];

    /// Returns the loss, and overwrites `gradient` with its gradient.
    fn evaluate(&mut self, gradient: &mut [Lanes]) -> f64;
}

/// The minimiser of loss + `l1`·Σ|w| + ½·`l2`·Σw².
pub struct Lbfgs<'a> {
    pub l1: f64,
    pub l2: f64,
    pub iterations: usize,
    /// A guess at the inverse curvature along each weight, up to a common factor.
    pub scales: &'a [Lanes],
}

/// A step taken, and what it did to the gradient.
struct Secant {
    step: Vec<Lanes>,
    change: Vec<Lanes>,
    curvature: f64,
}

impl Lbfgs<'_> {
    /// Moves the weights to the minimum, telling `report` the penalised loss after each iteration. Returns whether it
    /// converged.
    pub fn minimise(&self, loss: &mut impl Loss, mut report: impl FnMut(f64)) -> bool {
        let zeros = vec![Lanes::default(); loss.weights().len()];
        let (mut gradient, mut direction, mut steepest) = (zeros.clone(), zeros.clone(), Vec::new());
        let mut values = vec![self.evaluate(loss, &mut gradient)];
        let (mut secants, mut inverse_curvature) = (VecDeque::<Secant>::new(), None);
        for _ in 0..self.iterations {
            let slopes =
                if self.l1 > 0.0 { self.steepest(loss.weights(), &gradient, &mut steepest) } else { &gradient };
            self.find_direction(slopes, &secants, inverse_curvature.unwrap_or(1.0), &mut direction);
            let promised = dot(slopes, &direction);
            if promised <= f64::MIN_POSITIVE {
                return true;
            }

            let oldest = (secants.len() == MEMORY).then(|| secants.pop_front()).flatten();
            let (mut origin, mut next_gradient) =
                oldest.map_or_else(|| (zeros.clone(), zeros.clone()), |old| (old.step, old.change));
            origin.copy_from_slice(loss.weights());
            let first_length =
                if inverse_curvature.is_some() { 1.0 } else { dot(&direction, &direction).sqrt().recip() };
            let before = values[values.len() - 1];
            let accepted = (0..MOST_HALVINGS).find_map(|halvings| {
                let length = first_length * 0.5f64.powi(halvings as i32);
                self.step(&origin, &direction, length, loss.weights());
                Some(self.evaluate(loss, &mut next_gradient))
                    .filter(|&value| value <= before - SUFFICIENT * length * promised)
            });
            let Some(value) = accepted else {
                loss.weights().copy_from_slice(&origin);
                return true;
            };
            report(value);
            values.push(value);
            if values.len() > PATIENCE && values[values.len() - 1 - PATIENCE] - value <= TOLERANCE * value {
                return true;
            }

            let (mut step, mut change) = (origin, std::mem::replace(&mut gradient, next_gradient));
            subtract_from(loss.weights(), &mut step);
            subtract_from(&gradient, &mut change);
            let curvature = dot(&step, &change);
            if curvature > 0.0 {
                direction.copy_from_slice(&change);
                multiply(&mut direction, self.scales, 1.0);
                inverse_curvature = Some(curvature / dot(&direction, &change));
                secants.push_back(Secant { step, change, curvature });
            }
        }
        false
    }

    fn evaluate(&self, loss: &mut impl Loss, gradient: &mut [Lanes]) -> f64 {
        let value = loss.evaluate(gradient);
        let weights = &*loss.weights();
        add_scaled(gradient, self.l2, weights);
        let length: f64 = if self.l1 > 0.0 { flat(weights).iter().map(|weight| weight.abs()).sum() } else { 0.0 };
        value + 0.5 * self.l2 * dot(weights, weights) + self.l1 * length
    }

    /// The slope with the L1 penalty, which at zero is that of the side on which the loss falls, if there is one.
    fn steepest<'s>(&self, weights: &[Lanes], gradient: &[Lanes], slopes: &'s mut Vec<Lanes>) -> &'s [Lanes] {
        gradient.clone_into(slopes);
        for (slope, &weight) in flat_mut(slopes).iter_mut().zip(flat(weights)) {
            *slope += if weight == 0.0 { -slope.clamp(-self.l1, self.l1) } else { self.l1.copysign(weight) };
        }
        slopes
    }

    /// The two-loop recursion: `slopes` times the estimated inverse Hessian. It points uphill.
    fn find_direction(
        &self,
        slopes: &[Lanes],
        secants: &VecDeque<Secant>,
        inverse_curvature: f64,
        direction: &mut [Lanes],
    ) {
        direction.copy_from_slice(slopes);
        let mut shares = [0.0; MEMORY];
        for (secant, share) in secants.iter().zip(&mut shares).rev() {
            *share = dot(&secant.step, direction) / secant.curvature;
            add_scaled(direction, -*share, &secant.change);
        }
        multiply(direction, self.scales, inverse_curvature);
        for (secant, share) in secants.iter().zip(shares) {
            let correction = share - dot(&secant.change, direction) / secant.curvature;
            add_scaled(direction, correction, &secant.step);
        }
        if self.l1 > 0.0 {
            for (direction, slope) in flat_mut(direction).iter_mut().zip(flat(slopes)) {
                *direction = if *direction * slope > 0.0 { *direction } else { 0.0 };
            }
        }
    }

    /// Under an L1 penalty, a weight that would change its sign stops at zero.
    fn step(&self, origin: &[Lanes], direction: &[Lanes], length: f64, weights: &mut [Lanes]) {
        for ((weight, origin), direction) in flat_mut(weights).iter_mut().zip(flat(origin)).zip(flat(direction)) {
            let moved = origin - length * direction;
            *weight = if self.l1 > 0.0 && moved * origin < 0.0 { 0.0 } else { moved };
        }
    }
}

fn dot(a: &[Lanes], b: &[Lanes]) -> f64 {
    vectorised!(simd => {
        let mut sum = Vector::splat(simd, 0.0);
        for (a, b) in a.iter().zip(b) {
            sum = a.load(simd).mul_add(b.load(simd), sum);
        }
        sum.reduce_sum()
    })
}

pub fn add_scaled(sums: &mut [Lanes], factor: f64, terms: &[Lanes]) {
    vectorised!(simd => for (sum, term) in sums.iter_mut().zip(terms) {
        sum.store(term.load(simd).mul_add(factor, sum.load(simd)));
    });
}

fn multiply(values: &mut [Lanes], factors: &[Lanes], common: f64) {
    flat_mut(values).iter_mut().zip(flat(factors)).for_each(|(value, factor)| *value *= factor * common);
}

fn subtract_from(new: &[Lanes], old: &mut [Lanes]) {
    flat_mut(old).iter_mut().zip(flat(new)).for_each(|(old, new)| *old = new - *old);
}
