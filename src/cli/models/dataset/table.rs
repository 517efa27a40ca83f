//! A dataset from a table.

use anyhow::{Result, ensure};

use super::texts::{Interned, Vocabulary};
use super::{DataArgs, Dataset, LABEL, SEQUENCE, Want};
use crate::format::{Layout, Sheet};

impl Dataset {
    pub(super) fn from_table(sheet: Sheet, args: &DataArgs, want: Want) -> Result<Self> {
        let trained_on = if let Want::Like(model) = want { model.label() } else { None };
        let mut layout = Layout { columns: args.wanted_columns(want)?, time: args.time.clone(), ..Layout::default() };
        let is_free = |name: &&str| sheet.has(name) && !layout.columns.iter().any(|column| column == name);
        let label = args.label.as_deref().or(trained_on.into_iter().chain([LABEL]).find(is_free));
        let sequence = Some(SEQUENCE).filter(is_free);
        let mut texts: Vec<String> = sequence.into_iter().chain(label).map(String::from).collect();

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
            eprintln!("{}", table.description());
        }

        let (mut values, mut vocabulary) = (Vec::new(), Vocabulary::default());
        let (mut sequences, mut labels) = (Interned::default(), Interned::default());
        while let Some(row) = table.next_row()? {
            let mut texts = row.texts.iter();
            for (column, interned) in [(sequence, &mut sequences), (label, &mut labels)] {
                let Some(column) = column else { continue };
                let text = texts.next().expect("it was asked for");
                ensure!(!text.is_empty(), "line {} has nothing in the column `{column}`", row.line);
                interned.push(text);
            }
            texts.for_each(|text| vocabulary.add(row.values[0], text));
            values.extend_from_slice(row.values);
        }
        table.warning().inspect(|warning| eprintln!("warning: {warning}"));

        let (columns, labels) = (table.columns().to_vec(), label.map(|column| labels.sorted(Some(column))));
        let mut data = Self { columns, has_symbols, values, labels, vocabulary: vocabulary.texts, ..Self::default() };
        if sequence.is_some() {
            data.split(sequences);
        } else if data.rows() > 0 {
            data.parts.push(("0".into(), 0..data.rows()));
        }
        Ok(data)
    }

    /// Brings together the rows of each sequence, which may have been interleaved.
    fn split(&mut self, sequences: Interned) {
        let mut order: Vec<usize> = (0..self.rows()).collect();
        order.sort_by_key(|&row| sequences.rows[row]);
        self.values = order.iter().flat_map(|&row| self.values(&(row..row + 1))).copied().collect();
        if let Some(labels) = &mut self.labels {
            labels.rows = order.iter().map(|&row| labels.rows[row]).collect();
        }
        self.is_split = true;
        let mut end = 0;
        for (name, rows) in
            sequences.names.into_iter().zip(order.chunk_by(|&a, &b| sequences.rows[a] == sequences.rows[b]))
        {
            self.parts.push((name, end..end + rows.len()));
            end += rows.len();
        }
    }
}
