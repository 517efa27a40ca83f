//! The page that Prometheus scrapes.

mod classes;
mod counters;
mod keys;
mod text;

use std::fmt::Write;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use prometheus::{Registry, TextEncoder};

pub use text::CONTENT_TYPE;

use crate::runtime::{Counters, Stream};
use counters::CounterFamilies;
use keys::ExportedKeys;
use regimed_engine::Plan;
use text::write_header;

/// The name, help and value of a gauge that each stream has.
type Gauge = (&'static str, &'static str, fn(&Stream, &ExportedKeys) -> Option<u64>);

const GAUGES: [Gauge; 6] = [
    ("regimed_keys", "Keys held by this instance.", |_, exported| Some(exported.held as u64)),
    ("regimed_keys_limit", "The most keys, over all instances.", |stream, _| Some(stream.config.limits.keys as u64)),
    ("regimed_unexported_keys", "Keys left out of this page by limits.exported_keys.", |_, exported| {
        Some(exported.left_out as u64)
    }),
    (
        "regimed_units",
        "Partitions and journals being processed.",
        |stream, _| Some(stream.engines.items().len() as u64),
    ),
    ("regimed_lag_messages", "Log entries whose records are not yet delivered.", |stream, _| Some(stream.lag())),
    (
        "regimed_last_checkpoint_timestamp_seconds",
        "The latest time at which checkpoints covered all that had been read.",
        |stream, _| last_checkpoint(stream),
    ),
];

pub struct Metrics {
    registry: Registry,
    families: CounterFamilies,
}

impl Default for Metrics {
    fn default() -> Self {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        let _ = registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()));
        Self { families: CounterFamilies::register(&registry), registry }
    }
}

impl Metrics {
    /// A stream's counters carry on through a reload.
    pub fn counters(&self, plan: &Plan) -> Counters {
        self.families.of_stream(plan)
    }

    pub fn render(&self, streams: &[Arc<Stream>], is_ready: bool) -> String {
        let mut page = String::new();
        TextEncoder::new().encode_utf8(&self.registry.gather(), &mut page).expect("no family is empty");
        write_header(&mut page, "regimed_build_info", "gauge", "The running version.");
        let _ = writeln!(page, "regimed_build_info{{version=\"{}\"}} 1", env!("CARGO_PKG_VERSION"));
        write_header(&mut page, "regimed_ready", "gauge", "1 unless /readyz gives a reason why not.");
        let _ = writeln!(page, "regimed_ready {}", u8::from(is_ready));

        let exported: Vec<_> = streams.iter().map(|stream| ExportedKeys::of(stream)).collect();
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

fn last_checkpoint(stream: &Stream) -> Option<u64> {
    let stalest = stream.progress.items().iter().filter_map(|progress| progress.positions().saved).min()?;
    Some(stalest.duration_since(UNIX_EPOCH).ok()?.as_secs())
}
