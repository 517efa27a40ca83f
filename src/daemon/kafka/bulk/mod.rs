//! librdkafka's calls for many messages at once, which the rdkafka crate does not wrap.
//!
//! A call for a single message takes locks that the whole client shares and reads the clock several times, which costs
//! more than the detector does.
#![allow(unsafe_code, reason = "these are calls into C")]

mod inbox;
mod outbox;

pub use inbox::Inbox;
pub use outbox::{Outbox, Outgoing};
