//! The features of sound and motion, and the cutting of a feed into sequences.

pub mod motion;
mod segment;
pub mod sound;
mod spec;

pub use segment::{Segment, Segmenter, Sequence};
pub use spec::FeatureSpec;

/// The most rows that a feed may hold for one open sequence: five minutes of sound.
pub const MAX_SEQUENCE_ROWS: usize = 30_000;
