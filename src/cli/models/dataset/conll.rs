//! A dataset from CoNLL text.

use anyhow::{Result, bail, ensure};

use super::texts::{Interned, Vocabulary};
use super::{DataArgs, Dataset, Part, Want};
use crate::cli::models::print::note;
use regimed_data::symbol;
use regimed_formats::Conll;

impl Dataset {
    pub(super) fn from_conll(conll: Conll, args: &DataArgs, want: Want) -> Result<Self> {
        ensure!(want.symbols() != Some(false), "CoNLL text holds symbols, and this model reads numbers");
        ensure!(args.key.is_empty(), "--key is for tables; in CoNLL text, a blank line ends a sequence");
        let names: Vec<String> = (0..conll.width()).map(Conll::field_name).collect();
        let mut columns = args.wanted_columns(want)?;
        if columns.is_empty() {
            columns = names[..(names.len() - 1).max(1)].to_vec();
        }
        let mut fields = Vec::new();
        for (position, column) in columns.iter().enumerate() {
            let by_position = (args.columns.is_empty() && position < names.len()).then_some(position);
            let Some(field) = names.iter().position(|name| name == column).or(by_position) else {
                bail!("there is no field `{column}`; the fields are {}", names.join(", "));
            };
            fields.push(field);
        }
        let is_labelled = !fields.contains(&(names.len() - 1));
        note(if is_labelled {
            "reading CoNLL text; the last field is the label"
        } else {
            "reading CoNLL text without labels"
        });

        let (mut data, mut vocabulary, mut labels) = (Self::default(), Vocabulary::default(), Interned::default());
        let mut texts = Vec::new();
        for (row, token) in conll.tokens().enumerate() {
            if token.is_first {
                data.parts.push(Part { name: data.parts.len().to_string(), rows: row..row });
            }
            data.parts.last_mut().expect("the first token begins a sequence").rows.end += 1;
            texts.clear();
            texts.extend(token.fields());
            data.values.extend(fields.iter().map(|&field| symbol(texts[field])));
            vocabulary.add(data.values[row * fields.len()], texts[fields[0]]);
            if is_labelled {
                labels.push(texts[names.len() - 1]);
            }
        }
        let labels = is_labelled.then(|| labels.sorted(None));
        Ok(Self { columns, has_symbols: true, labels, vocabulary: vocabulary.texts, conll: Some(conll), ..data })
    }
}
