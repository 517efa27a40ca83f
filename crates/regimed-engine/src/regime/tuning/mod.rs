//! Every tuned number of the adaptive detector and of summaries, each with its reason.
//!
//! Those in `sensitivity` depend on a stream's settings, and reach the code as a [`Tuning`]. The others are constants,
//! grouped by the layer that reads them. Mathematical constants, sizes of arrays and guards against overflow are not
//! tuning, and stand where they are used.
//!
//! A *spread* is a standard deviation or a Student-t's scale, and `Z2` is a squared distance in squared spreads.

mod learning;
mod model;
mod policy;
mod sensitivity;
mod summary;

pub use learning::*;
pub use model::*;
pub use policy::*;
pub use sensitivity::{Thresholds, Tuning};
pub use summary::*;
