//! Hidden Markov models.

mod adaptation;
mod baum_welch;
mod counts;
mod forecast;
mod mixing;
mod sampler;
mod seeding;
mod stationary;
mod surprise;
mod training;
mod written;

use serde::{Deserialize, Serialize};

pub use self::baum_welch::BaumWelch;
pub use self::forecast::Expectation;
pub use self::sampler::{Draw, Sampler};
pub use self::training::{Fit, Training};
use self::written::Written;
use super::dirichlet::check_probabilities;
use super::file::require;
use super::{AnyEmission, Invalid, Workspace};
use crate::chain::{Chain, Grid, Transitions};

/// The most states at order 1, and the most histories at any order: 64 states at order 2, and 16 at order 3.
const MOST_STATES: usize = 1024;
const MOST_HISTORIES: usize = 4096;
/// Rows filtered at a time, so that their scores stay in the cache.
const ROWS_PER_BLOCK: usize = 256;

/// A hidden Markov model of any order.
///
/// At order N, the next state depends on the last N. Such a *history* is numbered like an integer in base K, oldest
/// state first, and a sequence begins as if its first state had always held.
///
/// ```
/// use regimed::model::{AnyEmission, Covariance, Gaussians, Hmm, Workspace};
///
/// let levels = AnyEmission::Gaussian(Gaussians::new(Covariance::Diag, 1, vec![0.0, 10.0], vec![1.0, 1.0]));
/// let hmm = Hmm::new(vec!["x".into()], 1, vec![0.5, 0.5], vec![0.9, 0.1, 0.1, 0.9], levels)?;
/// assert_eq!(hmm.viterbi(&[0.3, -1.0, 9.2, f64::NAN], &mut Workspace::default()).unwrap(), [0, 0, 1, 1]);
/// # Ok::<(), regimed::model::Invalid>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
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

    /// Whether its column holds [symbols](crate::data::symbol), not quantities.
    pub fn reads_symbols(&self) -> bool {
        matches!(self.emission, AnyEmission::Categorical(_))
    }

    /// The number of free parameters.
    pub fn parameters(&self) -> usize {
        (1 + self.histories()) * (self.states() - 1) + self.emission.parameters()
    }

    /// ln p(`rows`).
    pub fn log_likelihood(&self, rows: &[f64], workspace: &mut Workspace) -> f64 {
        let mut belief = std::mem::take(&mut workspace.belief);
        belief.clear();
        let log_likelihood = self.filter(rows, &mut belief, workspace);
        workspace.belief = belief;
        log_likelihood
    }

    /// Moves `belief`, the log probability of each history, past `rows`, and returns ln p(`rows` | those before).
    /// An empty belief starts a sequence. Rows that the model cannot produce give minus infinity.
    pub fn filter(&self, rows: &[f64], belief: &mut Vec<f64>, workspace: &mut Workspace) -> f64 {
        let mut sum = 0.0;
        for block in rows.chunks(ROWS_PER_BLOCK * self.columns.len()) {
            self.score(block, workspace);
            sum += workspace.trellis.filter(Chain::new(&self.chain, &workspace.scores).after(belief));
            if sum == f64::NEG_INFINITY {
                break;
            }
            workspace.trellis.belief().clone_into(belief);
        }
        sum
    }

    /// P(state at each row | all `rows`), unless the model cannot produce them. There must be a row.
    pub fn posteriors<'w>(&self, rows: &[f64], workspace: &'w mut Workspace) -> Option<&'w Grid> {
        self.smooth(rows, None, workspace).map(|(_, posteriors)| posteriors)
    }

    /// The likeliest path of states, unless the model cannot produce `rows`. There must be a row.
    pub fn viterbi<'w>(&self, rows: &[f64], workspace: &'w mut Workspace) -> Option<&'w [usize]> {
        self.score(rows, workspace);
        let Workspace { trellis, scores, path, .. } = workspace;
        if trellis.viterbi(Chain::new(&self.chain, scores)) == f64::NEG_INFINITY {
            return None;
        }
        if self.order == 1 {
            return Some(trellis.path());
        }
        path.clear();
        path.extend(trellis.path().iter().map(|history| history % self.states()));
        Some(path)
    }

    /// The log-likelihood and the posteriors. The expected transitions are added to `counts`.
    fn smooth<'w>(
        &self,
        rows: &[f64],
        counts: Option<&mut [f64]>,
        workspace: &'w mut Workspace,
    ) -> Option<(f64, &'w Grid)> {
        self.score(rows, workspace);
        let Workspace { trellis, scores, per_state, .. } = workspace;
        let log_likelihood = trellis.smooth(Chain::new(&self.chain, scores), counts);
        if log_likelihood == f64::NEG_INFINITY {
            return None;
        }
        if self.order == 1 {
            return Some((log_likelihood, trellis.posteriors()));
        }
        for row in 0..per_state.rows() {
            let histories = trellis.posteriors().row(row);
            for (state, sum) in per_state.row_mut(row).iter_mut().enumerate() {
                *sum = histories[state..].iter().step_by(self.states()).sum();
            }
        }
        Some((log_likelihood, per_state))
    }

    /// Scores each row in each history.
    fn score(&self, rows: &[f64], Workspace { scores, per_state, .. }: &mut Workspace) {
        if self.order == 1 {
            return self.emission.score(rows, scores);
        }
        self.emission.score(rows, per_state);
        scores.reshape(per_state.rows(), self.histories());
        for row in 0..per_state.rows() {
            scores
                .row_mut(row)
                .chunks_exact_mut(self.states())
                .for_each(|part| part.copy_from_slice(per_state.row(row)));
        }
    }

    fn refresh_chain(&mut self) {
        let mut start = vec![0.0; self.histories()];
        self.start.iter().enumerate().for_each(|(state, &p)| start[self.history_of(state)] = p);
        self.chain.set_probabilities(&start, &self.transitions);
    }
}
