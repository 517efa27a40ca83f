//! The names of a key's columns.

use serde::{Deserialize, Serialize};

/// Among so few names, looking at each is quickest.
const FEW: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Columns {
    names: Vec<String>,
    /// The places in order of name, if there are many and they have settled.
    #[serde(skip)]
    sorted: Box<[u32]>,
}

impl Columns {
    pub fn new(names: &[String]) -> Self {
        Self { names: names.to_vec(), sorted: Box::default() }
    }

    /// The place of `name`, which is likely to be the `expected` one.
    #[inline]
    pub fn find(&self, name: &str, expected: usize) -> Option<usize> {
        if self.names.get(expected).is_some_and(|own| own == name) {
            return Some(expected);
        } else if self.sorted.len() < self.names.len() {
            return self.names.iter().position(|own| own == name);
        }
        let found = self.sorted.binary_search_by(|&place| self.names[place as usize].as_str().cmp(name));
        found.ok().map(|at| self.sorted[at] as usize)
    }

    /// Adds a name, and returns its place.
    pub fn add(&mut self, name: &str) -> usize {
        self.names.reserve_exact(1);
        self.names.push(name.to_owned());
        self.names.len() - 1
    }

    pub fn truncate(&mut self, count: usize) {
        self.names.truncate(count);
    }

    /// Says that no name will be added or removed.
    #[inline]
    pub fn settle(&mut self) {
        if self.sorted.is_empty() && self.names.len() > FEW {
            self.sorted = (0..self.names.len() as u32).collect();
            self.sorted.sort_unstable_by_key(|&place| &self.names[place as usize]);
        }
    }
}

impl std::ops::Deref for Columns {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.names
    }
}
