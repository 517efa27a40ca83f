//! An HMM as a model file has it.

use serde::{Deserialize, Serialize};

use super::Hmm;
use crate::model::invalid::require;
use crate::model::serde_as::serde_as;
use crate::model::{AnyEmission, Invalid};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct HmmFile {
    columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    names: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    order: Option<u32>,
    start: Vec<f64>,
    transitions: Vec<Vec<f64>>,
    emission: AnyEmission,
}

serde_as!(Hmm, HmmFile);

impl TryFrom<HmmFile> for Hmm {
    type Error = Invalid;

    fn try_from(
        HmmFile { columns, names, label, order, start, transitions, emission }: HmmFile,
    ) -> Result<Self, Invalid> {
        let states = emission.states();
        require!(transitions.iter().all(|row| row.len() == states), "each row of `transitions` needs {states} numbers");
        let hmm = Self::new(columns, order.unwrap_or(1), start, transitions.concat(), emission)?.trained_on(label);
        if let Some(names) = names { hmm.named(names) } else { Ok(hmm) }
    }
}

impl From<Hmm> for HmmFile {
    fn from(Hmm { columns, names, label, order, start, transitions, emission, .. }: Hmm) -> Self {
        let transitions = transitions.chunks(start.len()).map(<[f64]>::to_vec).collect();
        let (names, order) = ((!names.is_empty()).then_some(names), (order > 1).then_some(order));
        Self { columns, names, label, order, start, transitions, emission }
    }
}
