//! Which regime a hidden state belongs to. It is stored with the state, but only `policy` acts on it.

use serde::{Deserialize, Serialize};

/// A regime has one *primary* state, for which it was first announced, and any number of *secondary* ones.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Membership {
    /// The regime that the state counts towards; none until its first visit has been tested.
    pub regime: Option<u32>,
    /// The regime whose primary state it is or was. It keeps the number while it is secondary, and so can part again.
    pub own_regime: Option<u32>,
}

impl Membership {
    pub fn make_primary(&mut self, regime: u32) {
        *self = Self { regime: Some(regime), own_regime: Some(regime) };
    }

    #[inline]
    pub fn is_primary(&self) -> bool {
        self.own_regime.is_some() && self.own_regime == self.regime
    }

    pub fn is_primary_of(&self, regime: u32) -> bool {
        self.is_primary() && self.own_regime == Some(regime)
    }
}
