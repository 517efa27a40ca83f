//! The worker of a key whose model is a classifier.

use serde::{Deserialize, Serialize};

use super::voice::Voice;
use super::worker::Row;
use crate::data::{Body, Stamp, Time};
use crate::features::{Segmenter, Sequence};
use crate::model::Workspace;
use crate::regime::Classifying;

/// Gathers rows, and speaks when a sequence is over.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Labeller {
    segmenter: Segmenter,
    /// The time of the last row.
    time: Option<Time>,
}

impl Labeller {
    pub fn new(Classifying { classifier, segment, .. }: &Classifying) -> Self {
        Self { segmenter: Segmenter::new(classifier.features(), segment), time: None }
    }

    pub fn observe(&mut self, row: Row, voice: &mut Voice) {
        let Classifying { classifier, segment, .. } = settings(voice);
        let (index, before) = (voice.summary.observations, std::mem::replace(&mut self.time, row.stamp.time()));
        if index == 0 {
            voice.summary.state = classifier.classes().len() as u32;
        }
        (voice.summary.observations, voice.summary.time) = (index + 1, self.time);
        self.segmenter.push(row.values, classifier.features(), segment, |sequence| {
            announce(&sequence, if sequence.closed == index { self.time } else { before }, voice);
        });
    }

    pub fn finish(&mut self, voice: &mut Voice) {
        let Classifying { classifier, segment, .. } = settings(voice);
        if let Some(sequence) = self.segmenter.finish(classifier.features(), segment) {
            announce(&sequence, self.time, voice);
        }
    }
}

fn settings<'a>(voice: &Voice<'a, '_>) -> &'a Classifying {
    voice.plan.settings.classifying().expect("another kind of model starts its keys afresh")
}

/// Emits the record. In the key's summary, the class takes the place of the regime.
fn announce(sequence: &Sequence, time: Option<Time>, voice: &mut Voice) {
    let classifier = &settings(voice).classifier;
    let verdict = &classifier.classify(&sequence.rows, &mut Workspace::default());
    let classes = classifier.classes();
    let class = classes.iter().position(|class| Some(class.label.as_str()) == verdict.label).unwrap_or(classes.len());
    let summary = &mut voice.summary;
    (summary.state, summary.probability) = (class as u32, verdict.probability);
    (summary.changes, summary.last_change) = (summary.changes + 1, time);
    let row = Row { stamp: time.map_or(Stamp::Unknown, Stamp::Stated), values: &[] };
    voice.say(row, sequence.closed, Body::Class { verdict, since_index: sequence.first, until_index: sequence.last });
}
