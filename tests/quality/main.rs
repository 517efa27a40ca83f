//! Whether the regimes and alerts are quiet, quick and right, and keep their promises.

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
