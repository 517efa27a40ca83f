//! Forward, backward and Viterbi over a chain of hidden states, written once for every model.
//!
//! A model describes a sequence as a [`Chain`]: [`Transitions`] between states, and a [`Grid`] of log scores with one
//! row per observation. A step is one of three kinds:
//!
//! - *shared*: one transition matrix for all rows (HMMs, plain CRFs);
//! - *per edge*: one matrix per row (MEMMs, bigram templates);
//! - *stay or enter*: a row scores differently for a state that continues and for one that begins (the detector).
//!
//! A [`Trellis`] holds the buffers and runs the algorithms. It multiplies scaled probabilities where that is certain
//! to lose nothing, and logarithms otherwise, so that a state at e^-5000 can still come back.
//!
//! ```
//! use regimed_models::chain::{Chain, Grid, Transitions, Trellis};
//!
//! let mut transitions = Transitions::default();
//! transitions.set_probabilities(&[0.5, 0.5], &[0.9, 0.1, 0.1, 0.9]);
//! let scores = Grid::from_rows(2, &[0.0, -9.0, -1.0, 0.0, 0.0, -9.0]);
//!
//! let mut trellis = Trellis::default();
//! trellis.viterbi(Chain::new(&transitions, &scores));
//! assert_eq!(trellis.path(), [0, 0, 0]);
//! ```

mod arithmetic;
mod backward;
mod buffers;
mod forward;
mod grid;
pub(crate) mod simd;
mod transitions;
mod trellis;
mod viterbi;

pub use grid::Grid;
pub use simd::{exp_all, ln_all};
pub use transitions::Transitions;
pub use trellis::Trellis;
pub use viterbi::likeliest;

/// One sequence as the algorithms see it. Scores are logarithms: minus infinity is allowed, NaN is not.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    transitions: &'a Transitions,
    scores: &'a Grid,
    stay: Option<&'a Grid>,
    before: Option<&'a [f64]>,
}

impl<'a> Chain<'a> {
    /// A chain in which being in state `j` at row `t` scores `scores.row(t)[j]`.
    pub fn new(transitions: &'a Transitions, scores: &'a Grid) -> Self {
        assert_eq!(transitions.states(), scores.states());
        Self { transitions, scores, stay: None, before: None }
    }

    /// A chain that scores a row by `stay` where the state is that of the row before, and otherwise by `enter`. The
    /// first row enters. The transitions must come from [`Transitions::set_stay_or_enter`].
    pub fn stay_or_enter(transitions: &'a Transitions, stay: &'a Grid, enter: &'a Grid) -> Self {
        assert_eq!((stay.rows(), stay.states()), (enter.rows(), enter.states()));
        Self { stay: Some(stay), ..Self::new(transitions, enter) }
    }

    /// Carries on from the log belief that [`Trellis::belief`] gave for the rows before. An empty one starts afresh.
    pub fn after(self, belief: &'a [f64]) -> Self {
        Self { before: (!belief.is_empty()).then_some(belief), ..self }
    }
}
