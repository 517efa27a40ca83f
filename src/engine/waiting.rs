//! A key whose model must see a few later rows before it speaks of a row.

use serde::{Deserialize, Serialize};

use super::voice::Voice;
use super::worker::Row;
use crate::data::Stamp;
use crate::regime::{Detector, Workspace};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub detector: Detector,
    /// The rows not yet spoken of.
    stamps: Vec<Stamp>,
    values: Vec<f64>,
}

impl Waiting {
    pub fn new(detector: Detector) -> Self {
        Self { detector, stamps: Vec::new(), values: Vec::new() }
    }

    pub fn observe(&mut self, row: Row, workspace: &mut Workspace, voice: &mut Voice) {
        self.stamps.push(row.stamp);
        self.values.extend_from_slice(row.values);
        self.speak_until(voice.plan.settings.wait(), workspace, voice);
    }

    /// Speaks of the rows that are left, as the end of their sequence.
    pub fn finish(&mut self, voice: &mut Voice) {
        self.speak_until(0, &mut Workspace::default(), voice);
    }

    fn speak_until(&mut self, left: usize, workspace: &mut Workspace, voice: &mut Voice) {
        while self.stamps.len() > left {
            let (stamp, (values, later)) = (self.stamps.remove(0), self.values.split_at(voice.columns.len()));
            let reading =
                self.detector.observe_before(&voice.plan.settings, voice.columns, stamp, values, later, workspace);
            voice.reading(Row { stamp, values }, reading);
            self.values.drain(..voice.columns.len());
        }
    }
}
