//! Columns of text, gathered as they are read.

use std::cmp::Ordering;

use indexmap::IndexSet;

/// Numbers by their value, and then other text.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
    number(a).total_cmp(&number(b)).then(a.cmp(b))
}

/// The true state of each row.
pub struct Labels {
    /// The table's column that held them.
    pub column: Option<String>,
    /// In order, numbers by their value.
    pub names: Vec<String>,
    pub rows: Vec<usize>,
}

impl Labels {
    /// The rarest labels with their rows, among which a misspelt one stands out.
    pub fn describe(&self) -> String {
        const MOST_LISTED: usize = 8;
        let mut counts: Vec<(usize, &String)> = self.names.iter().map(|name| (0, name)).collect();
        self.rows.iter().for_each(|&label| counts[label].0 += 1);
        counts.sort();
        let listed: Vec<_> = counts.iter().take(MOST_LISTED).map(|(rows, name)| format!("{name:?} {rows}")).collect();
        let which = if counts.len() > MOST_LISTED { "the rarest labels" } else { "each label" };
        format!("rows of {which}: {}", listed.join(", "))
    }
}

/// A column of text, by the number of each row's text.
#[derive(Default)]
pub struct Interned {
    pub names: IndexSet<String, hashbrown::DefaultHashBuilder>,
    pub rows: Vec<usize>,
}

impl Interned {
    pub fn push(&mut self, text: &str) {
        let repeated = self.rows.last().copied().filter(|&last| self.names[last] == text);
        let known = repeated.or_else(|| self.names.get_index_of(text));
        self.rows.push(known.unwrap_or_else(|| self.names.insert_full(text.to_owned()).0));
    }

    pub fn sorted(self, column: Option<&str>) -> Labels {
        let mut names = self.names.clone();
        names.sort_by(|a, b| natural_order(a, b));
        let places: Vec<usize> = self.names.iter().filter_map(|name| names.get_index_of(name)).collect();
        let rows = self.rows.into_iter().map(|row| places[row]).collect();
        Labels { column: column.map(String::from), names: names.into_iter().collect(), rows }
    }
}

/// The first spelling of each symbol.
#[derive(Default)]
pub struct Vocabulary {
    seen: hashbrown::HashSet<u64>,
    pub texts: Vec<String>,
}

impl Vocabulary {
    pub fn add(&mut self, value: f64, text: &str) {
        if !value.is_nan() && self.seen.insert(value.to_bits()) {
            self.texts.push(text.to_owned());
        }
    }
}
