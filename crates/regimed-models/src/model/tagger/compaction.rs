//! Making a trained tagger small.

use hashbrown::HashMap;

use super::{Features, Tagger};
use crate::chain::simd::{flat, flat_mut};
use crate::model::linear::WeightLayout;

impl Tagger {
    /// Rounds the weights of templates as a file will, and drops the features with none above `negligible`.
    pub(super) fn compact(&mut self, negligible: f64) {
        let Features::Templates { unigrams, bigrams, .. } = &mut self.features else { return };
        let (old, weights) = (&self.layout, flat(&self.weights));
        let sparse = &weights[old.sparse()];
        let counts = |weights: &[f64]| weights.iter().any(|weight| weight.abs() > negligible);
        let features = retain(unigrams, |feature| {
            counts(if feature < old.dense {
                &weights[old.dense_row(feature)]
            } else {
                &sparse[old.sparse_row(feature)]
            })
        });
        let edges = retain(bigrams, |feature| counts(&weights[old.matrix(feature)]));
        let (dense, rare) = features.split_at(features.partition_point(|&feature| feature < old.dense));

        let mut layout =
            WeightLayout { labels: old.labels, dense: dense.len(), edges: edges.len(), ..WeightLayout::default() };
        for &feature in rare {
            layout.sparse_labels.extend(&old.sparse_labels[old.sparse_row(feature)]);
            layout.sparse_ends.push(layout.sparse_labels.len() as u32);
        }
        let dense =
            dense.iter().flat_map(|&feature| &weights[old.dense_row(feature).start..old.dense_row(feature + 1).start]);
        let edges = edges.iter().flat_map(|&feature| &weights[old.matrix(feature)]);
        let rare = rare.iter().flat_map(|&feature| &sparse[old.sparse_row(feature)]);
        let mut rounded = layout.zeros();
        let kept = dense.chain(&weights[old.start()]).chain(edges).chain(rare);
        flat_mut(&mut rounded).iter_mut().zip(kept).for_each(|(rounded, &weight)| *rounded = f64::from(weight as f32));
        (self.layout, self.weights) = (layout, rounded);
    }
}

/// Keeps feature 0 and the `wanted` ones, numbers them afresh in order, and returns their old numbers.
fn retain(dictionary: &mut HashMap<u64, u32>, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
    let kept: Vec<usize> = (0..=dictionary.len()).filter(|&feature| feature == 0 || wanted(feature)).collect();
    dictionary.retain(|_, feature| kept.binary_search(&(*feature as usize)).map(|new| *feature = new as u32).is_ok());
    kept
}
