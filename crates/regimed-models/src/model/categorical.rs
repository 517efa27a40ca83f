//! States that emit one symbol a row.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::dirichlet::check_probabilities;
use super::invalid::require;
use super::{Emission, Invalid, Prior, SufficientStats};
use crate::chain::Grid;
use regimed_data::symbol;

/// The symbol that stands for all those that a model does not list.
pub const UNKNOWN: &str = "<unknown>";

/// A distribution over symbols for each state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "CategoricalFile", into = "CategoricalFile")]
pub struct Categorical {
    file: CategoricalFile,
    positions: HashMap<u64, usize>,
    unknown: Option<usize>,
    /// A row of log probabilities for each symbol.
    logs: Grid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CategoricalFile {
    symbols: Vec<String>,
    probabilities: Vec<Vec<f64>>,
}

impl Categorical {
    /// States with these `probabilities`, a row for each, of emitting `symbols`.
    pub fn new(symbols: Vec<String>, mut probabilities: Vec<Vec<f64>>) -> Result<Self, Invalid> {
        require!(!probabilities.is_empty(), "`probabilities` needs a row for each state");
        for (state, row) in probabilities.iter_mut().enumerate() {
            check_probabilities(&format!("row {state} of `probabilities`"), row, symbols.len())?;
        }
        let mut positions = HashMap::new();
        for (position, text) in symbols.iter().enumerate() {
            require!(positions.insert(symbol(text).to_bits(), position).is_none(), "`symbols` has {text:?} twice");
        }
        let unknown = symbols.iter().position(|text| text == UNKNOWN);
        let mut new =
            Self { file: CategoricalFile { symbols, probabilities }, positions, unknown, logs: Grid::default() };
        new.take_logs();
        Ok(new)
    }

    /// States that emit each of `symbols`, and [`UNKNOWN`], equally often.
    pub fn blank(states: usize, mut symbols: Vec<String>) -> Result<Self, Invalid> {
        symbols.retain(|text| text != UNKNOWN);
        symbols.push(UNKNOWN.to_owned());
        let row = vec![1.0 / symbols.len() as f64; symbols.len()];
        Self::new(symbols, vec![row; states])
    }

    /// A state for each of `symbols`, which always emits it. An HMM with these states is a plain Markov chain.
    pub fn revealing(symbols: Vec<String>) -> Result<Self, Invalid> {
        let row = |state| (0..symbols.len()).map(|position| f64::from(position == state)).collect();
        let probabilities = (0..symbols.len()).map(row).collect();
        Self::new(symbols, probabilities)
    }

    /// The symbols, in the order of the probabilities.
    pub fn symbols(&self) -> &[String] {
        &self.file.symbols
    }

    /// How often `state` emits each symbol.
    pub fn probabilities(&self, state: usize) -> &[f64] {
        &self.file.probabilities[state]
    }

    /// Where `value` or else [`UNKNOWN`] is listed. Unless it is missing, a value with no position has no probability.
    pub fn position(&self, value: f64) -> Option<usize> {
        if value.is_nan() { None } else { self.positions.get(&(value + 0.0).to_bits()).copied().or(self.unknown) }
    }

    /// Counts each symbol that was seen just once for [`UNKNOWN`] too: new symbols come from where rare ones do.
    pub(super) fn expect_new_symbols(&self, stats: &mut SufficientStats) {
        let (Some(unknown), symbols) = (self.unknown, self.symbols().len()) else { return };
        for position in (0..symbols).filter(|&position| position != unknown) {
            if stats.counts.iter().skip(position).step_by(symbols).sum::<f64>() == 1.0 {
                stats.counts.chunks_exact_mut(symbols).for_each(|counts| counts[unknown] += counts[position]);
            }
        }
    }

    fn take_logs(&mut self) {
        self.logs.reshape(self.symbols().len(), self.states());
        for (state, row) in self.file.probabilities.iter().enumerate() {
            row.iter().enumerate().for_each(|(position, p)| self.logs.row_mut(position)[state] = p.ln());
        }
    }
}

impl Emission for Categorical {
    fn states(&self) -> usize {
        self.file.probabilities.len()
    }

    fn columns(&self) -> usize {
        1
    }

    fn parameters(&self) -> usize {
        self.states() * (self.symbols().len() - 1 - usize::from(self.unknown.is_some()))
    }

    fn score(&self, rows: &[f64], scores: &mut Grid) {
        scores.reshape(rows.len(), self.states());
        for (row, &value) in rows.iter().enumerate() {
            match self.position(value) {
                Some(position) => scores.row_mut(row).copy_from_slice(self.logs.row(position)),
                None => scores.row_mut(row).fill(if value.is_nan() { 0.0 } else { f64::NEG_INFINITY }),
            }
        }
    }

    fn empty_stats(&self) -> SufficientStats {
        SufficientStats { counts: vec![0.0; self.states() * self.symbols().len()], ..SufficientStats::default() }
    }

    fn pseudo_stats(&self, rows: f64) -> SufficientStats {
        SufficientStats {
            counts: self.file.probabilities.iter().flatten().map(|p| p * rows).collect(),
            ..SufficientStats::default()
        }
    }

    fn accumulate(&self, rows: &[f64], weights: &Grid, stats: &mut SufficientStats) {
        for (row, &value) in rows.iter().enumerate() {
            let Some(position) = self.position(value) else { continue };
            for (state, &weight) in weights.row(row).iter().enumerate().filter(|&(_, &weight)| weight > 0.0) {
                stats.counts[state * self.symbols().len() + position] += weight;
            }
        }
    }

    fn maximise(&mut self, stats: &SufficientStats, prior: &Prior) {
        let counts = stats.counts.chunks_exact(self.symbols().len());
        for (row, counts) in self.file.probabilities.iter_mut().zip(counts) {
            prior.emission.maximise(row, counts);
        }
        self.take_logs();
    }

    fn log_prior(&self, prior: &Prior) -> f64 {
        self.file.probabilities.iter().map(|row| prior.emission.log_density(row)).sum()
    }
}

impl TryFrom<CategoricalFile> for Categorical {
    type Error = Invalid;

    fn try_from(file: CategoricalFile) -> Result<Self, Invalid> {
        Self::new(file.symbols, file.probabilities)
    }
}

impl From<Categorical> for CategoricalFile {
    fn from(categorical: Categorical) -> Self {
        categorical.file
    }
}
