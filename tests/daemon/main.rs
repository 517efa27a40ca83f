//! The daemon as real processes, on librdkafka's mock cluster unless a test says that it needs more.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod check;
mod faults;
mod harness;
mod http;
mod kafka;
mod local;
mod merge;
mod prometheus;
mod samples;
mod servers;
