//! One key's hidden Markov model, whose states come and go.

use serde::{Deserialize, Serialize};

use super::candidates::Candidates;
use super::column::Column;
use super::membership::Membership;
use super::partner::StepSigns;
use super::predictor::{PARTNER, Predictor, SLOW};
use super::statistics::SufficientStatistics;
use crate::regime::ring::RowSlice;
use crate::regime::tuning::{EVEN_ODDS, PRIOR_LEAVE, RECURRING_ENTRIES};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AdaptiveHmm {
    pub columns: Vec<Column>,
    /// The columns by rank, in which order they are scored. Empty means the order of the row.
    #[serde(default)]
    pub order: Vec<usize>,
    /// Oldest first.
    pub states: Vec<HiddenState>,
    pub candidates: Candidates,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HiddenState {
    /// One for each column.
    pub predictors: Vec<Predictor>,
    /// For each column, the rows that refits no longer read. They are why last month's state is still recognised.
    pub archive: Vec<SufficientStatistics>,
    pub archived_stays: StayCounts,
    pub stays: StayCounts,
    pub belief: f64,
    /// The likeliest start of this visit, and the part of `belief` that entered there.
    pub entered: u64,
    pub entered_belief: f64,
    /// The last row at which this state held any real belief.
    pub last_seen: u64,
    pub membership: Membership,
}

/// Expected counts of the rows spent in a state and of the entries into it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StayCounts {
    pub rows: f64,
    pub entries: f64,
}

impl StayCounts {
    /// The chance of leaving at any one row, under a sticky Dirichlet prior that is worth one stay. It is at
    /// most even, so that a visit can last.
    #[inline]
    pub fn leave(&self) -> f64 {
        ((self.entries + 1.0) / (self.rows + PRIOR_LEAVE.recip())).min(EVEN_ODDS)
    }

    /// This state's weight as a destination.
    #[inline]
    pub fn entry_weight(&self) -> f64 {
        self.entries + 1.0
    }

    pub fn has_recurred(&self) -> bool {
        self.entries > RECURRING_ENTRIES
    }

    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.entries += other.entries;
    }

    /// Fades the counts until they cover no more than `rows`.
    pub fn limit(&mut self, rows: f64) {
        let factor = (rows / self.rows).min(1.0);
        *self = Self { rows: factor * self.rows, entries: factor * self.entries };
    }
}

impl HiddenState {
    /// A state that holds no belief yet.
    pub fn new(predictors: Vec<Predictor>, now: u64) -> Self {
        Self {
            archive: predictors.iter().map(|predictor| SufficientStatistics::guess(predictor.noise)).collect(),
            predictors,
            archived_stays: StayCounts::default(),
            stays: StayCounts::default(),
            belief: 0.0,
            entered: now,
            entered_belief: 0.0,
            last_seen: now,
            membership: Membership::default(),
        }
    }

    /// Adds belief in a visit that began at `entered`.
    pub fn receive(&mut self, belief: f64, entered: u64) {
        self.belief += belief;
        self.consider_start(entered, belief);
    }

    /// Dates the visit from `entered`, if that has more belief than the start so far.
    #[inline]
    pub fn consider_start(&mut self, entered: u64, belief: f64) {
        if belief > self.entered_belief {
            (self.entered, self.entered_belief) = (entered, belief);
        }
    }
}

impl AdaptiveHmm {
    /// One state, which is regime 0, and columns that are not scored yet.
    pub fn new(width: usize) -> Self {
        let mut first = HiddenState::new(vec![Predictor::plain(0.0, 1.0); width], 0);
        first.receive(1.0, 0);
        first.membership.make_primary(0);
        Self {
            columns: vec![Column::default(); width],
            order: Vec::new(),
            states: vec![first],
            candidates: Candidates::default(),
        }
    }

    /// The state with the most belief.
    #[inline]
    pub fn leader(&self) -> usize {
        let heavier = |best: usize, state: usize| self.states[state].belief > self.states[best].belief;
        (1..self.states.len()).fold(0, |best, state| if heavier(best, state) { state } else { best })
    }

    /// Adds a state, and returns its index.
    pub fn add(&mut self, state: HiddenState) -> usize {
        self.states.reserve_exact(1);
        self.states.push(state);
        self.states.len() - 1
    }

    /// Gives all the belief in `state` to a visit of `successor` that began at `entered`.
    pub fn hand_over(&mut self, state: usize, successor: usize, entered: u64) {
        self.states[state].entered_belief = 0.0;
        let belief = std::mem::take(&mut self.states[state].belief);
        self.states[successor].receive(belief, entered);
    }

    /// Removes a state, whose belief goes to `successor`.
    pub fn remove(&mut self, state: usize, successor: usize) -> HiddenState {
        let HiddenState { belief, entered, .. } = self.states[state];
        self.states[successor].receive(belief, entered);
        self.candidates.reparent(state, successor);
        self.states.remove(state)
    }

    /// Starts all states afresh in one column.
    pub fn reset_column(&mut self, column: usize, predictor: Predictor) {
        for state in &mut self.states {
            state.predictors[column] = predictor;
            state.archive[column] = SufficientStatistics::guess(predictor.noise);
        }
        let leader = self.leader();
        self.states[leader].belief += self.candidates.clear();
    }

    /// Measures each column's resolution and drift in another block of `rows`. `values` is scratch space.
    pub fn measure_columns(&mut self, rows: RowSlice, values: &mut Vec<f64>) {
        for (index, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| column.is_scored()) {
            values.clear();
            values.extend(rows.column(index));
            column.measure(values);
            let predictors = self.states.iter().map(|state| &state.predictors[index]);
            let learned: f64 = predictors.clone().map(|predictor| predictor.rows).sum();
            let slow = predictors.map(|predictor| predictor.rows / learned * predictor.coefficients[SLOW]).sum();
            column.note_drift(slow, rows.len());
        }
    }

    /// Puts the columns in order of rank, and chooses each one's partner again among those before it.
    pub fn choose_partners(&mut self, rows: RowSlice) {
        if self.columns.len() == 1 {
            return;
        }
        let moves = StepSigns::of(rows);
        self.order = (0..self.columns.len()).collect();
        self.order
            .sort_by(|&a, &b| self.columns[a].rank.unwrap_or(0.0).total_cmp(&self.columns[b].rank.unwrap_or(0.0)));
        for (place, &index) in self.order.iter().enumerate() {
            let Column { rank, partner, .. } = self.columns[index];
            // Between equal ranks only the row has decided the order.
            let is_eligible = |&other: &usize| {
                self.columns[other].is_scored() && (rank.is_none() || self.columns[other].rank != rank)
            };
            let partner = moves.best_partner(index, partner, self.order[..place].iter().copied().filter(is_eligible));
            let column = &mut self.columns[index];
            if partner != std::mem::replace(&mut column.partner, partner) {
                for state in &mut self.states {
                    state.archive[index].forget_partner();
                    state.predictors[index].coefficients[PARTNER] = 0.0;
                }
            }
        }
    }
}

/// The columns that are scored, with their indices, each after its partner.
#[inline]
pub fn scored_columns<'a>(columns: &'a [Column], order: &'a [usize]) -> impl Iterator<Item = (usize, &'a Column)> {
    let indices = (0..columns.len()).map(|place| order.get(place).copied().unwrap_or(place));
    indices.map(|index| (index, &columns[index])).filter(|(_, column)| column.is_scored())
}

/// The transition matrix among states with these stays, its rows end to end.
pub fn transition_matrix(stays: impl Iterator<Item = StayCounts> + Clone) -> impl Iterator<Item = f64> {
    let total_weight: f64 = stays.clone().map(|stays| stays.entry_weight()).sum();
    stays.clone().enumerate().flat_map(move |(i, from)| {
        let elsewhere = total_weight - from.entry_weight();
        let leave = if elsewhere > 0.0 { from.leave() } else { 0.0 };
        stays
            .clone()
            .enumerate()
            .map(move |(j, to)| if i == j { 1.0 - leave } else { leave * to.entry_weight() / elsewhere })
    })
}
