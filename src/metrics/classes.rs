//! Counts the sequences that classifiers have labelled.

use prometheus::IntCounterVec;

use crate::runtime::ClassCounters;
use regimed_engine::Settings;

/// The families that each classifier has its counters in.
pub struct ClassFamilies {
    classified: IntCounterVec,
    unclassified: IntCounterVec,
}

impl ClassFamilies {
    /// `family` registers a family from its name, help and labels.
    pub fn register(family: impl Fn(&str, &str, &[&str]) -> IntCounterVec) -> Self {
        Self {
            classified: family("regimed_classified_total", "Sequences that got this label.", &["stream", "label"]),
            unclassified: family("regimed_unclassified_total", "Sequences that fitted no class.", &["stream"]),
        }
    }

    pub fn of_stream(&self, stream: &str, settings: &Settings) -> ClassCounters {
        let Some(classifying) = settings.classifier() else { return ClassCounters(Vec::new()) };
        let labels = classifying.classifier.classes().iter().map(|class| &class.label);
        let known = labels.map(|label| (Some(label.clone()), self.classified.with_label_values(&[stream, label])));
        ClassCounters(known.chain([(None, self.unclassified.with_label_values(&[stream]))]).collect())
    }
}
