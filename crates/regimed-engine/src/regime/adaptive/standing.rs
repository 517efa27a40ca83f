//! Which regime a hidden state counts towards.
//!
//! A state *founds* a regime when it is first announced. Until then, or while it only flickers in and out, it is a
//! *guest* of the regime around it. That is how a bursty or many-peaked series gets a mixture and stays one regime.

use serde::{Deserialize, Serialize};

use super::hmm::State;

/// So many brief visits among the recent rows make a state a flicker.
const FLICKER_VISITS: usize = 3;
/// Visits further apart than so many times `min_stay` are separate incidents, however brief.
pub const FLICKER_GAP: u64 = 4;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// The regime that the state counts towards; none until its first visit has been judged.
    pub regime: Option<u32>,
    /// The regime that it founded. It keeps the number while it is a guest, and so can part again.
    pub own: Option<u32>,
    /// A split has already shown that it differs.
    pub proven: bool,
    pub flickers: bool,
    /// How many times running its announced stay was only a brief passage from one regime to another, as a ramp is.
    pub passages: u8,
    /// How long a visit must last before it is judged again.
    pub patience: u64,
}

impl Standing {
    pub fn found(&mut self, regime: u32) {
        *self = Self { regime: Some(regime), own: Some(regime), flickers: self.flickers, ..Self::default() };
    }

    pub fn is_passage(&self) -> bool {
        self.passages >= 2
    }

    #[inline]
    pub fn is_founder(&self) -> bool {
        self.own.is_some() && self.own == self.regime
    }

    pub fn founded(&self, regime: u32) -> bool {
        self.is_founder() && self.own == Some(regime)
    }

    /// Takes over a twin's standing where that is better. If both founded regimes, returns the younger and the older.
    pub fn absorb(&mut self, twin: Self) -> Option<(u32, u32)> {
        let founded = [*self, twin].map(|standing| standing.own.filter(|_| standing.is_founder()));
        if twin.is_founder() && (!self.is_founder() || twin.own < self.own) {
            *self = twin;
        }
        founded[0].zip(founded[1]).map(|(a, b)| (a.max(b), a.min(b)))
    }
}

/// Moves the guests of one regime to another.
pub fn rename(states: &mut [State], from: u32, to: u32) {
    for state in states.iter_mut().filter(|state| state.standing.regime == Some(from)) {
        state.standing.regime = Some(to);
    }
}

/// Makes each state that flickers in `path` a guest of the state that it interrupts most.
pub fn regroup(states: &mut [State], path: &[usize], min_stay: u64, home: u32) {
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
        let host = (0..count).max_by_key(|&other| from[other]).unwrap_or(state);
        let is_brief = rows[state] < from.iter().sum::<usize>() * min_stay;
        let is_frequent = from[host] >= FLICKER_VISITS && rows[host] < from[host] * FLICKER_GAP as usize * min_stay;
        let regime = states[host].standing.regime.unwrap_or(home);
        let standing = &mut states[state].standing;
        standing.flickers &= is_brief;
        if is_brief && is_frequent && rows[host] > rows[state] {
            let was_founder = standing.founded(regime);
            (standing.flickers, standing.regime) = (true, Some(regime));
            // The number belongs to the state that fills the regime, or that would later found a copy of it.
            if was_founder && states[host].standing.own.is_none() {
                states[state].standing.own = None;
                states[host].standing.found(regime);
            }
        }
    }
}
