//! The tuned numbers that depend on a stream's settings and on a key's number of columns.
//!
//! The constants hold for one column at normal sensitivity. One factor, the *caution*, moves them all together.

use super::learning::MOST_STATES;
use crate::plan::{Sensitivity, Settings, WINDOW_HOPS};

/// Low sensitivity multiplies the caution by this, and high sensitivity divides it.
const CAUTION_STEP: f64 = 2.0;
/// A window multiplies it by this, since each stands for many rows and has averaged their spikes away.
const WINDOW_CAUTION: f64 = 0.4;

// Each of these is explained at its field of `Thresholds`.
const BIRTH: f64 = 3e-4;
const PENALTY: f64 = 0.91;
const CLIP: f64 = 0.01;
const UNWEIGHTED_ROWS: f64 = 6.0;
const BIRTH_ROWS: f64 = 8.0;
const LEAST_ROWS: f64 = 3.0;
const NEW_CONTRAST: f64 = 2.5;
const KNOWN_CONTRAST: f64 = 1.15;
const SHORT_PAST: f64 = 8.0;
/// Where no state or no jump vouches for a change, it needs the contrast of a new regime so many times over.
const STRICT_POWER: i32 = 2;

/// Each column is one more chance that something looks odd. So `birth` is divided by this power of the caution times
/// the columns, and `split_gain` is so many nats, and as many again for each doubling of that product.
const CHANCES_BIRTH_POWER: i32 = 5;
const CHANCES_SPLIT_NATS: f64 = 4.0;
/// Columns beyond so many ask for no more evidence, or nothing would ever be proved.
const MOST_COUNTED_COLUMNS: usize = 8;

/// The default `min_stay`: states that alternate faster look like one texture on a chart.
const MIN_STAY: u64 = 32;
/// The same with a window, in hops. It is two windows, since a change is spread over a whole one.
const MIN_STAY_HOPS: u64 = 6;

/// How much evidence a change needs.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    // Model
    /// The chance that a state never seen before begins at any one row.
    pub birth: f64,
    /// A candidate's density in each column that it changes is multiplied by this. Real series are never exactly
    /// stationary, so a difference must be large enough to matter and not only significant.
    pub penalty: f64,
    /// No hypothesis scores less than this part of the best on one row, so that a spike proves nothing.
    pub clip: f64,
    /// Until a candidate has so many rows it cannot separate a spike from its own spread, and weighs all rows alike.
    pub unweighted_rows: f64,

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
    /// The same, to return to a known one, which is less of a claim.
    pub known_contrast: f64,
    /// A past of only so many rows has shown about half of what it can do, and doubles the contrast that is needed.
    pub short_past: f64,
}

impl Thresholds {
    /// The contrast that an excursion or a lasting shift needs.
    pub fn strict_contrast(&self) -> f64 {
        self.new_contrast.powi(STRICT_POWER)
    }

    #[inline]
    fn new(caution: f64, columns: usize) -> Self {
        let chances = caution * columns.min(MOST_COUNTED_COLUMNS) as f64;
        // Every row comes this way, nearly always with a caution of 1.
        let raised = |base: f64, power: f64| if caution == 1.0 { base } else { base.powf(power) };
        Self {
            birth: BIRTH / chances.powi(CHANCES_BIRTH_POWER),
            penalty: raised(PENALTY, caution),
            clip: raised(CLIP, caution.recip()),
            unweighted_rows: UNWEIGHTED_ROWS,
            birth_rows: ((caution * BIRTH_ROWS) as u64).max(2),
            split_gain: CHANCES_SPLIT_NATS
                * f64::from((chances as u32).checked_ilog2().map_or(0, |doublings| doublings + 1)),
            // One row has no contrast.
            least_rows: ((caution * LEAST_ROWS) as u64).max(2),
            new_contrast: raised(NEW_CONTRAST, caution),
            known_contrast: raised(KNOWN_CONTRAST, caution),
            short_past: SHORT_PAST,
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
    /// Whether the rows are overlapping windows, in which every state wanders and no change is abrupt.
    pub rows_overlap: bool,
    /// Whether Baum-Welch runs between births. Only the test that shows its worth turns it off.
    pub refits: bool,
    pub most_states: usize,
}

impl Tuning {
    #[inline]
    pub fn new(settings: &Settings, columns: usize) -> Self {
        let options = settings.options();
        let caution = match options.sensitivity.unwrap_or_default() {
            Sensitivity::Low => CAUTION_STEP,
            Sensitivity::Normal => 1.0,
            Sensitivity::High => CAUTION_STEP.recip(),
        };
        let rows = options.min_stay.map(u64::from);
        let (thresholds, min_stay) = match settings.window() {
            None => (Thresholds::new(caution, columns), rows.unwrap_or(MIN_STAY)),
            Some(length) => {
                // A window gives a mean and a spread of each column, and repeats each row at every hop.
                let mut thresholds = Thresholds::new(caution * WINDOW_CAUTION, 2 * columns);
                thresholds.short_past *= WINDOW_HOPS as f64;
                // The first windows of a state still hold rows of the one before.
                thresholds.unweighted_rows = 0.0;
                (thresholds, rows.map_or(MIN_STAY_HOPS, |rows| (rows * WINDOW_HOPS).div_ceil(length)))
            }
        };
        Self {
            thresholds,
            min_stay,
            min_change: options.min_change.unwrap_or(0.0),
            rows_overlap: settings.window().is_some(),
            refits: true,
            most_states: MOST_STATES,
        }
    }
}
