//! Whether the self-teaching detector is quiet, quick and right, and keeps its promises.

mod alert_defaults;
mod alert_promises;
mod alert_series;
mod alert_settings;
mod defaults;
mod explanations;
mod faults;
mod promises;
mod series;
mod settings;
#[path = "../support/mod.rs"]
mod support;
