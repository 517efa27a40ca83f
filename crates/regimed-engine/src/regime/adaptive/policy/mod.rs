//! Decides what users see: which states make up a regime, and when a change of regime is announced.
//!
//! The `announcer` tests each *visit*, a run of rows that one state leads. It announces those that show enough
//! `contrast` and are more than an `excursion`, and `profiles` describe them. `grouping` keeps the other states within
//! the regime around them. In hindsight, `segments` takes the announcer's place.
//!
//! The policy reads the model, and changes nothing in it but each state's membership.

mod announcer;
mod contrast;
mod excursion;
mod grouping;
mod profiles;
mod segments;

pub use announcer::{AnnouncedChange, Announcer};
pub use grouping::{group_flickering, merge_memberships};
pub use profiles::profiles;
pub use segments::regime_segments;
