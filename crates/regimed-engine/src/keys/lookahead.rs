//! A key whose model must see a few later rows before it labels a row.

use serde::{Deserialize, Serialize};

use super::emitter::{AlignedRow, Emitter};
use crate::regime::{Detector, Workspace};
use regimed_data::Stamp;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Lookahead {
    pub detector: Detector,
    /// The rows that have no record yet.
    stamps: Vec<Stamp>,
    values: Vec<f64>,
}

impl Lookahead {
    pub fn new(detector: Detector) -> Self {
        Self { detector, stamps: Vec::new(), values: Vec::new() }
    }

    pub fn observe(&mut self, row: AlignedRow, workspace: &mut Workspace, emitter: &mut Emitter) {
        self.stamps.push(row.stamp);
        self.values.extend_from_slice(row.values);
        self.emit_until(emitter.plan.settings.lookahead(), workspace, emitter);
    }

    /// Labels the rows that are left, as the end of their sequence.
    pub fn finish(&mut self, emitter: &mut Emitter) {
        self.emit_until(0, &mut Workspace::default(), emitter);
    }

    fn emit_until(&mut self, left: usize, workspace: &mut Workspace, emitter: &mut Emitter) {
        while self.stamps.len() > left {
            let (stamp, (values, later)) = (self.stamps.remove(0), self.values.split_at(emitter.columns.len()));
            let reading =
                self.detector.observe_before(&emitter.plan.settings, emitter.columns, stamp, values, later, workspace);
            emitter.reading(AlignedRow { stamp, values }, reading);
            self.values.drain(..emitter.columns.len());
        }
    }
}
