//! librdkafka's calls for many messages at once, which the rdkafka crate does not wrap.
//!
//! A call for a single message takes locks that the whole client shares and reads the clock several times, which costs
//! more than the detector does.
#![allow(unsafe_code, reason = "these are calls into C")]

mod queue;
mod topic;

pub use queue::PartitionQueue;
pub use topic::{OutgoingMessage, TopicHandle};
