//! Groups hidden states into regimes.
//!
//! A state becomes the primary state of a regime when it is first announced. Until then, or while it only flickers in
//! and out, it is a secondary state of the regime around it. That is how a bursty or many-peaked series gets a mixture
//! and stays one regime.

use crate::regime::adaptive::model::{HiddenState, Membership};
use crate::regime::adaptive::tuning::{FLICKER_GAP, FLICKER_VISITS};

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

/// Makes each state that flickers in `path` a secondary state in the regime of the state that it interrupts most.
pub fn group_flickering(states: &mut [HiddenState], path: &[usize], min_stay: u64, current_regime: u32) {
    let count = states.len();
    let (mut rows, mut entries) = (vec![0; count], vec![0; count * count]);
    let mut before = None;
    for stay in path.chunk_by(|a, b| a == b) {
        rows[stay[0]] += stay.len();
        if let Some(before) = before.replace(stay[0]) {
            entries[stay[0] * count + before] += 1;
        }
    }
    let min_stay = min_stay as usize;
    for (state, from) in entries.chunks_exact(count).enumerate() {
        let interrupted = (0..count).max_by_key(|&other| from[other]).unwrap_or(state);
        let is_brief = rows[state] < from.iter().sum::<usize>() * min_stay;
        let is_frequent = from[interrupted] >= FLICKER_VISITS
            && rows[interrupted] < from[interrupted] * FLICKER_GAP as usize * min_stay;
        let regime = states[interrupted].membership.regime.unwrap_or(current_regime);
        let membership = &mut states[state].membership;
        membership.flickers &= is_brief;
        if is_brief && is_frequent && rows[interrupted] > rows[state] {
            let was_primary = membership.is_primary_of(regime);
            (membership.flickers, membership.regime) = (true, Some(regime));
            // The number belongs to the state that fills the regime, or that would later start a copy of it.
            if was_primary && states[interrupted].membership.own_regime.is_none() {
                states[state].membership.own_regime = None;
                states[interrupted].membership.make_primary(regime);
            }
        }
    }
}
