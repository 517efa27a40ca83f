//! The algorithms, each with its choice of arithmetic.

use super::arithmetic::{Linear, LogMax, LogSum, cross};
use super::backward::backward;
use super::buffers::PassBuffers;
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
    buffers: PassBuffers,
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
        self.buffers.kept.iter_mut().for_each(|kept| kept.truncate(0));
    }

    fn sum_paths(&mut self, chain: Chain) -> f64 {
        let linear = vectorised!(simd => forward::<Linear, _>(simd, chain, &mut self.buffers));
        self.in_logs = linear.is_none();
        let Some(log_factor) =
            linear.or_else(|| vectorised!(simd => forward::<LogSum, _>(simd, chain, &mut self.buffers)))
        else {
            return f64::NEG_INFINITY;
        };
        let last = self.buffers.weights.row(self.buffers.weights.rows() - 1);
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
        self.buffers.kept[0].reshape(chain.scores.rows(), states);
        self.buffers.kept[1].reshape(stay_rows, states);
        let log_likelihood = self.sum_paths(chain);
        if log_likelihood == f64::NEG_INFINITY {
            return log_likelihood;
        }
        self.buffers.stayed.reshape(stay_rows, states);
        if chain.stay.is_some() {
            self.buffers.stayed.row_mut(0).fill(0.0);
        }
        self.buffers.counts.clear();
        if counts.is_some() {
            self.buffers.counts.resize(chain.transitions.incoming.log.len(), Lanes::default());
        }
        if self.in_logs {
            vectorised!(simd => backward::<LogSum, _>(simd, chain, &mut self.buffers));
        } else {
            vectorised!(simd => backward::<Linear, _>(simd, chain, &mut self.buffers));
        }
        if let Some(counts) = counts {
            chain.transitions.add_counts(&self.buffers.counts, counts);
            for row in 0..self.buffers.stayed.rows() {
                for (state, stayed) in self.buffers.stayed.row(row).iter().enumerate() {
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
        let Some(log_factor) = vectorised!(simd => forward::<LogMax, _>(simd, chain, &mut self.buffers)) else {
            return f64::NEG_INFINITY;
        };
        let last = self.buffers.weights.rows() - 1;
        self.buffers.weights.row(last).clone_into(&mut self.belief);
        self.path.resize(last + 1, 0);
        vectorised!(simd => trace_back(simd, chain, &self.buffers.weights, &mut self.path));
        log_factor + self.buffers.weights.row(last)[self.path[last]]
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
        let PassBuffers { carried, scored: sums, .. } = &mut self.buffers;
        carried.clear();
        carried.resize(logs.len().div_ceil(LANES), Lanes::IMPOSSIBLE);
        flat_mut(carried)[..logs.len()].copy_from_slice(logs);
        sums.resize(carried.len(), Lanes::IMPOSSIBLE);
        vectorised!(simd => for (at, sum) in sums.iter_mut().enumerate() {
            sum.store(cross::<LogSum, _, 0>(simd, edges, row, at, carried) + shift);
        });
        &flat(sums)[..logs.len()]
    }

    /// ln P(state at the last row | all rows).
    pub fn belief(&self) -> &[f64] {
        &self.belief
    }

    /// P(state at a row | all rows), until the next algorithm runs.
    pub fn posteriors(&self) -> &Grid {
        &self.buffers.weights
    }

    /// In a stay-or-enter chain, P(state at a row and at the row before | all rows). The rest of the posterior entered.
    pub fn stayed(&self) -> &Grid {
        &self.buffers.stayed
    }

    /// The state at each row of the best path.
    pub fn path(&self) -> &[usize] {
        &self.path
    }
}
