//! Copy-on-write for snapshots, so that rows can go on while one is written.

use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;
use regimed_data::Key;

use super::sections::KeySection;
use super::series::Series;

/// Rows wait while a piece is made, which at this size takes under 0.1 ms.
const PIECE_BYTES: usize = 64 << 10;

pub(super) type SeriesByKey = IndexMap<Key, Box<Series>, DefaultHashBuilder>;

/// The keys that a snapshot has yet to give out. One that is about to change is copied first.
#[derive(Debug, Default)]
pub(super) struct Unwritten {
    /// In the table as it was when the snapshot began.
    places: Range<usize>,
    copies: HashMap<usize, Vec<u8>>,
    pub copied_bytes: usize,
}

impl Unwritten {
    pub fn new(keys: usize) -> Self {
        Self { places: 0..keys, ..Self::default() }
    }

    /// Comes before any change to the key at `place`, and before another takes that place.
    #[inline]
    pub fn preserve(&mut self, place: usize, table: &SeriesByKey) {
        if self.places.contains(&place) && !self.copies.contains_key(&place) {
            let mut copy = Vec::new();
            append_key(table, place, &mut copy);
            self.copied_bytes += copy.capacity();
            self.copies.insert(place, copy);
        }
    }

    pub fn next_piece(&mut self, table: &SeriesByKey, piece: &mut Vec<u8>) -> bool {
        piece.clear();
        while piece.len() < PIECE_BYTES
            && let Some(place) = self.places.next()
        {
            match self.copies.remove(&place) {
                Some(copy) => {
                    self.copied_bytes -= copy.capacity();
                    piece.extend(copy);
                }
                None => append_key(table, place, piece),
            }
        }
        !piece.is_empty()
    }
}

fn append_key(table: &SeriesByKey, place: usize, out: &mut Vec<u8>) {
    let (key, series) = table.get_index(place).expect("a key is copied before its place goes");
    KeySection::append(key, series, out);
}
