//! The plain types that the crates of regimed share: observations, records, keys and times.

mod alert;
mod drops;
pub mod duration;
mod key;
mod layout;
mod observation;
mod observations;
mod prefetch;
mod reading;
mod record;
mod sound;
mod symbol;
mod text;
mod time;
mod verdict;
mod words;

pub use alert::{Alert, AlertColumn, Band, Resolution, Severity};
pub use drops::{DropCounts, DropReason};
pub use key::{Key, KeyBuilder};
pub use layout::{DateOrder, Format, Layout, LayoutError, TimeUnit};
pub use observation::{Observation, ObservationBuffer, Stamp, or_missing};
pub use observations::Observations;
pub use reading::{Change, ColumnChange, Reading};
pub use record::{Body, Record};
pub use sound::{RateError, SampleType, Sound};
pub use symbol::symbol;
pub use time::{Time, TimeError};
pub use verdict::Verdict;

// Helpers that the other crates share, and that are no part of the library's interface.
#[doc(hidden)]
pub use {
    prefetch::prefetch,
    symbol::mix,
    text::{Strings, quote_json},
    words::{counted, plus_minus, rounded, spanned},
};
