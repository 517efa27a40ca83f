//! The processor of a key whose model is a classifier.

use serde::{Deserialize, Serialize};

use super::emitter::{AlignedRow, Emitter};
use crate::plan::ClassifierSettings;
use regimed_data::{Body, Stamp, Time};
use regimed_models::features::{Segmenter, Sequence};
use regimed_models::model::Workspace;

/// Gathers rows, and emits a record when a sequence is over.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Classification {
    segmenter: Segmenter,
    /// The time of the last row.
    time: Option<Time>,
}

impl Classification {
    pub fn new(ClassifierSettings { classifier, segment, .. }: &ClassifierSettings) -> Self {
        Self { segmenter: Segmenter::new(classifier.features(), segment), time: None }
    }

    pub fn observe(&mut self, row: AlignedRow, emitter: &mut Emitter) {
        let ClassifierSettings { classifier, segment, .. } = settings(emitter);
        let (index, before) = (emitter.summary.observations, std::mem::replace(&mut self.time, row.stamp.time()));
        if index == 0 {
            emitter.summary.state = classifier.classes().len() as u32;
        }
        (emitter.summary.observations, emitter.summary.time) = (index + 1, self.time);
        self.segmenter.push(row.values, classifier.features(), segment, |sequence| {
            announce(&sequence, if sequence.closed == index { self.time } else { before }, emitter);
        });
    }

    pub fn finish(&mut self, emitter: &mut Emitter) {
        let ClassifierSettings { classifier, segment, .. } = settings(emitter);
        if let Some(sequence) = self.segmenter.finish(classifier.features(), segment) {
            announce(&sequence, self.time, emitter);
        }
    }
}

fn settings<'a>(emitter: &Emitter<'a, '_>) -> &'a ClassifierSettings {
    emitter.plan.settings.classifier().expect("another kind of model starts its keys afresh")
}

/// Emits the record. In the key's summary, the class takes the place of the regime.
fn announce(sequence: &Sequence, time: Option<Time>, emitter: &mut Emitter) {
    let classifier = &settings(emitter).classifier;
    let verdict = &classifier.classify(&sequence.rows, &mut Workspace::default());
    let classes = classifier.classes();
    let class = classes.iter().position(|class| Some(class.label.as_str()) == verdict.label).unwrap_or(classes.len());
    let summary = &mut emitter.summary;
    (summary.state, summary.probability) = (class as u32, verdict.probability);
    (summary.changes, summary.last_change) = (summary.changes + 1, time);
    let row = AlignedRow { stamp: time.map_or(Stamp::Unknown, Stamp::Stated), values: &[] };
    emitter.emit(
        row,
        sequence.closed,
        Body::Class { verdict, since_index: sequence.first, until_index: sequence.last },
    );
}
