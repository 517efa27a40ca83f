//! Finds the regimes of many series: observations in, records out, with no I/O and no clock.
//!
//! An [`Engine`] holds the keys of one stream under a [`Plan`]. Each key has a [`Detector`], and [`stored`] turns all of
//! that into bytes and back.

mod alert;
mod keys;
mod plan;
mod preprocess;
mod regime;
pub mod stored;

pub use keys::{Emit, Engine, ROWS_AHEAD, Series, Summary, Totals};
pub use plan::{ClassifierSettings, Direction, Limits, Options, PageOn, Plan, PlanError, Sensitivity, Settings};
pub use preprocess::{Counter, Counting};
pub use regime::{Detector, HistoryRegime, HistoryRow, KeyHistory, Workspace, hindsight};
