//! Decides what users see: which states make up a regime, and when a change of regime is announced.
//!
//! The `announcer` tests each *visit*, a run of rows that one state leads. It announces those that show enough
//! `contrast` with the past, are more than an `excursion` and, where a column drifts, would show on a `chart`. `shifts`
//! finds the shifts of level that a state has followed without a visit. `profiles` describe each change, and `grouping`
//! follows merges.
//!
//! The policy reads the model, and changes nothing in it but each state's membership.

mod announcer;
mod chart;
mod contrast;
mod excursion;
mod grouping;
mod profiles;
mod shifts;
mod visit;

pub use announcer::{AnnouncedChange, Announcer};
pub use grouping::merge_memberships;
pub use profiles::profiles;
pub use shifts::LevelShift;
