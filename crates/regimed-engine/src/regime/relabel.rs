//! What hindsight needs of a method.

use super::step::{Label, Step};

/// A method that takes rows one by one, and labels them again at the end.
pub(super) trait Pass {
    /// A column's meaning has changed.
    fn restart_column(&mut self, _index: usize) {}

    fn step(&mut self, row: &[f64]) -> Step;

    fn version(&self) -> u64;

    /// Calls `emit` for each row.
    fn relabel(self, emit: impl FnMut(Label));
}

/// Numbers things in the order in which they first appear.
#[derive(Default)]
pub(super) struct Numbering<T>(Vec<T>);

impl<T: PartialEq> Numbering<T> {
    /// The number of `thing`, if it has appeared.
    pub fn of(&self, thing: &T) -> Option<u32> {
        self.0.iter().position(|seen| seen == thing).map(|at| at as u32)
    }

    /// The number of `thing`, and whether this is its first appearance.
    pub fn number(&mut self, thing: T) -> (u32, bool) {
        let known = self.of(&thing);
        self.0.extend(known.is_none().then_some(thing));
        (known.unwrap_or(self.0.len() as u32 - 1), known.is_none())
    }
}
