//! Many keys: observations in, records out, with no I/O and no clock.
//!
//! ```
//! use regimed::engine::{Engine, Plan};
//! use regimed::format::{Decoder, Layout, Message, RecordWriter};
//!
//! let layout = Layout { key: vec!["host".into()], ..Layout::default() };
//! let mut engine = Engine::new(Plan { stream: "api".into(), ..Plan::default() });
//! let (mut writer, mut out) = (RecordWriter::default(), Vec::new());
//!
//! let payload = br#"{"host": "web1", "ts": 1700000000, "latency_ms": 12.5}"#;
//! Decoder::new(layout).decode(Message { payload, ..Message::default() }, |_line, row| {
//!     engine.observe(row.unwrap(), &mut |record| writer.write(record, &mut out)).unwrap();
//! });
//! assert!(out.starts_with(br#"{"type":"state","stream":"api","key":{"host":"web1"}"#));
//! ```

mod columns;
mod hearing;
mod keys;
mod labeller;
mod order;
mod plan;
mod series;
mod snapshot;
mod summary;
mod voice;
mod waiting;
mod worker;

pub use plan::{Limits, Plan};
pub use series::Series;
pub use snapshot::SnapshotError;
pub use summary::{Summary, Totals};

use crate::data::{DropReason, Key, Observation, Record};
use keys::Keys;
use series::{Context, Scratch};

/// How many rows are best announced to [`Engine::expect`] at a time.
pub const ROWS_AHEAD: usize = 32;

/// Where records go.
pub type Emit<'a> = dyn FnMut(&Record) + 'a;

/// The keys of one stream, or of one partition of it.
///
/// Its records and its snapshot are functions of the plan and the observations so far, and of nothing else.
#[derive(Debug)]
pub struct Engine {
    plan: Plan,
    keys: Keys,
    totals: Totals,
    scratch: Scratch,
}

impl Engine {
    /// An engine with no keys.
    pub fn new(plan: Plan) -> Self {
        Self { plan, keys: Keys::default(), totals: Totals::default(), scratch: Scratch::default() }
    }

    /// Takes one row and emits its records, or counts it and says why it was dropped.
    ///
    /// A fragment is held until its row is whole or a later one arrives, and its records come then.
    pub fn observe(&mut self, row: &Observation, emit: &mut Emit) -> Result<(), DropReason> {
        let Self { plan, keys, totals, scratch } = self;
        let outcome = keys.find_or_admit(row, plan, totals).and_then(|(key, series)| {
            series.observe(row, &mut scratch.places, &mut Context { plan, key, totals, work: &mut scratch.work, emit })
        });
        outcome.inspect_err(|&reason| totals.dropped.add(reason))
    }

    /// Says that rows with these keys come next, which changes no result. With many keys it saves much of the time that
    /// a row spends in waiting for its key's state to come from memory.
    pub fn expect<'a>(&self, keys: impl Iterator<Item = &'a str>) {
        self.keys.prefetch(keys);
    }

    /// Emits what a key still holds when the input has ended for good, as a file does.
    pub fn finish(&mut self, key: &str, emit: &mut Emit) {
        let Self { plan, keys, totals, scratch } = self;
        if let Some((key, series)) = keys.get_mut(key) {
            series.finish(&mut Context { plan, key, totals, work: &mut scratch.work, emit });
        }
    }

    /// Goes on under another plan, and says whether the keys could be kept.
    pub fn replan(&mut self, plan: Plan) -> bool {
        let keeps = plan.can_continue(&self.plan);
        if !keeps {
            self.keys.clear();
        }
        self.plan = plan;
        keeps
    }

    /// What the engine runs under.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The counts since this engine was made or restored.
    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// Every key, in an order that is repeatable: that of admission, until one is evicted.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = (&Key, &Series)> {
        self.keys.iter()
    }

    /// The series with the key whose JSON text this is.
    pub fn series(&self, key: &str) -> Option<&Series> {
        self.keys.get(key)
    }

    /// Whether the stream has gone on for `limits.idle` without this series, so that a newcomer may replace it.
    pub fn is_idle(&self, series: &Series) -> bool {
        self.keys.is_idle(series, &self.plan.limits)
    }
}
