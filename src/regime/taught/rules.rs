//! The settings as the self-teaching detector uses them.

use crate::regime::Sensitivity;

/// What a [`Sensitivity`] stands for.
#[derive(Clone, Copy, Debug)]
pub struct Strictness {
    /// The chance that a state never seen before begins at any one row.
    pub birth: f64,
    /// The shortest visit that can be announced.
    pub least_rows: u64,
    /// How many times further out than any earlier stretch a run must lie, to found a regime and to return to one.
    pub new_contrast: f64,
    pub known_contrast: f64,
}

impl Strictness {
    pub fn of(sensitivity: Sensitivity) -> Self {
        match sensitivity {
            Sensitivity::Low => Self { birth: 1e-7, least_rows: 8, new_contrast: 4.0, known_contrast: 2.0 },
            Sensitivity::Normal => Self { birth: 2e-4, least_rows: 3, new_contrast: 2.5, known_contrast: 1.2 },
            Sensitivity::High => Self { birth: 2e-3, least_rows: 2, new_contrast: 1.5, known_contrast: 1.0 },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub strictness: Strictness,
    /// In the rows that the detector sees, which with a window are hops.
    pub min_stay: u64,
    pub min_change: f64,
    /// Whether Baum-Welch runs between births. Only the test that shows its worth turns it off.
    pub refits: bool,
    pub most_states: usize,
}

impl Rules {
    /// After so many rows a return to a known regime is announced, however it looks.
    pub fn longest_wait(&self) -> u64 {
        2 * self.min_stay
    }
}
