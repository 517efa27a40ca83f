//! Finds the regimes in streams of numbers with hidden Markov models that learn as they go.
//!
//! | To | Use |
//! | --- | --- |
//! | follow one series | [`regime::Detector`] |
//! | follow many, from messages to records | [`engine::Engine`], with [`format`](mod@format) |
//! | train or apply an HMM, a tagger or a classifier | [`model`], and under it [`chain`] |
//! | run the daemon inside a program | [`daemon::Daemon`] |
//!
//! All but the daemon come from the crates `regimed-engine`, `regimed-formats`, `regimed-models` and `regimed-data`,
//! which need neither Kafka nor OpenSSL.

mod cli;
mod config;
pub mod daemon;
mod kafka;
mod local;
mod metrics;
mod model_file;
mod plot;
mod runtime;
mod sinks;
mod sources;
mod web;

#[doc(hidden)]
pub use cli::main;
pub use regimed_data as data;
pub use regimed_formats as format;
pub use regimed_models::{chain, features};

/// Sequence models, their training and their files.
pub mod model {
    pub use regimed_models::model::*;

    pub use crate::model_file::{ModelFileError, read_model, write_model};
}

/// One key's detector.
pub mod regime {
    pub use regimed_engine::{Detector, KeyHistory, Options, PlanError, Sensitivity, Settings, Workspace, hindsight};
}

/// Many keys: observations in, records out, with no I/O and no clock.
///
/// ```
/// use regimed::engine::{Engine, Plan};
/// use regimed::format::{Decoder, Layout, Message, RecordWriter};
///
/// let layout = Layout { key: vec!["host".into()], ..Layout::default() };
/// let mut engine = Engine::new(Plan { stream: "api".into(), ..Plan::default() });
/// let (mut writer, mut out) = (RecordWriter::default(), Vec::new());
///
/// let payload = br#"{"host": "web1", "ts": 1700000000, "latency_ms": 12.5}"#;
/// Decoder::new(layout).decode(Message { payload, ..Message::default() }, |_line, row| {
///     engine.observe(row.unwrap(), &mut |record| writer.write(record, &mut out)).unwrap();
/// });
/// assert!(out.starts_with(br#"{"type":"state","stream":"api","key":{"host":"web1"}"#));
/// ```
pub mod engine {
    pub use regimed_engine::stored::SnapshotError;
    pub use regimed_engine::{Engine, Limits, Plan, PlanError, Series, Summary, Totals};
}
