//! Turns what a key's processor finds into records, and into the key's summary.

use super::summary::{Summary, Totals};
use crate::plan::Plan;
use regimed_data::{Body, Key, Reading, Record, Severity, Stamp};

/// Where records go.
pub type Emit<'a> = dyn FnMut(&Record) + 'a;

/// One observation, with a value for each of the key's columns.
#[derive(Clone, Copy)]
pub(super) struct AlignedRow<'a> {
    pub stamp: Stamp,
    pub values: &'a [f64],
}

pub(super) struct Emitter<'a, 'e> {
    pub plan: &'a Plan,
    pub columns: &'a [String],
    pub key: &'a Key,
    pub summary: &'a mut Summary,
    pub totals: &'a mut Totals,
    pub emit: &'a mut Emit<'e>,
}

impl Emitter<'_, '_> {
    /// Emits the state record of `row`, and then its change and its alert if it has them.
    pub fn reading(&mut self, row: AlignedRow, reading: &Reading) {
        let learning = reading.learning || matches!(row.stamp, Stamp::Backfilled(_));
        self.totals.model_updates += reading.model_version.saturating_sub(self.summary.model_version);
        let had_alert = self.summary.alert.is_some();
        self.summary.update(row.stamp.time(), reading, learning);
        let name = self.plan.settings.state_name(reading.state);
        self.emit(row, reading.index, Body::State { reading, name });
        if let Some(change) = &reading.change {
            self.totals.changes += 1;
            self.emit(row, reading.index, Body::Change { change, learning, name });
        }
        if let Some(alert) = &reading.alert {
            self.totals.alerts += u64::from(!had_alert);
            self.totals.pages += u64::from(alert.resolution.is_none() && alert.severity == Severity::Page);
            self.emit(row, reading.index, Body::Alert(alert));
        }
    }

    pub fn emit(&mut self, row: AlignedRow, index: u64, body: Body) {
        let (stream, key, columns, born) = (&self.plan.stream, self.key, self.columns, self.summary.born);
        (self.emit)(&Record { stream, key, born, time: row.stamp.time(), index, columns, values: row.values, body });
    }
}
