//! What is done with a key's rows once they are whole and in order.

use serde::{Deserialize, Serialize};

use super::Plan;
use super::labeller::Labeller;
use super::voice::Voice;
use super::waiting::Waiting;
use crate::data::Stamp;
use crate::regime::{self, Detector, Workspace};

/// One observation, with a value for each of the key's columns.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub stamp: Stamp,
    pub values: &'a [f64],
}

/// Snapshots hold the variant's number, so new variants go last.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Worker {
    /// Speaks at every row.
    Online(Box<Detector>),
    /// Keeps the rows, and speaks at the end.
    Hindsight { stamps: Vec<Stamp>, values: Vec<f64> },
    /// Speaks at the end of each sequence.
    Labelling(Box<Labeller>),
    /// Speaks of every row, a few rows late.
    Waiting(Box<Waiting>),
}

impl Worker {
    pub fn new(plan: &Plan, columns: &[String]) -> Self {
        if let Some(classifying) = plan.settings.classifying() {
            Self::Labelling(Box::new(Labeller::new(classifying)))
        } else if plan.hindsight {
            Self::Hindsight { stamps: Vec::new(), values: Vec::new() }
        } else if plan.settings.wait() > 0 {
            Self::Waiting(Box::new(Waiting::new(Detector::new(&plan.settings, columns))))
        } else {
            Self::Online(Box::new(Detector::new(&plan.settings, columns)))
        }
    }

    pub fn observe(&mut self, row: Row, workspace: &mut Workspace, voice: &mut Voice) {
        match self {
            Self::Online(detector) => {
                let reading = detector.observe(&voice.plan.settings, voice.columns, row.stamp, row.values, workspace);
                voice.reading(row, reading);
            }
            Self::Labelling(labeller) => labeller.observe(row, voice),
            Self::Waiting(waiting) => waiting.observe(row, workspace, voice),
            Self::Hindsight { stamps, values } => {
                stamps.push(row.stamp);
                values.extend_from_slice(row.values);
            }
        }
    }

    pub fn finish(&mut self, voice: &mut Voice) {
        let (stamps, values) = match self {
            Self::Online(_) => return,
            Self::Labelling(labeller) => return labeller.finish(voice),
            Self::Waiting(waiting) => return waiting.finish(voice),
            Self::Hindsight { stamps, values } => (std::mem::take(stamps), std::mem::take(values)),
        };
        let mut rows = stamps.iter().zip(values.chunks_exact(voice.columns.len()));
        regime::hindsight(&voice.plan.settings, voice.columns, &stamps, &values, |reading| {
            let (&stamp, values) = rows.next().expect("one reading for each row");
            voice.reading(Row { stamp, values }, reading);
        });
    }

    pub fn detector(&self) -> Option<&Detector> {
        match self {
            Self::Online(detector) => Some(detector),
            Self::Waiting(waiting) => Some(&waiting.detector),
            Self::Hindsight { .. } | Self::Labelling(_) => None,
        }
    }
}
