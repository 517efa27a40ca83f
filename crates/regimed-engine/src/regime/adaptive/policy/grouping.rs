//! Groups hidden states into regimes.
//!
//! A state becomes the primary state of a regime when it is first announced. Until then it is a secondary state of
//! the regime around it. That is how a bursty or many-peaked series gets a mixture
//! and stays one regime.

use crate::regime::adaptive::model::{HiddenState, Membership};

/// Follows a merge of a state that had the membership `removed` into `kept`. If both were primary states, the newer
/// regime becomes part of the older, and `current_regime` follows it.
pub fn merge_memberships(states: &mut [HiddenState], kept: usize, removed: Membership, current_regime: &mut u32) {
    let membership = &mut states[kept].membership;
    let [a, b] = [*membership, removed].map(|membership| membership.own_regime.filter(|_| membership.is_primary()));
    if removed.is_primary() && (!membership.is_primary() || removed.own_regime < membership.own_regime) {
        *membership = removed;
    }
    let Some((newer, older)) = a.zip(b).map(|(a, b)| (a.max(b), a.min(b))) else { return };
    for state in states.iter_mut().filter(|state| state.membership.regime == Some(newer)) {
        state.membership.regime = Some(older);
    }
    if *current_regime == newer {
        *current_regime = older;
    }
}
