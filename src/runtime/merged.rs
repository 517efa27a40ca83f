//! The entries of a journal topic, and how a unit tells new rows from those that a restarted merge sent again.
//!
//! An entry is a list of floors and then rows, each after its [`Provenance`]. The merge reorders rows, so no single
//! offset divides the old from the new. A floor does for all but the last moments, and those rows are remembered.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use regimed_engine::stored::Section;
use serde::{Deserialize, Serialize};

use super::versioned;
use regimed_data::{Observation, ObservationBuffer};

/// Stands for one partition of a source topic, for as long as its offsets only rise.
pub type Origin = u64;

/// Where the merge read a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Provenance {
    pub origin: Origin,
    pub offset: u64,
    /// The row's place in its message.
    pub row: u32,
}

impl Provenance {
    /// `row` as it goes into an entry.
    pub fn encode(self, row: &Observation) -> Vec<u8> {
        let mut bytes = postcard::to_extend(&self, Vec::with_capacity(96)).expect("a Vec takes any bytes");
        row.write(&mut bytes);
        bytes
    }
}

/// An entry with no rows yet. Every row from below an origin's floor is in the journal topic already.
pub fn new_merged_entry(floors: &[(Origin, u64)]) -> Vec<u8> {
    postcard::to_extend(floors, versioned::new_entry()).expect("a Vec takes any bytes")
}

/// The rows that a unit has read from a journal topic.
#[derive(Default, Serialize, Deserialize)]
pub struct Deduplicator(BTreeMap<Origin, OriginOffsets>);

impl Section for Deduplicator {
    const TAG: &str = "merged";
    const SCHEMAS: &[&str] = &[include_str!("../../schemas/merged.1.json")];
}

#[derive(Default, Serialize, Deserialize)]
struct OriginOffsets {
    floor: u64,
    above: BTreeSet<(u64, u32)>,
}

impl Deduplicator {
    /// Gives `each` those rows in the body of an entry that were not seen before.
    pub fn read(
        &mut self,
        body: &[u8],
        buffer: &mut ObservationBuffer,
        mut each: impl FnMut(&Observation),
    ) -> Result<()> {
        let (floors, mut rest): (Vec<(Origin, u64)>, _) = postcard::take_from_bytes(body)?;
        for (origin, floor) in floors {
            let seen = self.0.entry(origin).or_default();
            if floor > seen.floor {
                (seen.floor, seen.above) = (floor, seen.above.split_off(&(floor, 0)));
            }
        }
        while !rest.is_empty() {
            let (Provenance { origin, offset, row: place }, labelled) = postcard::take_from_bytes(rest)?;
            rest = labelled;
            let (row, seen) = (buffer.read(&mut rest)?, self.0.entry(origin).or_default());
            if offset >= seen.floor && seen.above.insert((offset, place)) {
                each(&row);
            }
        }
        Ok(())
    }
}

#[test]
fn what_is_stored_has_its_version() {
    regimed_engine::stored::SchemaTest::default().assert_current::<Deduplicator>();
}
