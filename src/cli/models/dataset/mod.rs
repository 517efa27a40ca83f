//! A table or a CoNLL file, read whole into sequences.

mod conll;
mod table;
mod texts;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

pub use self::texts::{Labels, natural_order};
use regimed_data::counted;
use regimed_formats::{Conll, FileReader, Input, Sheet};
use regimed_models::model::Model;

const SEQUENCE: &str = "sequence";
const LABEL: &str = "label";

#[derive(Clone, clap::Args)]
pub struct DataArgs {
    /// A table such as CSV, or CoNLL text, gzipped or not; - is standard input
    pub data: PathBuf,
    /// The columns that tell one sequence from another [default: sequence]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Input")]
    pub key: Vec<String>,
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
    #[value(alias = "csv")]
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
    pub parts: Vec<Part>,
    /// Whether the table named them.
    pub is_split: bool,
    pub labels: Option<Labels>,
    /// The symbols of the first column, in the order of their first appearance.
    pub vocabulary: Vec<String>,
    pub conll: Option<Conll>,
}

/// One sequence.
pub struct Part {
    pub name: String,
    pub rows: Range<usize>,
}

impl Dataset {
    pub fn read(args: &DataArgs, want: Want) -> Result<Self> {
        let read = || {
            let mut input = Input::open(&args.data)?;
            if args.format.is_none()
                && let Some(syntax) = FileReader::message_syntax(&mut input)?
            {
                bail!("this is {syntax}, which only `detect` and `run` read; give a table such as CSV, or CoNLL text");
            }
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

    /// `12 rows in 2 sequences`.
    pub fn size(&self) -> String {
        format!("{} in {}", counted(self.rows() as u64, "row"), counted(self.parts.len() as u64, "sequence"))
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.values.iter().skip(column).step_by(self.columns.len()).copied()
    }

    pub fn values(&self, Part { rows, .. }: &Part) -> &[f64] {
        &self.values[rows.start * self.columns.len()..rows.end * self.columns.len()]
    }

    pub fn sequences(&self) -> Vec<&[f64]> {
        self.parts.iter().map(|part| self.values(part)).collect()
    }

    /// The width of a printed column of the sequences' names.
    pub fn name_width(&self) -> usize {
        self.parts.iter().map(|part| part.name.chars().count()).fold(SEQUENCE.len(), usize::max)
    }

    /// Drops all columns but the first.
    pub fn keep_first_column(&mut self) {
        self.values = self.column(0).collect();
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
        let has_headings = self.label.is_some() || !self.key.is_empty();
        if self.format.is_some() || is_named_table || has_headings || want.symbols() == Some(false) {
            return Ok(self.format.unwrap_or(Syntax::Table));
        }
        let columns = self.wanted_columns(want)?;
        let headings: Vec<&str> = columns.iter().map(String::as_str).chain([SEQUENCE]).collect();
        Ok(if Conll::is_likely(input, &headings, want.symbols().is_some())? { Syntax::Conll } else { Syntax::Table })
    }
}
