//! A tagger as a model file has it.

use serde::{Deserialize, Serialize};

use super::training::{MOST_LABELS, MOST_WEIGHTS};
use super::{Features, Method, Tagger};
use crate::chain::Transitions;
use crate::chain::simd::{flat, flat_mut};
use crate::model::invalid::require;
use crate::model::linear::WeightLayout;
use crate::model::serde_as::serde_as;
use crate::model::{Invalid, packed};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TaggerFile {
    method: Method,
    columns: Vec<String>,
    names: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    features: Features,
    layout: WeightLayout,
    weights: Weights,
}

/// Numeric features have few weights, which may nearly cancel. Templates have many, which need few digits.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Weights {
    F64(Vec<f64>),
    F32(#[serde(with = "packed")] Vec<f32>),
}

serde_as!(Tagger, TaggerFile);

impl TryFrom<TaggerFile> for Tagger {
    type Error = Invalid;

    fn try_from(
        TaggerFile { method, columns, names, label, features, layout, weights }: TaggerFile,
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
        let shared = Transitions::default();
        let mut tagger = Self { method, columns, labels: names, label, features, layout, weights: lanes, shared };
        tagger.refresh_shared();
        Ok(tagger)
    }
}

impl From<Tagger> for TaggerFile {
    fn from(Tagger { method, columns, labels, label, features, layout, weights, .. }: Tagger) -> Self {
        let values = &flat(&weights)[..layout.sparse().end];
        let weights = match features {
            Features::Numeric { .. } => Weights::F64(values.to_vec()),
            Features::Templates { .. } => Weights::F32(values.iter().map(|&weight| weight as f32).collect()),
        };
        Self { method, columns, names: labels, label, features, layout, weights }
    }
}
