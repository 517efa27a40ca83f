//! The Prometheus source: range queries on a fixed grid of steps, joined into rows.
//!
//! Steps are the multiples of `step` since 1970, so every poll, restart and backtest asks for the same instants. The
//! older days of a backfill take only every few of them, likewise counted from 1970.

mod client;
mod cursor;
mod page;
mod pager;
mod poller;

pub use cursor::Cursor;
pub use pager::Pager;
pub use poller::{start, try_queries};
