//! The settings as the adaptive detector uses them.

use crate::plan::{Sensitivity, Settings, WINDOW_HOPS};

/// The most hidden states of a key.
pub const MOST_STATES: usize = 12;
/// The default `min_stay`: in rows, and with a window in hops, of which three make its length.
const MIN_STAY: u64 = 32;
const MIN_STAY_HOPS: u64 = 6;

/// How much evidence a change needs.
#[derive(Clone, Copy, Debug)]
pub struct Strictness {
    /// The chance that a state never seen before begins at any one row.
    pub birth: f64,
    /// A candidate's density in each column that it changes is multiplied by this. Real series are never exactly
    /// stationary, so a difference must be large enough to matter and not only significant.
    pub handicap: f64,
    /// The rows that a candidate needs to become a state. Anything shorter is a burst, and the filter rides it out.
    pub birth_rows: u64,
    /// The shortest visit that can be announced.
    pub least_rows: u64,
    /// In the belief, no hypothesis scores less than this part of the best on one row, so that a spike proves nothing.
    pub clip: f64,
    /// The nats by which two levels must beat a state to split it.
    pub split_gain: f64,
    /// How many times further out than any earlier stretch a run must lie to found a regime.
    pub new_contrast: f64,
    /// The same, to return to a known one.
    pub known_contrast: f64,
    /// A past of only so many rows has shown about half of what it can do.
    pub short_past: f64,
    /// Whether the rows are overlapping windows, in which every state wanders and no change is abrupt.
    pub rows_overlap: bool,
}

impl Strictness {
    pub fn of(sensitivity: Sensitivity) -> Self {
        let normal = Self {
            birth: 3e-4,
            handicap: 0.9,
            birth_rows: 8,
            least_rows: 3,
            clip: 0.01,
            split_gain: 0.0,
            new_contrast: 2.5,
            known_contrast: 1.1,
            short_past: 8.0,
            rows_overlap: false,
        };
        match sensitivity {
            Sensitivity::Low => Self {
                birth: 1e-7,
                handicap: 0.7,
                birth_rows: 16,
                least_rows: 8,
                split_gain: 20.0,
                new_contrast: 4.0,
                known_contrast: 2.0,
                ..normal
            },
            Sensitivity::Normal => normal,
            Sensitivity::High => Self {
                birth: 3e-3,
                handicap: 0.97,
                birth_rows: 4,
                least_rows: 2,
                new_contrast: 1.5,
                known_contrast: 1.0,
                ..normal
            },
        }
    }

    /// Each further column is one more chance that something looks odd.
    #[inline]
    pub fn for_columns(self, columns: usize) -> Self {
        // Beyond eight columns nothing would ever be proved.
        let count = columns.clamp(1, 8) as u32;
        let doublings = f64::from(count.ilog2());
        Self {
            birth: self.birth / f64::from(count.pow(5)),
            split_gain: self.split_gain + 4.0 * doublings,
            short_past: self.short_past * (1.0 + 2.0 * doublings),
            ..self
        }
    }

    /// A window has already averaged spikes and bursts away, and each of its rows stands for many. But they overlap,
    /// so a new state needs longer odds and a longer past.
    pub fn for_window(self) -> Self {
        Self {
            birth: 0.1 * self.birth,
            handicap: self.handicap.sqrt().sqrt(),
            birth_rows: self.birth_rows / 2,
            least_rows: (self.least_rows / 2).max(2),
            clip: self.clip.powi(2),
            split_gain: self.split_gain + 10.0,
            new_contrast: 0.6 * self.new_contrast,
            known_contrast: 0.6 * self.new_contrast,
            short_past: 4.0 * self.short_past,
            rows_overlap: true,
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
    #[inline]
    pub fn new(settings: &Settings, columns: usize) -> Self {
        let options = settings.options();
        let (rows, strictness) =
            (options.min_stay.map(u64::from), Strictness::of(options.sensitivity.unwrap_or_default()));
        let (strictness, min_stay) = match settings.window() {
            None => (strictness.for_columns(columns), rows.unwrap_or(MIN_STAY)),
            Some(length) => {
                (strictness.for_window(), rows.map_or(MIN_STAY_HOPS, |rows| (rows * WINDOW_HOPS).div_ceil(length)))
            }
        };
        Self {
            strictness,
            min_stay,
            min_change: options.min_change.unwrap_or(0.0),
            refits: true,
            most_states: MOST_STATES,
        }
    }

    /// After so many rows a return to a known regime is announced, even if it does not stand out.
    pub fn longest_wait(&self) -> u64 {
        2 * self.min_stay
    }
}
