//! The daemon as real processes, on librdkafka's mock cluster unless a test says that it needs more.

#[path = "../classify/made_up.rs"]
#[allow(dead_code, reason = "the tests of classifiers use the rest")]
mod made_up;
#[path = "../support/mod.rs"]
mod support;

mod alerts;
mod api;
mod check;
mod faults;
mod harness;
mod http;
mod kafka;
mod local;
mod merge;
mod overload;
mod prometheus;
mod samples;
mod servers;
mod upgrade;
