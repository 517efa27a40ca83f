//! The page that Prometheus scrapes.

mod classes;
mod counters;
mod keys;

use std::fmt::Write;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use prometheus::{Registry, TextEncoder};

pub use counters::Counters;

use super::stream::Stream;
use counters::Families;
use keys::Exported;
use regimed_engine::Plan;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The name, help and value of a gauge that each stream has.
type Gauge = (&'static str, &'static str, fn(&Stream, &Exported) -> Option<u64>);

const GAUGES: [Gauge; 6] = [
    ("regimed_keys", "Keys held by this instance.", |_, exported| Some(exported.held as u64)),
    ("regimed_keys_limit", "The most keys, over all instances.", |stream, _| Some(stream.config.limits.keys as u64)),
    ("regimed_unexported_keys", "Keys left out of this page by limits.exported_keys.", |_, exported| {
        Some(exported.left_out as u64)
    }),
    ("regimed_units", "Partitions and journals being processed.", |stream, _| {
        Some(stream.engines.members().len() as u64)
    }),
    ("regimed_lag_messages", "Log entries whose records are not yet delivered.", |stream, _| Some(lag(stream))),
    (
        "regimed_last_checkpoint_timestamp_seconds",
        "The latest time at which checkpoints covered all that had been read.",
        |stream, _| last_checkpoint(stream),
    ),
];

pub struct Metrics {
    registry: Registry,
    families: Families,
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        let _ = registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()));
        Self { families: Families::register(&registry), registry }
    }

    /// A stream's counters carry on through a reload.
    pub fn counters(&self, plan: &Plan) -> Counters {
        self.families.of_stream(plan)
    }

    pub fn render(&self, streams: &[Arc<Stream>]) -> String {
        let mut page = String::new();
        TextEncoder::new().encode_utf8(&self.registry.gather(), &mut page).expect("no family is empty");
        write_header(&mut page, "regimed_build_info", "gauge", "The running version.");
        let _ = writeln!(page, "regimed_build_info{{version=\"{}\"}} 1", env!("CARGO_PKG_VERSION"));

        let exported: Vec<_> = streams.iter().map(|stream| Exported::of(stream)).collect();
        for (name, help, value) in GAUGES {
            write_header(&mut page, name, "gauge", help);
            for (stream, exported) in streams.iter().zip(&exported) {
                if let Some(value) = value(stream, exported) {
                    let _ = writeln!(page, "{name}{{stream=\"{}\"}} {value}", stream.config.name);
                }
            }
        }
        keys::write(&exported, &mut page);
        page
    }
}

fn write_header(page: &mut String, name: &str, kind: &str, help: &str) {
    let _ = writeln!(page, "# HELP {name} {help}\n# TYPE {name} {kind}");
}

pub fn lag(stream: &Stream) -> u64 {
    let lags = stream.progress.members().into_iter().filter_map(|progress| {
        let facts = *progress.facts();
        let end = stream.journal.as_ref().map_or(facts.end, |journal| journal.end());
        end.checked_sub(facts.delivered?)
    });
    lags.sum()
}

fn last_checkpoint(stream: &Stream) -> Option<u64> {
    let stalest = stream.progress.members().iter().filter_map(|progress| progress.facts().saved).min()?;
    Some(stalest.duration_since(UNIX_EPOCH).ok()?.as_secs())
}
