//! Columns of text, for the models that read symbols.

use super::Sheet;
use crate::{Layout, ReadError};

impl Sheet {
    /// The columns that are neither the time nor among `texts`, each with whether it holds numbers.
    pub fn other_columns(&self, layout: &Layout, texts: &[String]) -> Result<Vec<(String, bool)>, ReadError> {
        let mut taken = texts.iter().map(|name| self.require(name)).collect::<Result<Vec<_>, _>>()?;
        if let Some((at, clock_at)) = self.find_time(layout, &taken)? {
            taken.extend([Some(at), clock_at].into_iter().flatten());
        }
        let is_unnamed = |at: usize| self.dialect.has_header && self.dialect.names[at].is_empty();
        let is_other = |at: &usize| !taken.contains(at) && !is_unnamed(*at);
        Ok((0..self.names.len()).filter(is_other).map(|at| (self.names[at].clone(), self.is_numeric(at))).collect())
    }
}
