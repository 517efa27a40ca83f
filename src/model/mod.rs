//! Sequence models, their training and their files.

mod em;
mod moments;

pub use em::{Em, Ending, Progress};
pub use moments::{Covariance, Moments};
