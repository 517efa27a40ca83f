//! The calls of librdkafka that the rdkafka crate does not wrap, or that cost less than those it does.
//!
//! The crate produces one message at a time, taking locks that the whole client shares, and reads each message through
//! an event.
#![allow(unsafe_code, reason = "these are calls into C")]

mod describe;
mod queue;
mod topic;

pub use describe::describe_topic;
pub use queue::{Fetched, PartitionQueue, serve};
pub use topic::{OutgoingMessage, TopicHandle};
