//! The settings of a stream whose model labels whole sequences.

use serde::{Deserialize, Serialize};

use super::Options;
use crate::features::sound::band_columns;
use crate::features::{MAX_SEQUENCE_ROWS, Segment};
use crate::format::{Format, Layout};
use crate::model::Model;
use crate::model::classifier::Classifier;

/// A classifier, with what ends its sequences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classifying {
    /// The model.
    pub classifier: Classifier,
    /// What ends a sequence.
    pub segment: Segment,
    /// The columns of the feed, as a [`Segmenter`](crate::features::Segmenter) takes them.
    pub columns: Vec<String>,
}

impl Classifying {
    /// The settings for `model`, if it is a classifier.
    pub(super) fn of(model: Option<&Model>, options: &Options) -> Result<Option<Self>, String> {
        let Some(Model::Classifier(classifier)) = model else {
            return if options.segment.is_none() {
                Ok(None)
            } else {
                Err("`segment` needs a classifier as `model`".into())
            };
        };
        let allowed = Options { model: options.model.clone(), segment: options.segment.clone(), ..Options::default() };
        if *options != allowed {
            return Err("the model is a classifier, which takes no detector setting but `segment`".into());
        }
        let segment = options.segment.clone().unwrap_or_default();
        let is_sound = classifier.features().rate().is_some();
        let mut columns = if is_sound { band_columns() } else { classifier.columns().to_vec() };
        match &segment {
            Segment::Field(name) if is_sound => {
                return Err(format!("`segment` is {name:?}, but audio has no fields: use activity or message"));
            }
            Segment::Field(name) if columns.contains(name) => {
                return Err(format!("`segment` is {name:?}, which is one of the model's own columns"));
            }
            Segment::Field(name) => columns.push(name.clone()),
            Segment::Activity | Segment::Message => {}
        }
        Ok(Some(Self { classifier: classifier.clone(), segment, columns }))
    }

    /// `layout` with what this classifier needs of a decoder.
    pub fn decoding(&self, mut layout: Layout) -> Layout {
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
    pub fn bytes_per_key(&self) -> usize {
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
