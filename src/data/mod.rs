//! The plain types that every layer shares.

mod reading;
mod time;

pub use reading::{Change, ColumnChange, Reading};
pub use time::Time;
