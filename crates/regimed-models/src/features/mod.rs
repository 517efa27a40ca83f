//! The features of sound and motion, and the cutting of a feed into sequences.

pub mod motion;
mod recipe;
mod segment;
pub mod sound;

pub use recipe::{MAX_SEQUENCE_ROWS, Recipe};
pub use segment::{Segment, Segmenter, Sequence};
