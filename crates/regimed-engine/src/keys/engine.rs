//! The keys of one stream.

use regimed_data::{DropReason, Key, Observation};

use super::emitter::Emit;
use super::series::{EngineScratch, Series, SeriesContext};
use super::summary::Totals;
use super::table::KeyTable;
use crate::plan::Plan;

/// The keys of one stream, or of one partition of it.
///
/// Its records and its snapshot are functions of the plan and the observations so far, and of nothing else.
///
/// ```
/// use regimed_data::Observation;
/// use regimed_engine::{Engine, Plan};
///
/// let (mut engine, mut indices) = (Engine::new(Plan::default()), Vec::new());
/// for latency in [12.5, 11.9] {
///     engine.observe(&Observation::new(&["latency_ms".into()], &[latency]), &mut |record| indices.push(record.index))?;
/// }
/// assert_eq!(indices, [0, 1]);
/// # Ok::<(), regimed_data::DropReason>(())
/// ```
#[derive(Debug)]
pub struct Engine {
    plan: Plan,
    pub(super) keys: KeyTable,
    totals: Totals,
    scratch: EngineScratch,
}

impl Engine {
    /// An engine with no keys.
    pub fn new(plan: Plan) -> Self {
        Self { plan, keys: KeyTable::default(), totals: Totals::default(), scratch: EngineScratch::default() }
    }

    /// Takes one row and emits its records, or counts it and returns why it was dropped.
    ///
    /// A fragment is held until its row is whole or a later one arrives, and its records come then.
    pub fn observe(&mut self, row: &Observation, emit: &mut Emit) -> Result<(), DropReason> {
        let Self { plan, keys, totals, scratch } = self;
        let outcome = keys.find_or_admit(row, plan, totals).and_then(|(key, series)| {
            series.observe(
                row,
                &mut scratch.places,
                &mut SeriesContext { plan, key, totals, scratch: &mut scratch.series, emit },
            )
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
            series.finish(&mut SeriesContext { plan, key, totals, scratch: &mut scratch.series, emit });
        }
    }

    /// Goes on under another plan, and returns whether all keys could be kept.
    pub fn replan(&mut self, plan: Plan) -> bool {
        let count = self.keys().len();
        if !plan.can_continue(&self.plan) {
            self.keys.clear();
        } else if plan.columns() != self.plan.columns() && !plan.columns().is_empty() {
            // A key finds its columns by name, so their order is nothing to it.
            self.keys.retain(|series| series.has_columns(plan.columns()));
        }
        self.plan = plan;
        self.keys().len() == count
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

    /// Whether the stream has gone on for `limits.idle` without this series, so that a new key may replace it.
    pub fn is_idle(&self, series: &Series) -> bool {
        self.keys.is_idle(series, &self.plan.limits)
    }
}
