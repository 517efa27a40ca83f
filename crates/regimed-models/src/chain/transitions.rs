//! Start and transition weights, laid out for vectors.

use std::ops::Range;

use super::Grid;
use super::simd::{LANES, Lanes, exp_all, flat, flat_mut};

/// With every edge within e^-115 (1e-50) of the heaviest, each state is refilled at each step, and what underflowed
/// the step before cannot matter.
const MIXING_RANGE: f64 = 115.0;

/// Each vector of states has a multiple of this many neighbours, some of them without weight.
pub(super) const FAN: usize = 4;

/// How a chain starts and moves. Setting it again reuses its memory.
///
/// A matrix has a row per state. Its rows are usually as long as there are states. With `n` entries a row and a power
/// of `n` states, the chain is of higher order: a state is a history written in base `n`, oldest digit first, and
/// entry `c` leads to the history that ends in `c`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transitions {
    pub(super) start: Grid,
    /// In a stay-or-enter chain, the diagonal. It is then absent from the edges.
    pub(super) stay: Grid,
    pub(super) incoming: Edges,
    pub(super) outgoing: Edges,
    /// The heaviest log weight, which has been subtracted from all.
    pub(super) shift: f64,
    pub(super) mixing: bool,
    successors: usize,
}

/// The edges on one side of every state: for each vector of states, the states that any of them is joined to.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Edges {
    pub spans: Vec<Range<usize>>,
    pub neighbours: Vec<u32>,
    /// A vector of weights per neighbour, for one matrix after another.
    pub log: Vec<Lanes>,
    pub linear: Vec<Lanes>,
    /// Where each entry of a matrix lies among the weights.
    slots: Vec<u32>,
}

impl Transitions {
    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.start.states()
    }

    /// Sets the start probabilities and one matrix of probabilities, its rows end to end.
    pub fn set_probabilities(&mut self, start: &[f64], matrix: &[f64]) {
        self.set(start, matrix.len() / start.len(), matrix.iter().map(|p| p.ln()));
        self.start.row_mut(0).iter_mut().for_each(|p| *p = p.ln());
    }

    /// Like [`Transitions::set_probabilities`], for [`Chain::stay_or_enter`](super::Chain::stay_or_enter).
    pub fn set_stay_or_enter(&mut self, start: &[f64], matrix: &[f64]) {
        let states = start.len();
        let moves = matrix.iter().enumerate().map(|(at, &p)| if at % (states + 1) == 0 { 0.0 } else { p });
        self.set(start, states, moves.map(f64::ln));
        self.start.row_mut(0).iter_mut().for_each(|p| *p = p.ln());
        self.stay.reshape(1, states);
        for (stay, p) in self.stay.row_mut(0).iter_mut().zip(matrix.iter().step_by(states + 1)) {
            *stay = p.ln() - self.shift;
        }
    }

    /// Sets log weights that need not sum to 1: one square matrix for all rows, or one for the step into each row.
    pub fn set_log_weights(&mut self, start: &[f64], matrices: &[f64]) {
        self.set(start, start.len(), matrices.iter().copied());
    }

    fn set(&mut self, start: &[f64], successors: usize, weights: impl ExactSizeIterator<Item = f64>) {
        let states = start.len();
        if (states, successors) != (self.states(), self.successors) {
            let ends = (0..states * successors).map(|entry| (entry / successors, entry % states));
            self.incoming.lay_out(states, ends.clone().map(|(from, to)| (to, from)));
            self.outgoing.lay_out(states, ends);
            self.successors = successors;
        }
        self.start.set_rows(states, start);

        let matrices = weights.len() / (states * successors);
        let (incoming, outgoing) = (&mut self.incoming, &mut self.outgoing);
        incoming.clear(matrices);
        outgoing.clear(matrices);
        let (mut least, mut most, mut weights) = (f64::INFINITY, f64::NEG_INFINITY, weights);
        let ins = incoming.log.chunks_exact_mut(incoming.neighbours.len()).map(flat_mut);
        for (ins, outs) in ins.zip(outgoing.log.chunks_exact_mut(outgoing.neighbours.len()).map(flat_mut)) {
            for ((&into, &out), weight) in incoming.slots.iter().zip(&outgoing.slots).zip(&mut weights) {
                (ins[into as usize], outs[out as usize]) = (weight, weight);
                (least, most) = (least.min(weight), most.max(weight));
            }
        }
        self.mixing = successors == states && most - least < MIXING_RANGE;
        self.shift = if most.is_finite() { most } else { 0.0 };
        incoming.finish(self.shift);
        outgoing.finish(self.shift);
    }

    pub(super) fn has_one_square_matrix(&self) -> bool {
        self.successors == self.states() && self.outgoing.log.len() == self.outgoing.neighbours.len()
    }

    /// Adds `counts`, which are laid out like the incoming weights, to `totals`, which are laid out like the matrices.
    pub(super) fn add_counts(&self, counts: &[Lanes], totals: &mut [f64]) {
        let Edges { slots, neighbours, .. } = &self.incoming;
        for (counts, totals) in counts.chunks_exact(neighbours.len()).zip(totals.chunks_exact_mut(slots.len())) {
            for (total, &slot) in totals.iter_mut().zip(slots) {
                *total += flat(counts)[slot as usize];
            }
        }
    }
}

impl Edges {
    /// Where the matrix for the step into `row` lies among the weights.
    #[inline(always)]
    pub fn matrix(&self, row: usize) -> Range<usize> {
        let size = self.neighbours.len();
        let first = if self.log.len() == size { 0 } else { row * size };
        first..first + size
    }

    /// Makes room for each (state, neighbour) of a matrix.
    fn lay_out(&mut self, states: usize, entries: impl Iterator<Item = (usize, usize)> + Clone) {
        let mut pairs: Vec<_> = entries.clone().map(|(state, neighbour)| (state / LANES, neighbour)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let padding = pairs.chunk_by(|a, b| a.0 == b.0).flat_map(|own| {
            let spare = (0..).map(|neighbour| (own[0].0, neighbour)).filter(|pair| own.binary_search(pair).is_err());
            spare.take(own.len().next_multiple_of(FAN) - own.len())
        });
        pairs.extend(padding.collect::<Vec<_>>());
        pairs.sort_unstable();
        let position = |pair| pairs.partition_point(|&other| other < pair);
        self.spans = (0..states.div_ceil(LANES)).map(|at| position((at, 0))..position((at + 1, 0))).collect();
        self.slots =
            entries.map(|(state, other)| (position((state / LANES, other)) * LANES + state % LANES) as u32).collect();
        self.neighbours = pairs.iter().map(|&(_, neighbour)| neighbour as u32).collect();
    }

    fn clear(&mut self, matrices: usize) {
        self.log.clear();
        self.log.resize(matrices * self.neighbours.len(), Lanes::IMPOSSIBLE);
    }

    fn finish(&mut self, shift: f64) {
        flat_mut(&mut self.log).iter_mut().for_each(|weight| *weight -= shift);
        self.linear.clone_from(&self.log);
        exp_all(flat_mut(&mut self.linear));
    }
}
