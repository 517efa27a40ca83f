//! The table of keys, and which is evicted when it is full.
//!
//! A key is evicted only to make room. Below the limit, then, nothing that other keys send can touch it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::clock::Clock;
use super::series::Series;
use super::summary::Totals;
use super::unwritten::{SeriesByKey, Unwritten};
use crate::plan::{Limits, Plan};
use regimed_data::{DropReason, Key, Observation, Time, prefetch};

/// How many rows are best passed to [`Engine::expect`](crate::Engine::expect) at a time.
pub const ROWS_AHEAD: usize = 32;
/// So few keys stay in the processor's cache by themselves.
const CACHED_KEYS: usize = 64;

#[derive(Debug, Default)]
pub(super) struct KeyTable {
    table: SeriesByKey,
    pub clock: Clock,
    pub unwritten: Unwritten,
    /// Every key, once the table has been full, under a time no later than its last row's.
    by_age: BinaryHeap<Reverse<(Option<Time>, Key)>>,
}

impl KeyTable {
    pub fn find_or_admit(
        &mut self,
        row: &Observation,
        plan: &Plan,
        totals: &mut Totals,
    ) -> Result<(&Key, &mut Series), DropReason> {
        self.clock.note(row);
        let place = match self.table.get_index_of(row.key) {
            Some(place) => place,
            None => self.admit(row, plan, totals)?,
        };
        let (key, series) = self.change(place);
        series.seen = series.seen.max(row.stamp.time());
        Ok((key, series))
    }

    #[cold]
    fn admit(&mut self, row: &Observation, plan: &Plan, totals: &mut Totals) -> Result<usize, DropReason> {
        let series = Series::new(row, plan)?;
        if self.table.len() >= plan.limits.keys {
            self.evict_idlest(&plan.limits).ok_or(DropReason::KeyLimit)?;
            totals.evicted += 1;
        }
        let key = Key::from_json(row.key);
        if !self.by_age.is_empty() {
            self.by_age.push(Reverse((None, key.clone())));
        }
        Ok(self.insert(key, Box::new(series)))
    }

    fn evict_idlest(&mut self, limits: &Limits) -> Option<()> {
        if self.by_age.is_empty() {
            self.by_age = self.table.iter().map(|(key, series)| Reverse((series.seen, key.clone()))).collect();
        }
        // Rows do not update the heap. Its top is refiled here until it is true.
        let key = loop {
            let mut top = self.by_age.peek_mut()?;
            let seen = self.table[&top.0.1].seen;
            if top.0.0 == seen {
                break top.0.1.clone();
            }
            top.0.0 = seen;
        };
        self.is_idle(&self.table[&key], limits).then(|| {
            self.by_age.pop();
            let place = self.table.get_index_of(&key).expect("every key in the heap is in the table");
            self.unwritten.preserve(place, &self.table);
            self.unwritten.preserve(self.table.len() - 1, &self.table);
            self.table.swap_remove_index(place);
        })
    }

    pub fn is_idle(&self, series: &Series, limits: &Limits) -> bool {
        self.clock.now().zip(series.seen).is_some_and(|(now, seen)| now.since(seen) >= limits.idle)
    }

    pub fn insert(&mut self, key: Key, series: Box<Series>) -> usize {
        self.table.insert_full(key, series).0
    }

    pub fn get(&self, key: &str) -> Option<&Series> {
        self.table.get(key).map(Box::as_ref)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Key, &Series)> {
        self.table.iter().map(|(key, series)| (key, series.as_ref()))
    }

    pub fn get_mut(&mut self, key: &str) -> Option<(&Key, &mut Series)> {
        self.table.get_index_of(key).map(|place| self.change(place))
    }

    #[inline]
    fn change(&mut self, place: usize) -> (&Key, &mut Series) {
        self.unwritten.preserve(place, &self.table);
        let (key, series) = self.table.get_index_mut(place).expect("the place was just found");
        (key, series)
    }

    /// Forgets every key, and the time.
    pub fn clear(&mut self) {
        self.retain(|_| false);
        self.clock = Clock::default();
    }

    pub fn retain(&mut self, keeps: impl Fn(&Series) -> bool) {
        (0..self.table.len()).for_each(|place| self.unwritten.preserve(place, &self.table));
        self.table.retain(|_, series| keeps(series));
        self.table.shrink_to_fit();
        self.by_age = BinaryHeap::new();
    }

    /// Replaces `piece` with the next keys of the snapshot that was begun. Returns false if there are none left.
    pub fn next_piece(&mut self, piece: &mut Vec<u8>) -> bool {
        self.unwritten.next_piece(&self.table, piece)
    }

    /// Goes down the pointers of all these keys one level at a time, so that the waits for memory overlap.
    pub fn prefetch<'a>(&self, keys: impl Iterator<Item = &'a str>) {
        if self.table.len() <= CACHED_KEYS {
            return;
        }
        let found = keys.filter_map(|key| self.get(key)).inspect(|series| prefetch(*series));
        let found: SmallVec<[&Series; ROWS_AHEAD]> = found.collect();
        for depth in 0..Series::DEPTH {
            found.iter().for_each(|series| series.prefetch(depth));
        }
    }
}
