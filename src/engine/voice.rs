//! How a worker speaks: what it says here becomes records, and the key's summary.

use super::worker::Row;
use super::{Emit, Plan, Summary, Totals};
use crate::data::{Body, Key, Reading, Record, Stamp};

pub(super) struct Voice<'a, 'e> {
    pub plan: &'a Plan,
    pub columns: &'a [String],
    pub key: &'a Key,
    pub summary: &'a mut Summary,
    pub totals: &'a mut Totals,
    pub emit: &'a mut Emit<'e>,
}

impl Voice<'_, '_> {
    /// Emits the state record of `row`, and its change record if it has one.
    pub fn reading(&mut self, row: Row, reading: &Reading) {
        let learning = reading.learning || matches!(row.stamp, Stamp::Backfilled(_));
        self.totals.model_updates += reading.model_version.saturating_sub(self.summary.model_version);
        self.summary.update(row.stamp.time(), reading, learning);
        let name = self.plan.settings.state_name(reading.state);
        self.say(row, reading.index, Body::State { reading, name });
        if let Some(change) = &reading.change {
            self.totals.changes += 1;
            self.say(row, reading.index, Body::Change { change, learning, name });
        }
    }

    pub fn say(&mut self, row: Row, index: u64, body: Body) {
        let (stream, key, columns, born) = (&self.plan.stream, self.key, self.columns, self.summary.born);
        (self.emit)(&Record { stream, key, born, time: row.stamp.time(), index, columns, values: row.values, body });
    }
}
