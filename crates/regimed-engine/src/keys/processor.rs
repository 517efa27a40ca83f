//! What is done with a key's rows once they are whole and in order.

use serde::{Deserialize, Serialize};

use super::classification::Classification;
use super::emitter::{AlignedRow, Emitter};
use super::lookahead::Lookahead;
use crate::plan::Plan;
use crate::regime::{self, Detector, Workspace};
use regimed_data::Stamp;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Processor {
    /// Emits at every row.
    Online(Box<Detector>),
    /// Keeps the rows, and emits at the end.
    Hindsight { stamps: Vec<Stamp>, values: Vec<f64> },
    /// Emits at the end of each sequence.
    Classification(Box<Classification>),
    /// Emits for every row, a few rows late.
    Lookahead(Box<Lookahead>),
}

impl Processor {
    pub fn new(plan: &Plan, columns: &[String]) -> Self {
        if let Some(classifier) = plan.settings.classifier() {
            Self::Classification(Box::new(Classification::new(classifier)))
        } else if plan.hindsight {
            Self::Hindsight { stamps: Vec::new(), values: Vec::new() }
        } else if plan.settings.lookahead() > 0 {
            Self::Lookahead(Box::new(Lookahead::new(Detector::new(&plan.settings, columns))))
        } else {
            Self::Online(Box::new(Detector::new(&plan.settings, columns)))
        }
    }

    pub fn observe(&mut self, row: AlignedRow, workspace: &mut Workspace, emitter: &mut Emitter) {
        match self {
            Self::Online(detector) => {
                let reading =
                    detector.observe(&emitter.plan.settings, emitter.columns, row.stamp, row.values, workspace);
                emitter.reading(row, reading);
            }
            Self::Classification(classification) => classification.observe(row, emitter),
            Self::Lookahead(lookahead) => lookahead.observe(row, workspace, emitter),
            Self::Hindsight { stamps, values } => {
                stamps.push(row.stamp);
                values.extend_from_slice(row.values);
            }
        }
    }

    pub fn finish(&mut self, emitter: &mut Emitter) {
        let (stamps, values) = match self {
            Self::Online(_) => return,
            Self::Classification(classification) => return classification.finish(emitter),
            Self::Lookahead(lookahead) => return lookahead.finish(emitter),
            Self::Hindsight { stamps, values } => (std::mem::take(stamps), std::mem::take(values)),
        };
        let mut rows = stamps.iter().zip(values.chunks_exact(emitter.columns.len()));
        regime::hindsight(&emitter.plan.settings, emitter.columns, &stamps, &values, |reading| {
            let (&stamp, values) = rows.next().expect("one reading for each row");
            emitter.reading(AlignedRow { stamp, values }, reading);
        });
    }

    pub fn detector(&self) -> Option<&Detector> {
        match self {
            Self::Online(detector) => Some(detector),
            Self::Lookahead(lookahead) => Some(&lookahead.detector),
            Self::Hindsight { .. } | Self::Classification(_) => None,
        }
    }
}
