//! Hidden Markov models.

mod adaptation;
mod baum_welch;
mod counts;
mod file;
mod forecast;
mod inference;
mod mixing;
mod sampler;
mod seeding;
mod stationary;
mod supervised;
mod surprise;
mod training;

pub use self::baum_welch::BaumWelch;
pub use self::forecast::Expectation;
pub use self::sampler::{Draw, Sampler};
pub use self::training::{FittedHmm, Training};
use super::dirichlet::check_probabilities;
use super::invalid::require;
use super::{AnyEmission, Invalid};
use crate::chain::Transitions;

/// The most states at order 1, and the most histories at any order: 64 states at order 2, and 16 at order 3.
const MOST_STATES: usize = 1024;
const MOST_HISTORIES: usize = 4096;

/// A hidden Markov model of any order.
///
/// At order N, the next state depends on the last N. Such a *history* is numbered like an integer in base K, oldest
/// state first, and a sequence begins as if its first state had always held.
///
/// ```
/// use regimed_models::model::{AnyEmission, Covariance, Gaussians, Hmm, Workspace};
///
/// let levels = AnyEmission::Gaussian(Gaussians::new(Covariance::Diag, 1, vec![0.0, 10.0], vec![1.0, 1.0]));
/// let hmm = Hmm::new(vec!["x".into()], 1, vec![0.5, 0.5], vec![0.9, 0.1, 0.1, 0.9], levels)?;
/// assert_eq!(hmm.viterbi(&[0.3, -1.0, 9.2, f64::NAN], &mut Workspace::default()).unwrap(), [0, 0, 1, 1]);
/// # Ok::<(), regimed_models::model::Invalid>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Hmm {
    columns: Vec<String>,
    names: Vec<String>,
    pub(super) label: Option<String>,
    order: u32,
    start: Vec<f64>,
    transitions: Vec<f64>,
    emission: AnyEmission,
    /// `start` and `transitions` over histories.
    chain: Transitions,
}

impl Hmm {
    /// A model with these probabilities. `transitions` holds a row for each history, end to end.
    pub fn new(
        columns: Vec<String>,
        order: u32,
        mut start: Vec<f64>,
        mut transitions: Vec<f64>,
        emission: AnyEmission,
    ) -> Result<Self, Invalid> {
        let (states, width) = (emission.states(), emission.columns());
        let histories = Self::check_size(states, order)?;
        require!(columns.len() == width, "`columns` has {} names but the emission has {width}", columns.len());
        check_probabilities("`start`", &mut start, states)?;
        require!(transitions.len() == histories * states, "`transitions` needs {histories} rows of {states}");
        for (history, row) in transitions.chunks_exact_mut(states).enumerate() {
            check_probabilities(&format!("row {history} of `transitions`"), row, states)?;
        }
        let chain = Transitions::default();
        let mut hmm = Self { columns, names: Vec::new(), label: None, order, start, transitions, emission, chain };
        hmm.refresh_chain();
        Ok(hmm)
    }

    /// A model in which all starts and transitions are equally likely.
    pub fn uniform(columns: Vec<String>, order: u32, emission: AnyEmission) -> Result<Self, Invalid> {
        let row = vec![1.0 / emission.states() as f64; emission.states()];
        let transitions = row.repeat(Self::check_size(row.len(), order)?);
        Self::new(columns, order, row, transitions, emission)
    }

    /// The same model with a name for each state.
    pub fn named(self, names: Vec<String>) -> Result<Self, Invalid> {
        require!(names.len() == self.states(), "`names` has {} entries for {} states", names.len(), self.states());
        Ok(Self { names, ..self })
    }

    /// The same model, with the name of the column from which it learned its states.
    pub fn trained_on(self, label: Option<String>) -> Self {
        Self { label, ..self }
    }

    /// The number of histories in a model of this size, unless it is past the limits.
    pub fn check_size(states: usize, order: u32) -> Result<usize, Invalid> {
        require!((1..=MOST_STATES).contains(&states), "a model may have 1 to {MOST_STATES} states, not {states}");
        require!((1..=MOST_HISTORIES.ilog2()).contains(&order), "the order may be 1 to {}", MOST_HISTORIES.ilog2());
        let histories = states.saturating_pow(order);
        require!(
            histories <= MOST_HISTORIES,
            "{states} states at order {order} pass the limit of {MOST_HISTORIES} histories"
        );
        Ok(histories)
    }

    /// The columns that the model observes, in its order.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The states' names, or none.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of hidden states.
    pub fn states(&self) -> usize {
        self.start.len()
    }

    /// On how many states the next one depends.
    pub fn order(&self) -> u32 {
        self.order
    }

    /// The number of histories. History `h` ends in state `h % states`.
    pub fn histories(&self) -> usize {
        self.transitions.len() / self.states()
    }

    /// The history in which `state` has always held.
    pub fn history_of(&self, state: usize) -> usize {
        (0..self.order).fold(0, |history, _| history * self.states() + state)
    }

    /// The history that `state` makes of `history`.
    fn history_after(&self, history: usize, state: usize) -> usize {
        (history * self.states() + state) % self.histories()
    }

    /// The probability of starting in each state.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// The probability of each next state after `history`.
    pub fn transitions(&self, history: usize) -> &[f64] {
        &self.transitions[history * self.states()..][..self.states()]
    }

    /// What the states emit.
    pub fn emission(&self) -> &AnyEmission {
        &self.emission
    }

    /// Whether its column holds [symbols](regimed_data::symbol), not quantities.
    pub fn reads_symbols(&self) -> bool {
        matches!(self.emission, AnyEmission::Categorical(_))
    }

    /// The symbols that it lists, if it reads any.
    pub fn symbols(&self) -> &[String] {
        if let AnyEmission::Categorical(categorical) = &self.emission { categorical.symbols() } else { &[] }
    }

    /// The number of free parameters.
    pub fn parameters(&self) -> usize {
        (1 + self.histories()) * (self.states() - 1) + self.emission.parameters()
    }

    fn refresh_chain(&mut self) {
        let mut start = Vec::new();
        self.predict(&[], &mut start);
        self.chain.set_probabilities(&start, &self.transitions);
    }
}
