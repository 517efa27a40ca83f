//! A tagger as a model file has it. Long arrays are little-endian bytes in Base64.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::training::{MOST_LABELS, MOST_WEIGHTS};
use super::{Features, Layout, Method, Tagger};
use crate::chain::Transitions;
use crate::chain::simd::{flat, flat_mut};
use crate::model::Invalid;
use crate::model::file::require;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    method: Method,
    columns: Vec<String>,
    names: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    features: Features,
    layout: Layout,
    weights: Weights,
}

/// Numeric features have few weights, which may nearly cancel. Templates have many, which need few digits.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Weights {
    F64(Vec<f64>),
    F32(#[serde(with = "packed")] Vec<f32>),
}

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

        let mut layout = Layout { labels: old.labels, dense: dense.len(), edges: edges.len(), ..Layout::default() };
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

impl TryFrom<Written> for Tagger {
    type Error = Invalid;

    fn try_from(
        Written { method, columns, names, label, features, layout, weights }: Written,
    ) -> Result<Self, Invalid> {
        require!(!columns.is_empty(), "`columns` is empty");
        require!(
            (1..=MOST_LABELS).contains(&names.len()) && names.len() == layout.labels,
            "`names` does not match the layout"
        );
        let is_sound = [layout.dense, layout.edges].iter().all(|count| (1..=MOST_WEIGHTS).contains(count))
            && layout.sparse_ends.is_sorted()
            && layout.sparse_ends.last().map_or(0, |&end| end as usize) == layout.sparse_labels.len()
            && layout.sparse_labels.iter().all(|&label| usize::from(label) < layout.labels);
        require!(is_sound, "`layout` is damaged");
        features.check(columns.len(), &layout)?;
        let (found, needed) = match &weights {
            Weights::F64(values) => (values.len(), layout.sparse().end),
            Weights::F32(values) => (values.len(), layout.sparse().end),
        };
        require!(found == needed, "`weights` has {found} numbers but needs {needed}");
        let mut lanes = layout.zeros();
        match weights {
            Weights::F64(values) => flat_mut(&mut lanes)[..found].copy_from_slice(&values),
            Weights::F32(values) => {
                flat_mut(&mut lanes).iter_mut().zip(values).for_each(|(wide, value)| *wide = value.into())
            }
        }
        require!(flat(&lanes).iter().all(|weight| weight.abs() < 1e100), "`weights` must lie within ±1e100");
        let mut tagger = Self {
            method,
            columns,
            labels: names,
            label,
            features,
            layout,
            weights: lanes,
            shared: Transitions::default(),
        };
        tagger.refresh_shared();
        Ok(tagger)
    }
}

impl From<Tagger> for Written {
    fn from(Tagger { method, columns, labels, label, features, layout, weights, .. }: Tagger) -> Self {
        let values = &flat(&weights)[..layout.sparse().end];
        let weights = match features {
            Features::Numeric { .. } => Weights::F64(values.to_vec()),
            Features::Templates { .. } => Weights::F32(values.iter().map(|&weight| weight as f32).collect()),
        };
        Self { method, columns, names: labels, label, features, layout, weights }
    }
}

/// An array of plain numbers as one string.
pub mod packed {
    use std::borrow::Cow;

    use base64::prelude::*;
    use bytemuck::Pod;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    const _: () = assert!(cfg!(target_endian = "little"), "model files are little-endian");

    pub fn serialize<T: Pod, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytemuck::cast_slice::<T, u8>(values)))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        let Text(text) = Text::deserialize(deserializer)?;
        let mut values = vec![T::zeroed(); text.len().div_ceil(size_of::<T>()) * 3 / 4 + 3];
        let bytes =
            BASE64_STANDARD.decode_slice(&*text, bytemuck::cast_slice_mut(&mut values)).map_err(D::Error::custom)?;
        values.truncate(bytes / size_of::<T>());
        Ok(values)
    }
}

/// A dictionary as the packed array of its keys, in the order of their numbers.
pub mod keys {
    use hashbrown::HashMap;
    use serde::de::Error;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(dictionary: &HashMap<u64, u32>, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = vec![0; dictionary.len()];
        dictionary.iter().for_each(|(&key, &number)| keys[number as usize - 1] = key);
        super::packed::serialize(&keys, serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HashMap<u64, u32>, D::Error> {
        let keys: Vec<u64> = super::packed::deserialize(deserializer)?;
        let dictionary: HashMap<_, _> = keys.iter().copied().zip(1..).collect();
        if dictionary.len() == keys.len() { Ok(dictionary) } else { Err(D::Error::custom("a feature is listed twice")) }
    }
}
