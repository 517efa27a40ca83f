//! The plain types that every layer shares.

mod drops;
pub mod duration;
mod key;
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

pub use drops::{DropCounts, DropReason};
pub use key::{Key, KeyBuilder};
pub use observation::{Observation, ObservationBuffer, Stamp, or_missing};
pub use observations::Observations;
pub(crate) use prefetch::prefetch;
pub use reading::{Change, ColumnChange, Reading};
pub use record::{Body, Record};
pub use sound::{Encoding, Sound};
pub use symbol::{mix, symbol};
pub use text::{Strings, quote_json};
pub use time::Time;
pub use verdict::Verdict;
pub use words::{counted, plus_minus, rounded, spanned};
