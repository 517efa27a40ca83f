//! The tuned numbers that depend on a stream's settings and on a key's number of columns.

use super::learning::MOST_STATES;
use super::policy::LONGEST_WAIT_STAYS;
use crate::plan::{Sensitivity, Settings, WINDOW_HOPS};

/// The default `min_stay`: states that alternate faster look like one texture on a chart.
const MIN_STAY: u64 = 32;
/// The same with a window, in hops. It is two windows, since a change is spread over a whole one.
const MIN_STAY_HOPS: u64 = 6;

/// Columns beyond so many ask for no more evidence, or nothing would ever be proved.
const MOST_COUNTED_COLUMNS: usize = 8;
/// Each column is one more chance that something looks odd, so `birth` is divided by this power of their number.
const COLUMNS_BIRTH_POWER: u32 = 5;
/// For the same reason each doubling of the columns adds so many nats to `split_gain`, and so many times `short_past`
/// to itself.
const COLUMNS_SPLIT_NATS: f64 = 4.0;
const COLUMNS_SHORT_PAST: f64 = 2.0;

/// Windows overlap and so repeat their evidence. A new state needs longer odds, a split more nats and a test a longer
/// past.
const WINDOW_BIRTH: f64 = 0.1;
const WINDOW_SPLIT_NATS: f64 = 10.0;
const WINDOW_SHORT_PAST: f64 = 4.0;
/// Each window stands for many rows, so fewer are needed, though never just one.
const WINDOW_ROWS_DIVISOR: u64 = 2;
const WINDOW_LEAST_ROWS: u64 = 2;
/// A window has averaged spikes and bursts away. So `clip` is raised to this power, `penalty` has its square root taken
/// so many times, and any regime, new or known, needs this part of `new_contrast`.
const WINDOW_CLIP_POWER: i32 = 2;
const WINDOW_PENALTY_ROOTS: usize = 2;
const WINDOW_CONTRAST: f64 = 0.6;

/// How much evidence a change needs.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    // Model
    /// The chance that a state never seen before begins at any one row.
    pub birth: f64,
    /// A candidate's density in each column that it changes is multiplied by this. Real series are never exactly
    /// stationary, so a difference must be large enough to matter and not only significant.
    pub penalty: f64,
    /// In the belief, no hypothesis scores less than this part of the best on one row, so that a spike proves nothing.
    pub clip: f64,

    // Learning
    /// The rows that a candidate needs to become a state. Anything shorter is a burst, and the filter rides it out.
    pub birth_rows: u64,
    /// The nats by which two levels must beat a state to split it, beyond the price of their switches.
    pub split_gain: f64,

    // Policy
    /// The shortest visit that can be announced, so that a spike which lands on a known state is not.
    pub least_rows: u64,
    /// How many times further out than any earlier stretch a run must lie to start a new regime.
    pub new_contrast: f64,
    /// The same, to return to a known one. That is less of a claim, and pages nobody.
    pub known_contrast: f64,
    /// A past of only so many rows has shown about half of what it can do, and doubles the contrast that is needed.
    pub short_past: f64,
    /// Whether the rows are overlapping windows, in which every state wanders and no change is abrupt.
    pub rows_overlap: bool,
}

impl Thresholds {
    fn of(sensitivity: Sensitivity) -> Self {
        let normal = Self {
            birth: 3e-4,
            penalty: 0.9,
            clip: 0.01,
            birth_rows: 8,
            split_gain: 0.0,
            least_rows: 3,
            new_contrast: 2.5,
            known_contrast: 1.1,
            short_past: 8.0,
            rows_overlap: false,
        };
        match sensitivity {
            Sensitivity::Low => Self {
                birth: 1e-7,
                penalty: 0.7,
                birth_rows: 16,
                split_gain: 20.0,
                least_rows: 8,
                new_contrast: 4.0,
                known_contrast: 2.0,
                ..normal
            },
            Sensitivity::Normal => normal,
            Sensitivity::High => Self {
                birth: 3e-3,
                penalty: 0.97,
                birth_rows: 4,
                least_rows: 2,
                new_contrast: 1.5,
                known_contrast: 1.0,
                ..normal
            },
        }
    }

    #[inline]
    fn for_columns(self, columns: usize) -> Self {
        let count = columns.clamp(1, MOST_COUNTED_COLUMNS) as u32;
        let doublings = f64::from(count.ilog2());
        Self {
            birth: self.birth / f64::from(count.pow(COLUMNS_BIRTH_POWER)),
            split_gain: self.split_gain + COLUMNS_SPLIT_NATS * doublings,
            short_past: self.short_past * (1.0 + COLUMNS_SHORT_PAST * doublings),
            ..self
        }
    }

    fn for_window(self) -> Self {
        Self {
            birth: WINDOW_BIRTH * self.birth,
            penalty: (0..WINDOW_PENALTY_ROOTS).fold(self.penalty, |penalty, _| penalty.sqrt()),
            clip: self.clip.powi(WINDOW_CLIP_POWER),
            birth_rows: self.birth_rows / WINDOW_ROWS_DIVISOR,
            split_gain: self.split_gain + WINDOW_SPLIT_NATS,
            least_rows: (self.least_rows / WINDOW_ROWS_DIVISOR).max(WINDOW_LEAST_ROWS),
            new_contrast: WINDOW_CONTRAST * self.new_contrast,
            known_contrast: WINDOW_CONTRAST * self.new_contrast,
            short_past: WINDOW_SHORT_PAST * self.short_past,
            rows_overlap: true,
        }
    }
}

/// What a stream's settings come to for one key.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub thresholds: Thresholds,
    /// In the rows that the detector sees, which with a window are hops.
    pub min_stay: u64,
    pub min_change: f64,
    /// Whether Baum-Welch runs between births. Only the test that shows its worth turns it off.
    pub refits: bool,
    pub most_states: usize,
}

impl Tuning {
    #[inline]
    pub fn new(settings: &Settings, columns: usize) -> Self {
        let options = settings.options();
        let (rows, thresholds) =
            (options.min_stay.map(u64::from), Thresholds::of(options.sensitivity.unwrap_or_default()));
        let (thresholds, min_stay) = match settings.window() {
            None => (thresholds.for_columns(columns), rows.unwrap_or(MIN_STAY)),
            Some(length) => {
                (thresholds.for_window(), rows.map_or(MIN_STAY_HOPS, |rows| (rows * WINDOW_HOPS).div_ceil(length)))
            }
        };
        Self {
            thresholds,
            min_stay,
            min_change: options.min_change.unwrap_or(0.0),
            refits: true,
            most_states: MOST_STATES,
        }
    }

    /// After so many rows a return to a known regime is announced, even if it does not stand out.
    pub fn longest_wait(&self) -> u64 {
        LONGEST_WAIT_STAYS * self.min_stay
    }
}
