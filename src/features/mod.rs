//! Observations to observations.

mod counter;
pub mod motion;
mod recipe;
mod segment;
pub mod sound;

pub use counter::{Counter, Counting};
pub use recipe::{MAX_SEQUENCE_ROWS, Recipe};
pub use segment::{Segment, Segmenter, Sequence};
