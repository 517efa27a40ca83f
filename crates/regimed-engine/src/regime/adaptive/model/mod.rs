//! The model of one key: an autoregressive hidden Markov model whose number of states is not fixed.
//!
//! # The model
//!
//! At each row the key is in one hidden state `k`. While it stays there, each column's value is
//!
//! ```text
//! x[t] = mean[k] + coefficients[k] · (u[t] - centre[k]) + e[t]
//! u[t] = (x[t-1], x[t-1] - x[t-2], a slow average of x, the innovation of a partner column at t)
//! ```
//!
//! where `e[t]` is Student-t with the squared scale `noise[k] + floor`. The floor is the column's resolution. On the
//! row at which `k` is entered the lags belong to another state, so the value is Student-t around `mean[k]` with the
//! state's whole variance. A partner always has a lower rank, so the columns' densities multiply to a joint one.
//!
//! Transitions are sticky. Each state has its own chance of being left, and the destination is chosen in proportion to
//! how often each other state has been entered. With a small chance a state never seen before begins instead. Each
//! recent row at which that may have happened is a *candidate*, which learns its own parameters as in Bayesian online
//! change-point detection. The *belief* is the filtered probability of each state and candidate, and the *leader* is
//! the state with the most.
//!
//! This one form covers levels, wander, trends, vibration and correlation, so that a state can have any of them without
//! a change being seen. A row costs time in proportion to the states times the columns.
//!
//! # Assumptions
//!
//! - Rows are evenly spaced: the model counts rows and reads no times.
//! - A state's parameters are constant, or drift slowly enough for refits to follow.
//! - Stays are geometric, and where the key goes next does not depend on where it was. There is no calendar.
//! - Noise is symmetric, and its scale does not depend on the level within a state.
//! - A column depends on the others only through its partner.
//! - Values are missing at random. A missing one scores the same in every state, and its forecast serves as the lag.
//!
//! Real series break these, so the exact posterior would be too sure of itself. The filter therefore clips each row's
//! evidence and penalises candidates, and a move of the belief is not yet a change of regime: `policy` decides that.

mod candidates;
mod column;
mod filter;
mod hmm;
mod membership;
mod partner;
mod predictor;
mod statistics;
pub mod student;
mod surprise;

pub use candidates::{Candidate, CandidateColumn, MOST_CANDIDATES};
pub use column::{Column, without_spikes};
pub use filter::FilterScratch;
pub use hmm::{AdaptiveHmm, HiddenState, StayCounts, scored_columns, transition_matrix};
pub use membership::Membership;
pub use partner::agreement;
pub use predictor::{Forecast, LAST, Lags, PARTNER, Predictor};
pub use statistics::{SufficientStatistics, WeightedRow};
pub use surprise::ErrorHistogram;
