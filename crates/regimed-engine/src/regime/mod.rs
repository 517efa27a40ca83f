//! One key's regimes.
//!
//! A [`Detector`] preprocesses each row and hands it to one of two methods: the `adaptive` one, which learns its own
//! states, or the `fixed` one, which is given a model or a number of states. The `reporter` puts what that finds into
//! the user's terms.

mod adaptive;
mod detector;
mod explain;
mod fixed;
mod hindsight;
mod history;
mod relabel;
mod reporter;
mod ring;
mod row_times;
mod step;
mod tuning;

pub use detector::{Detector, Workspace};
pub use hindsight::hindsight;
pub use history::{HistoryRegime, HistoryRow, KeyHistory};
