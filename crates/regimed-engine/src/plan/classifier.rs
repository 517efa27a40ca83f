//! The settings of a stream whose model labels whole sequences.

use super::error::PlanError;
use super::options::Options;
use regimed_data::{Format, Layout};
use regimed_models::features::sound::band_columns;
use regimed_models::features::{MAX_SEQUENCE_ROWS, Segment};
use regimed_models::model::classifier::Classifier;

/// A classifier, with what ends its sequences.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassifierSettings {
    /// The model.
    pub classifier: Classifier,
    /// What ends a sequence.
    pub segment: Segment,
    /// The columns of the feed, as a [`Segmenter`](regimed_models::features::Segmenter) takes them.
    pub columns: Vec<String>,
}

impl ClassifierSettings {
    pub(super) fn new(classifier: Classifier, options: &Options) -> Result<Self, PlanError> {
        let conflict = |fault| Err(PlanError::Conflict(fault));
        if *options != (Options { segment: options.segment.clone(), ..Options::default() }) {
            return conflict("the model is a classifier, which takes no detector setting but `segment`".into());
        }
        let segment = options.segment.clone().unwrap_or_default();
        let is_sound = classifier.features().rate().is_some();
        let mut columns = if is_sound { band_columns() } else { classifier.columns().to_vec() };
        match &segment {
            Segment::Field(name) if is_sound => {
                return conflict(format!("`segment` is {name:?}, but audio has no fields: use activity or message"));
            }
            Segment::Field(name) if columns.contains(name) => {
                return conflict(format!("`segment` is {name:?}, which is one of the model's own columns"));
            }
            Segment::Field(name) => columns.push(name.clone()),
            Segment::Activity | Segment::Message => {}
        }
        Ok(Self { classifier, segment, columns })
    }

    /// `layout` with what this classifier needs of a decoder.
    pub(super) fn decoding(&self, mut layout: Layout) -> Layout {
        layout.format = layout.format.or(self.rate().map(|_| Format::Wav));
        layout.marks_ends = self.segment == Segment::Message;
        if let Segment::Field(name) = &self.segment {
            layout.symbols.push(name.clone());
        }
        layout
    }

    /// The label of the class with this number.
    pub fn label(&self, class: u32) -> Option<&str> {
        self.classifier.classes().get(class as usize).map(|class| class.label.as_str())
    }

    /// The most heap that one key takes: its longest open sequence, in a vector that grows by doubling.
    pub(crate) fn bytes_per_key(&self) -> usize {
        const FIXED: usize = 16 << 10;
        let rows =
            if self.segment == Segment::Activity { self.classifier.features().longest() } else { MAX_SEQUENCE_ROWS };
        FIXED + 2 * rows * self.columns.len() * size_of::<f64>()
    }

    /// The sample rate of the analysis, if the classifier is for sound.
    pub fn rate(&self) -> Option<u32> {
        self.classifier.features().rate()
    }
}
