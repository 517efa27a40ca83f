//! What a classifier remembers about its input.

use serde::{Deserialize, Serialize};

use super::MAX_SEQUENCE_ROWS;
use super::motion::Stillness;
use super::sound::{BANDS, FRAMES_A_SECOND, PAUSE, description_columns};
use regimed_data::Sound;

/// How input becomes rows, and how a live feed is cut into sequences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum FeatureSpec {
    /// Sound, as [`describe`](super::sound::describe) gives it.
    Mfcc {
        /// The sample rate of the analysis.
        rate: u32,
        /// Activity is cut after this many frames.
        longest: usize,
    },
    /// Rows as they come.
    Rows(Stillness),
}

impl FeatureSpec {
    /// The features of sounds like `sequences`, which were described at `rate`.
    pub fn for_sound(rate: u32, sequences: &[&[f64]]) -> Self {
        let rows = sequences.iter().map(|values| values.len()).max().unwrap_or(0) / description_columns().len();
        Self::Mfcc { rate, longest: (2 * (rows + PAUSE)).min(MAX_SEQUENCE_ROWS) }
    }

    /// The sample rate, if the input is sound.
    pub fn rate(&self) -> Option<u32> {
        if let Self::Mfcc { rate, .. } = self { Some(*rate) } else { None }
    }

    /// The most rows in a sequence that activity ends.
    pub fn longest(&self) -> usize {
        let (Self::Mfcc { longest, .. } | Self::Rows(Stillness { longest, .. })) = self;
        *longest
    }

    /// The number of values in a row of the feed.
    pub fn width(&self) -> usize {
        if let Self::Rows(stillness) = self { stillness.jitter.len() } else { BANDS }
    }

    /// Checks that these features give rows with these `columns`.
    pub(crate) fn check(&self, columns: &[String]) -> Result<(), String> {
        let fault = match self {
            Self::Mfcc { rate, .. } if !Sound::RATES.contains(rate) || rate % FRAMES_A_SECOND != 0 => {
                format!("`rate` must be a multiple of {FRAMES_A_SECOND} in {:?}", Sound::RATES)
            }
            Self::Mfcc { .. } if columns != description_columns() => "the columns are not those of `mfcc`".into(),
            Self::Rows(Stillness { jitter, .. })
                if jitter.len() != columns.len() || jitter.iter().any(|&j| j <= 0.0) =>
            {
                format!("`jitter` needs {} positive numbers", columns.len())
            }
            Self::Rows(Stillness { pause, settle, longest, .. }) if ![2, *pause, *settle, *longest].is_sorted() => {
                "`pause` must be at least 2, and no more than `settle`, nor that more than `longest`".into()
            }
            _ if self.longest() > MAX_SEQUENCE_ROWS => {
                format!("`longest` must be at most {MAX_SEQUENCE_ROWS}")
            }
            _ => return Ok(()),
        };
        Err(fault)
    }
}
