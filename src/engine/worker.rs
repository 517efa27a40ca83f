//! What is done with a key's rows once they are whole and in order.

use serde::{Deserialize, Serialize};

use super::Plan;
use super::labeller::Labeller;
use super::series::Voice;
use crate::data::{Stamp, Time};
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
    Hindsight { times: Vec<Option<Time>>, values: Vec<f64> },
    /// Speaks at the end of each sequence.
    Labelling(Box<Labeller>),
}

impl Worker {
    pub fn new(plan: &Plan, columns: &[String]) -> Self {
        if let Some(classifying) = plan.settings.classifying() {
            Self::Labelling(Box::new(Labeller::new(classifying)))
        } else if plan.hindsight {
            Self::Hindsight { times: Vec::new(), values: Vec::new() }
        } else {
            Self::Online(Box::new(Detector::new(&plan.settings, columns)))
        }
    }

    pub fn observe(&mut self, row: Row, workspace: &mut Workspace, voice: &mut Voice) {
        match self {
            Self::Online(detector) => {
                let reading =
                    detector.observe(&voice.plan.settings, voice.columns, row.stamp.time(), row.values, workspace);
                voice.reading(row, reading);
            }
            Self::Labelling(labeller) => labeller.observe(row, voice),
            Self::Hindsight { times, values } => {
                times.push(row.stamp.time());
                values.extend_from_slice(row.values);
            }
        }
    }

    pub fn finish(&mut self, voice: &mut Voice) {
        if let Self::Labelling(labeller) = self {
            return labeller.finish(voice);
        }
        let Self::Hindsight { times, values } = self else { return };
        let (times, values) = (std::mem::take(times), std::mem::take(values));
        let mut rows = times.iter().zip(values.chunks_exact(voice.columns.len()));
        regime::hindsight(&voice.plan.settings, voice.columns, &times, &values, |reading| {
            let (time, values) = rows.next().expect("one reading for each row");
            voice.reading(Row { stamp: time.map_or(Stamp::Unknown, Stamp::Stated), values }, reading);
        });
    }

    pub fn detector(&self) -> Option<&Detector> {
        if let Self::Online(detector) = self { Some(detector) } else { None }
    }
}
