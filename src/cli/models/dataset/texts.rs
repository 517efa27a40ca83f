//! Columns of text, gathered as they are read.

use std::cmp::Ordering;

use indexmap::IndexSet;

use super::Labels;

/// Numbers by their value, and then other text.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
    number(a).total_cmp(&number(b)).then(a.cmp(b))
}

/// A column of text, by the number of each row's text.
#[derive(Default)]
pub struct Interned {
    pub names: IndexSet<String, hashbrown::DefaultHashBuilder>,
    pub rows: Vec<usize>,
}

impl Interned {
    pub fn push(&mut self, text: &str) {
        self.rows.push(self.names.get_index_of(text).unwrap_or_else(|| self.names.insert_full(text.to_owned()).0));
    }

    pub fn sorted(self, column: Option<&str>) -> Labels {
        let mut names = self.names.clone();
        names.sort_by(|a, b| natural_order(a, b));
        let places: Vec<usize> = self.names.iter().filter_map(|name| names.get_index_of(name)).collect();
        let rows = self.rows.iter().map(|&row| places[row]).collect();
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
