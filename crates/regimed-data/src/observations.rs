use std::ops::Range;

use super::{Observation, SampleType, Sound, Stamp, Strings};

/// A list of observations that owns their memory, and keeps it when it is cleared.
#[derive(Debug, Default)]
pub struct Observations {
    rows: Vec<RowSpans>,
    keys: String,
    columns: Strings,
    values: Vec<f64>,
}

/// An observation's place in the lists. It shares the key and the columns of the row before where they are the same.
#[derive(Debug)]
struct RowSpans {
    key: Range<usize>,
    columns: Range<usize>,
    values_from: usize,
    stamp: Stamp,
    fragment: bool,
    ends_message: bool,
    /// The parts of a [`Sound`].
    sound: Option<Box<(u32, SampleType, Vec<u8>)>>,
}

impl Observations {
    /// An empty list with room for so many rows of one value.
    pub fn with_capacity(rows: usize) -> Self {
        Self { rows: Vec::with_capacity(rows), values: Vec::with_capacity(rows), ..Self::default() }
    }

    /// Appends a copy of `row`.
    #[inline]
    pub fn push(&mut self, row: &Observation) {
        let last = self.rows.last();
        let key = match last {
            Some(last) if self.keys[last.key.clone()] == *row.key => last.key.clone(),
            _ => {
                self.keys.push_str(row.key);
                self.keys.len() - row.key.len()..self.keys.len()
            }
        };
        let columns = match last {
            Some(last) if self.columns[last.columns.clone()] == *row.columns => last.columns.clone(),
            _ => {
                row.columns.iter().for_each(|name| _ = self.columns.push(name));
                self.columns.len() - row.columns.len()..self.columns.len()
            }
        };
        let &Observation { stamp, fragment, ends_message, sound, values, .. } = row;
        let sound = sound.map(|sound| Box::new((sound.rate, sound.encoding, sound.bytes.to_vec())));
        self.rows.push(RowSpans { key, columns, values_from: self.values.len(), stamp, fragment, ends_message, sound });
        self.values.extend_from_slice(values);
    }

    /// The observation at `place`.
    #[inline]
    pub fn get(&self, place: usize) -> Observation<'_> {
        let row = &self.rows[place];
        Observation {
            key: &self.keys[row.key.clone()],
            stamp: row.stamp,
            fragment: row.fragment,
            ends_message: row.ends_message,
            sound: row.sound.as_deref().map(|&(rate, encoding, ref bytes)| Sound { rate, encoding, bytes }),
            columns: &self.columns[row.columns.clone()],
            values: &self.values[row.values_from..][..row.columns.len()],
        }
    }

    /// Every observation, in order.
    pub fn iter(&self) -> impl Iterator<Item = Observation<'_>> {
        (0..self.len()).map(|place| self.get(place))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Empties the list.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.keys.clear();
        self.columns.clear();
        self.values.clear();
    }
}
