//! The shapes that a class's HMM can take.

use std::fmt;

use crate::model::Covariance;

/// Which states can follow which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    /// Phases in a fixed order, as in a word or a stroke
    LeftToRight,
    /// Any state after any other, as in walking or a running engine
    Full,
}

/// The shape of every class's HMM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Design {
    /// Which states can follow which.
    pub topology: Topology,
    /// The number of hidden states.
    pub states: usize,
    /// Whether columns may be correlated.
    pub covariance: Covariance,
    /// The number of Gaussians in a state.
    pub components: usize,
}

/// The parts of a [`Design`] that the user has fixed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Constraints {
    /// Which states can follow which.
    pub topology: Option<Topology>,
    /// The number of hidden states.
    pub states: Option<usize>,
    /// Whether columns may be correlated.
    pub covariance: Option<Covariance>,
    /// Whether a state has several Gaussians.
    pub mixture: Option<bool>,
    /// How many.
    pub components: Option<usize>,
}

impl fmt::Display for Design {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let order = if self.topology == Topology::LeftToRight { "left-to-right" } else { "fully connected" };
        match self.states {
            1 => write!(formatter, "1 state")?,
            states => write!(formatter, "{states} {order} states")?,
        }
        let covariance = if self.covariance == Covariance::Diag { "diagonal" } else { "full-covariance" };
        match self.components {
            1 => write!(formatter, " of one {covariance} Gaussian"),
            components => write!(formatter, " of {components} {covariance} Gaussians"),
        }
    }
}
