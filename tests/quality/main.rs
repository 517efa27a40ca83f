//! Whether the self-teaching detector is quiet, quick and right, and keeps its promises.

mod defaults;
mod explanations;
mod faults;
mod promises;
mod series;
mod settings;
#[path = "../support/mod.rs"]
mod support;
