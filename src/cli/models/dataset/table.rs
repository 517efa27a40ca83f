//! A dataset from a table.

use anyhow::{Result, bail, ensure};

use super::texts::{Interned, Vocabulary};
use super::{DataArgs, Dataset, LABEL, Part, SEQUENCE, Want};
use crate::cli::models::print::note;
use regimed_formats::{Layout, Sheet};

impl Dataset {
    pub(super) fn from_table(sheet: Sheet, args: &DataArgs, want: Want) -> Result<Self> {
        let trained_on = if let Want::Like(model) = want { model.label() } else { None };
        let mut layout = Layout { columns: args.wanted_columns(want)?, time: args.time.clone(), ..Layout::default() };
        let is_free = |name: &&str| sheet.has(name) && !layout.columns.iter().any(|column| column == name);
        let label = args.label.as_deref().or(trained_on.into_iter().chain([LABEL]).find(is_free));
        let usual_key = Some(SEQUENCE).filter(is_free).filter(|_| args.key.is_empty());
        let key: Vec<&str> = args.key.iter().map(String::as_str).chain(usual_key).collect();
        let mut texts: Vec<String> = key.iter().copied().chain(label).map(String::from).collect();
        let required = texts.len();

        let others = sheet.other_columns(&layout, &texts)?;
        let is_chosen = |name: &String| layout.columns.is_empty() || layout.columns.contains(name);
        let chosen: Vec<_> = others.into_iter().filter(|(name, _)| is_chosen(name)).collect();
        let has_symbols = want.symbols().unwrap_or(!chosen.is_empty() && chosen.iter().all(|(_, numeric)| !numeric));
        if has_symbols {
            if layout.columns.is_empty() {
                layout.columns = chosen.into_iter().map(|(name, _)| name).collect();
            }
            layout.symbols.clone_from(&layout.columns);
            texts.extend(layout.columns.first().cloned());
        }
        let mut table = sheet.table(&layout, &texts)?;
        ensure!(!table.columns().is_empty(), "there is no column to observe; name some with --columns");
        if !args.is_quiet {
            note(table.description());
        }

        let (mut values, mut vocabulary) = (Vec::new(), Vocabulary::default());
        let (mut sequences, mut labels) = (Interned::default(), Interned::default());
        while let Some(row) = table.next_row()? {
            if let Some(empty) = row.texts[..required].iter().position(String::is_empty) {
                bail!("line {} has nothing in the column `{}`", row.line, texts[empty]);
            }
            match &row.texts[..key.len()] {
                [] => {}
                [name] => sequences.push(name),
                names => sequences.push(&names.join(",")),
            }
            row.texts[key.len()..required].iter().for_each(|label| labels.push(label));
            row.texts[required..].iter().for_each(|text| vocabulary.add(row.values[0], text));
            values.extend_from_slice(row.values);
        }
        table.warning().inspect(|warning| note(format!("warning: {warning}")));

        let (columns, labels) = (table.columns().to_vec(), label.map(|column| labels.sorted(Some(column))));
        let mut data = Self { columns, has_symbols, values, labels, vocabulary: vocabulary.texts, ..Self::default() };
        if !key.is_empty() {
            data.split(sequences);
        } else if data.rows() > 0 {
            data.parts.push(Part { name: "0".into(), rows: 0..data.rows() });
        }
        Ok(data)
    }

    /// Brings together the rows of each sequence, which may have been interleaved.
    fn split(&mut self, Interned { names, rows: mut owners }: Interned) {
        if !owners.is_sorted() {
            let (mut order, width) = (Vec::from_iter(0..self.rows()), self.columns.len());
            order.sort_by_key(|&row| owners[row]);
            self.values = order.iter().flat_map(|&row| &self.values[row * width..][..width]).copied().collect();
            for numbers in self.labels.iter_mut().map(|labels| &mut labels.rows).chain([&mut owners]) {
                *numbers = order.iter().map(|&row| numbers[row]).collect();
            }
        }
        self.is_split = true;
        let mut end = 0;
        for (name, rows) in names.into_iter().zip(owners.chunk_by(usize::eq)) {
            self.parts.push(Part { name, rows: end..end + rows.len() });
            end += rows.len();
        }
    }
}
