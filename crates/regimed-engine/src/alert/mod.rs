//! Alerts: whether a key is doing something that it should not, at this time.
//!
//! Each [`column`] is held to two tests. The [`sudden`] one judges every row against the running level, and the
//! [`lasting`] one every quarter-hour against the [`calendar`]. Both measure a move by the column's own usual worst, so
//! they assume no distribution and no unit. The key's regimes add the levels that it may take at any time, its
//! [`habits`]. The [`policy`] turns the evidence into at most one open alert, and all numbers are in [`tuning`].

mod alerter;
mod calendar;
mod clock;
mod column;
mod gains;
mod habits;
mod lasting;
mod limits;
mod long_run;
mod magnitudes;
mod open_bin;
mod policy;
mod sudden;
mod trouble;
mod tuning;
mod wording;

pub use alerter::{Alerter, AlerterInput};
