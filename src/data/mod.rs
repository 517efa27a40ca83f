//! The plain types that every layer shares.

mod reading;
mod symbol;
mod time;

pub use reading::{Change, ColumnChange, Reading};
pub use symbol::{mix, symbol};
pub use time::Time;
