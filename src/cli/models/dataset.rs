//! A table or a CoNLL file, read whole into sequences.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;

use crate::data::symbol;
use crate::format::{Conll, Input, Layout, Sheet};
use crate::model::Model;

const SEQUENCE: &str = "sequence";
const LABEL: &str = "label";

#[derive(Clone, clap::Args)]
pub struct DataArgs {
    /// A table, which a `sequence` column may split, or CoNLL text; - is standard input
    pub data: PathBuf,
    /// The columns to observe [default: the model's, or every numeric one]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Input")]
    pub columns: Vec<String>,
    /// The column that holds each row's true state
    #[arg(long, value_name = "COLUMN", help_heading = "Input")]
    pub label: Option<String>,
    /// The column of times, which is not observed [default: one with a time-like name or with dates in it]
    #[arg(long, value_name = "COLUMN", help_heading = "Input")]
    pub time: Option<String>,
    /// The syntax [default: by the name and the content]
    #[arg(long, value_enum, help_heading = "Input")]
    pub format: Option<Syntax>,
    /// Do not say which columns were chosen.
    #[arg(skip)]
    pub is_quiet: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Syntax {
    /// CSV and its relatives
    Table,
    /// A token on each line with its label last, and a blank line after each sequence
    Conll,
}

/// What a command wants the columns to hold.
#[derive(Clone, Copy)]
pub enum Want<'a> {
    Numbers,
    Symbols,
    /// Numbers if there are any, and otherwise symbols.
    Either,
    /// What this model reads.
    Like(&'a Model),
}

#[derive(Default)]
pub struct Dataset {
    pub columns: Vec<String>,
    pub has_symbols: bool,
    /// The rows end to end, one sequence after another.
    values: Vec<f64>,
    /// The name of each sequence, and its rows.
    pub parts: Vec<(String, Range<usize>)>,
    /// Whether a `sequence` column named them.
    pub is_split: bool,
    pub labels: Option<Labels>,
    /// The symbols of the first column, in the order of their first appearance.
    pub vocabulary: Vec<String>,
    pub conll: Option<Conll>,
}

/// The true state of each row.
pub struct Labels {
    /// The table's column that held them.
    pub column: Option<String>,
    /// In order, numbers by their value.
    pub names: Vec<String>,
    pub rows: Vec<usize>,
}

impl Dataset {
    pub fn read(args: &DataArgs, want: Want) -> Result<Self> {
        let read = || {
            let mut input = Input::open(&args.data)?;
            let data = match args.syntax(&mut input, want)? {
                Syntax::Table => Self::from_table(Sheet::new(input)?, args, want)?,
                Syntax::Conll => Self::from_conll(Conll::read(input)?, args, want)?,
            };
            ensure!(!data.parts.is_empty(), "the table has a header and no rows");
            Ok(data)
        };
        read().with_context(|| format!("cannot read {}", args.data.display()))
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.columns.len()
    }

    pub fn values(&self, rows: &Range<usize>) -> &[f64] {
        &self.values[rows.start * self.columns.len()..rows.end * self.columns.len()]
    }

    pub fn sequences(&self) -> Vec<&[f64]> {
        self.parts.iter().map(|(_, rows)| self.values(rows)).collect()
    }

    /// The width of a printed column of the sequences' names.
    pub fn name_width(&self) -> usize {
        self.parts.iter().map(|(name, _)| name.chars().count()).fold(SEQUENCE.len(), usize::max)
    }

    fn from_table(sheet: Sheet, args: &DataArgs, want: Want) -> Result<Self> {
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

    fn from_conll(conll: Conll, args: &DataArgs, want: Want) -> Result<Self> {
        ensure!(want.symbols() != Some(false), "CoNLL text holds symbols, and this model reads numbers");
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

        let (mut data, mut vocabulary, mut labels) = (Self::default(), Vocabulary::default(), Interned::default());
        let mut texts = Vec::new();
        for (row, token) in conll.tokens().enumerate() {
            if token.is_first {
                data.parts.push((data.parts.len().to_string(), row..row));
            }
            data.parts.last_mut().expect("the first token begins a sequence").1.end += 1;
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

    /// Drops all columns but the first.
    pub fn keep_first_column(&mut self) {
        self.values = self.values.iter().step_by(self.columns.len()).copied().collect();
        self.columns.truncate(1);
    }
}

impl Want<'_> {
    fn symbols(self) -> Option<bool> {
        match self {
            Self::Numbers => Some(false),
            Self::Symbols => Some(true),
            Self::Either => None,
            Self::Like(model) => Some(model.reads_symbols()),
        }
    }
}

impl DataArgs {
    fn wanted_columns(&self, want: Want) -> Result<Vec<String>> {
        let Want::Like(model) = want else { return Ok(self.columns.clone()) };
        let (given, needed) = (self.columns.len(), model.columns().len());
        ensure!(given == 0 || given == needed, "--columns names {given}, but the model reads {needed}");
        Ok(if given == 0 { model.columns().to_vec() } else { self.columns.clone() })
    }

    fn syntax(&self, input: &mut Input, want: Want) -> Result<Syntax> {
        let name = self.data.to_string_lossy().to_lowercase();
        let is_named_table = [".csv", ".tsv"].iter().any(|end| name.trim_end_matches(".gz").ends_with(end));
        if self.format.is_some() || is_named_table || self.label.is_some() || want.symbols() == Some(false) {
            return Ok(self.format.unwrap_or(Syntax::Table));
        }
        let columns = self.wanted_columns(want)?;
        let headings: Vec<&str> = columns.iter().map(String::as_str).chain([SEQUENCE]).collect();
        Ok(if Conll::is_likely(input, &headings, want.symbols().is_some())? { Syntax::Conll } else { Syntax::Table })
    }
}

/// Numbers by their value, and then other text.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
    number(a).total_cmp(&number(b)).then(a.cmp(b))
}

/// A column of text, by the number of each row's text.
#[derive(Default)]
struct Interned {
    names: IndexSet<String, hashbrown::DefaultHashBuilder>,
    rows: Vec<usize>,
}

impl Interned {
    fn push(&mut self, text: &str) {
        self.rows.push(self.names.get_index_of(text).unwrap_or_else(|| self.names.insert_full(text.to_owned()).0));
    }

    fn sorted(self, column: Option<&str>) -> Labels {
        let mut names = self.names.clone();
        names.sort_by(|a, b| natural_order(a, b));
        let places: Vec<usize> = self.names.iter().filter_map(|name| names.get_index_of(name)).collect();
        let rows = self.rows.iter().map(|&row| places[row]).collect();
        Labels { column: column.map(String::from), names: names.into_iter().collect(), rows }
    }
}

/// The first spelling of each symbol.
#[derive(Default)]
struct Vocabulary {
    seen: hashbrown::HashSet<u64>,
    texts: Vec<String>,
}

impl Vocabulary {
    fn add(&mut self, value: f64, text: &str) {
        if !value.is_nan() && self.seen.insert(value.to_bits()) {
            self.texts.push(text.to_owned());
        }
    }
}
