//! Viterbi and smoothing of sequences of any length, for HMMs and taggers alike.
//!
//! Both keep numbers for every row and state. Where those would be too many, the sequence is cut into blocks, each of
//! which ends on the first row of the next. A pass forwards notes the belief before each block. A pass backwards then
//! solves one block after another, with the last row pinned to what the block after it found. The result is the same.

use std::ops::Range;

use super::Workspace;
use crate::chain::{Chain, Grid, Transitions, Trellis};

/// A sequence whose buffers take no more vectors than this (48 MB) is one block, which saves the pass forwards.
const MOST_WHOLE: usize = 3 << 18;
/// The blocks of a longer one stay in the cache.
const VECTORS_PER_BLOCK: usize = 1 << 13;

/// A model that sees rows as a [`Chain`].
pub(super) trait Chained {
    /// The number of values in a row.
    fn row_length(&self) -> usize;

    /// The number of states. The chain may have a multiple of that, in which they recur in turn.
    fn states(&self) -> usize;

    /// About how many vectors a row takes in a [`Workspace`].
    fn vectors_per_row(&self) -> usize;

    /// Sets the workspace's scores, and any transitions of its own, for the `wanted` rows of a sequence.
    fn prepare(&self, rows: &[f64], wanted: Range<usize>, workspace: &mut Workspace);

    /// The model's transitions, or else the `prepared` ones.
    fn chain_transitions<'a>(&'a self, prepared: &'a Transitions) -> &'a Transitions;
}

/// One or more rows under a model. Its methods give nothing where no path is possible.
pub(super) struct Blocks<'a> {
    model: &'a dyn Chained,
    rows: &'a [f64],
    length: usize,
    /// The rows from the start of one block to the start of the next.
    stride: usize,
    /// The row that each block shares with the next.
    joints: Vec<Joint>,
}

#[derive(Clone, Default)]
struct Joint {
    /// The log belief before the row.
    before: Vec<f64>,
    /// Scores for the row that stand for all later rows too, once they are known.
    pinned: Vec<f64>,
}

impl<'a> Blocks<'a> {
    pub fn new(model: &'a dyn Chained, rows: &'a [f64]) -> Self {
        let (length, vectors) = (rows.len() / model.row_length(), model.vectors_per_row());
        let is_whole = length * vectors <= MOST_WHOLE;
        Self::with_stride(model, rows, if is_whole { length } else { length.isqrt().max(VECTORS_PER_BLOCK / vectors) })
    }

    pub fn with_stride(model: &'a dyn Chained, rows: &'a [f64], stride: usize) -> Self {
        let length = rows.len() / model.row_length();
        Self { model, rows, length, stride, joints: vec![Joint::default(); (length - 1) / stride] }
    }

    /// The log weight of all paths. `visit` is called while each block is prepared, with its rows and the joint after
    /// them. The scores leave out that joint.
    pub fn filter(mut self, workspace: &mut Workspace, visit: impl FnMut(Range<usize>, &Workspace)) -> Option<f64> {
        self.forwards(self.joints.len() + 1, Trellis::filter, workspace, visit)
    }

    /// The state at each row of the best path.
    pub fn viterbi(mut self, workspace: &mut Workspace) -> Option<&[usize]> {
        self.forwards(self.joints.len(), Trellis::viterbi, workspace, |_, _| ())?;
        workspace.path.resize(self.length, 0);
        for block in (0..=self.joints.len()).rev() {
            self.run(block, Trellis::viterbi, workspace)?;
            let found = workspace.trellis.path();
            workspace.path[self.span(block)].copy_from_slice(found);
            if block > 0 {
                let only_found = |state| if state == found[0] { 0.0 } else { f64::NEG_INFINITY };
                self.joints[block - 1].pinned = (0..workspace.scores.states()).map(only_found).collect();
            }
        }
        let states = self.model.states();
        if workspace.scores.states() > states {
            workspace.path.iter_mut().for_each(|history| *history %= states);
        }
        Some(&workspace.path)
    }

    /// The log weight of all paths. The expected transitions are added to `counts`, and `visit` is called from the last
    /// block to the first, with its own rows and a grid that begins with their posteriors.
    pub fn smooth(
        &mut self,
        mut counts: Option<&mut [f64]>,
        workspace: &mut Workspace,
        mut visit: impl FnMut(Range<usize>, &Grid),
    ) -> Option<f64> {
        let last = self.joints.len();
        let mut log_weight = self.forwards(last, Trellis::filter, workspace, |_, _| ())?;
        for block in (0..=last).rev() {
            let own = self.run(block, |trellis, chain| trellis.smooth(chain, counts.as_deref_mut()), workspace)?;
            log_weight += if block == last { own } else { 0.0 };
            if block > 0 {
                self.pin(block - 1, workspace);
            }
            workspace.sum_histories(self.model.states());
            let first = block * self.stride;
            visit(first..self.length.min(first + self.stride), workspace.posteriors(self.model.states()));
        }
        Some(log_weight)
    }

    pub fn posteriors(mut self, workspace: &'a mut Workspace) -> Option<Posteriors<'a>> {
        self.smooth(None, workspace, |_, _| ())?;
        Some(Posteriors { blocks: self, workspace, present: 0 })
    }

    fn span(&self, block: usize) -> Range<usize> {
        block * self.stride..self.length.min((block + 1) * self.stride + 1)
    }

    /// Runs `pass` on so many `blocks` from the first, and sums what it returns.
    fn forwards(
        &mut self,
        blocks: usize,
        pass: fn(&mut Trellis, Chain) -> f64,
        workspace: &mut Workspace,
        mut visit: impl FnMut(Range<usize>, &Workspace),
    ) -> Option<f64> {
        let mut sum = 0.0;
        for block in 0..blocks {
            sum += self.run(block, pass, workspace)?;
            visit(self.span(block), workspace);
            if let Some(joint) = self.joints.get_mut(block) {
                workspace.trellis.belief().clone_into(&mut joint.before);
            }
        }
        Some(sum)
    }

    /// Runs `pass` on one block, which has the joint at its end only if that is pinned.
    fn run(
        &self,
        block: usize,
        pass: impl FnOnce(&mut Trellis, Chain) -> f64,
        workspace: &mut Workspace,
    ) -> Option<f64> {
        self.model.prepare(self.rows, self.span(block), workspace);
        let Workspace { trellis, scores, transitions, .. } = workspace;
        match self.joints.get(block) {
            Some(joint) if joint.pinned.is_empty() => scores.truncate(self.stride),
            Some(joint) => scores.row_mut(self.stride).copy_from_slice(&joint.pinned),
            None => {}
        }
        let before = block.checked_sub(1).map_or(&[][..], |joint| &self.joints[joint].before);
        let chain = Chain::new(self.model.chain_transitions(transitions), scores).after(before);
        Some(pass(trellis, chain)).filter(|&log_weight| log_weight > f64::NEG_INFINITY)
    }

    /// Gives a joint the scores under which it has the posteriors that the block after it has just found.
    fn pin(&mut self, joint: usize, Workspace { trellis, transitions, .. }: &mut Workspace) {
        let Joint { before, pinned } = &mut self.joints[joint];
        trellis.posteriors().row(0).clone_into(pinned);
        let arrivals = trellis.arrivals(self.model.chain_transitions(transitions), 0, before);
        for (pinned, arrival) in pinned.iter_mut().zip(arrivals) {
            *pinned = if *pinned > 0.0 { pinned.ln() - arrival } else { f64::NEG_INFINITY };
        }
    }
}

/// P(state at a row | all rows). Those of a long sequence are worked out as they are read, so read them in order.
pub struct Posteriors<'a> {
    blocks: Blocks<'a>,
    workspace: &'a mut Workspace,
    /// The block whose posteriors are in the workspace.
    present: usize,
}

impl Posteriors<'_> {
    /// The probability of each state at `row`.
    pub fn row(&mut self, row: usize) -> &[f64] {
        let Self { blocks, workspace, present } = self;
        let (block, states) = (row / blocks.stride, blocks.model.states());
        if std::mem::replace(present, block) != block {
            blocks.run(block, |trellis, chain| trellis.smooth(chain, None), workspace).expect("it has had a path");
            workspace.sum_histories(states);
        }
        workspace.posteriors(states).row(row % blocks.stride)
    }
}

impl Workspace {
    fn sum_histories(&mut self, states: usize) {
        let histories = self.trellis.posteriors();
        if histories.states() > states {
            for row in 0..histories.rows() {
                sum_by_state(histories.row(row), self.per_state.row_mut(row));
            }
        }
    }

    fn posteriors(&self, states: usize) -> &Grid {
        if self.trellis.posteriors().states() > states { &self.per_state } else { self.trellis.posteriors() }
    }
}

/// Sets the probability of each of the `states` to that of the `histories` which end in it.
pub(super) fn sum_by_state(histories: &[f64], states: &mut [f64]) {
    let count = states.len();
    for (state, sum) in states.iter_mut().enumerate() {
        *sum = histories[state..].iter().step_by(count).sum();
    }
}
