//! The buffers of the algorithms, and the choice of arithmetic.

use super::arithmetic::{Best, Linear, Log, cross};
use super::backward::backward;
use super::forward::forward;
use super::simd::{LANES, Lanes, flat, flat_mut, ln_all, vectorised};
use super::transitions::Edges;
use super::viterbi::trace_back;
use super::{Chain, Grid, Transitions};

/// Runs the algorithms and holds their latest results. Once warm, it allocates nothing.
///
/// Each algorithm needs at least one row. Where no path is possible it returns minus infinity and no other result.
#[derive(Debug, Default)]
pub struct Trellis {
    pub(super) weights: Grid,
    /// The scores, and those for staying, as the forward pass converted them for the backward pass.
    pub(super) kept: [Grid; 2],
    pub(super) stayed: Grid,
    pub(super) counts: Vec<Lanes>,
    /// Room for a few rows, where they do not fit in registers.
    pub(super) scored: Vec<Lanes>,
    pub(super) carried: Vec<Lanes>,
    belief: Vec<f64>,
    path: Vec<usize>,
    in_logs: bool,
}

impl Trellis {
    /// Returns the log-likelihood (for weights that are no probabilities, the log partition function), and sets
    /// [`Trellis::belief`].
    pub fn filter(&mut self, chain: Chain) -> f64 {
        self.keep_nothing();
        self.sum_paths(chain)
    }

    fn keep_nothing(&mut self) {
        self.kept.iter_mut().for_each(|kept| kept.truncate(0));
    }

    fn sum_paths(&mut self, chain: Chain) -> f64 {
        let linear = vectorised!(simd => forward::<Linear, _>(simd, chain, self));
        self.in_logs = linear.is_none();
        let Some(log_factor) = linear.or_else(|| vectorised!(simd => forward::<Log, _>(simd, chain, self))) else {
            return f64::NEG_INFINITY;
        };
        let last = self.weights.row(self.weights.rows() - 1);
        let log_sum = last.iter().map(|&weight| if self.in_logs { weight.exp() } else { weight }).sum::<f64>().ln();
        self.belief.clear();
        self.belief.extend_from_slice(last);
        if !self.in_logs {
            ln_all(&mut self.belief);
        }
        self.belief.iter_mut().for_each(|belief| *belief -= log_sum);
        log_factor + log_sum
    }

    /// Does what [`Trellis::filter`] does, and sets [`Trellis::posteriors`] and [`Trellis::stayed`]. The expected
    /// number of each transition between the chain's rows is added to `counts`, which is laid out like the matrices.
    pub fn smooth(&mut self, chain: Chain, counts: Option<&mut [f64]>) -> f64 {
        let (states, stay_rows) = (chain.scores.states(), chain.stay.map_or(0, Grid::rows));
        self.kept[0].reshape(chain.scores.rows(), states);
        self.kept[1].reshape(stay_rows, states);
        let log_likelihood = self.sum_paths(chain);
        if log_likelihood == f64::NEG_INFINITY {
            return log_likelihood;
        }
        self.stayed.reshape(stay_rows, states);
        if chain.stay.is_some() {
            self.stayed.row_mut(0).fill(0.0);
        }
        self.counts.clear();
        if counts.is_some() {
            self.counts.resize(chain.transitions.incoming.log.len(), Lanes::default());
        }
        if self.in_logs {
            vectorised!(simd => backward::<Log, _>(simd, chain, self));
        } else {
            vectorised!(simd => backward::<Linear, _>(simd, chain, self));
        }
        if let Some(counts) = counts {
            chain.transitions.add_counts(&self.counts, counts);
            for row in 0..self.stayed.rows() {
                for (state, stayed) in self.stayed.row(row).iter().enumerate() {
                    counts[state * (states + 1)] += stayed;
                }
            }
        }
        log_likelihood
    }

    /// Returns the log weight of the best path, and sets [`Trellis::path`]. [`Trellis::belief`] becomes the log
    /// weight of the best path into each state, up to a constant.
    pub fn viterbi(&mut self, chain: Chain) -> f64 {
        self.keep_nothing();
        let Some(log_factor) = vectorised!(simd => forward::<Best, _>(simd, chain, self)) else {
            return f64::NEG_INFINITY;
        };
        let last = self.weights.rows() - 1;
        self.weights.row(last).clone_into(&mut self.belief);
        self.path.resize(last + 1, 0);
        vectorised!(simd => trace_back(simd, chain, &self.weights, &mut self.path));
        log_factor + self.weights.row(last)[self.path[last]]
    }

    /// The log weight of entering each state at `row`, from states with the log weights `before`.
    pub fn arrivals(&mut self, transitions: &Transitions, row: usize, before: &[f64]) -> &[f64] {
        self.across(&transitions.incoming, transitions.shift, row, before)
    }

    /// The log weight of leaving each state for `row`, whose states have the log weights `after`.
    pub fn exits(&mut self, transitions: &Transitions, row: usize, after: &[f64]) -> &[f64] {
        self.across(&transitions.outgoing, transitions.shift, row, after)
    }

    fn across(&mut self, edges: &Edges, shift: f64, row: usize, logs: &[f64]) -> &[f64] {
        let Self { carried, scored: sums, .. } = self;
        carried.clear();
        carried.resize(logs.len().div_ceil(LANES), Lanes::IMPOSSIBLE);
        flat_mut(carried)[..logs.len()].copy_from_slice(logs);
        sums.resize(carried.len(), Lanes::IMPOSSIBLE);
        vectorised!(simd => for (at, sum) in sums.iter_mut().enumerate() {
            sum.store(cross::<Log, _, 0>(simd, edges, row, at, carried) + shift);
        });
        &flat(sums)[..logs.len()]
    }

    /// ln P(state at the last row | all rows).
    pub fn belief(&self) -> &[f64] {
        &self.belief
    }

    /// P(state at a row | all rows), until the next algorithm runs.
    pub fn posteriors(&self) -> &Grid {
        &self.weights
    }

    /// In a stay-or-enter chain, P(state at a row and at the row before | all rows). The rest of the posterior entered.
    pub fn stayed(&self) -> &Grid {
        &self.stayed
    }

    /// The state at each row of the best path.
    pub fn path(&self) -> &[usize] {
        &self.path
    }
}
