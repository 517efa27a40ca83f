//! Where a partition that has no checkpoint is read from.
//!
//! `start = "latest"` passes over what came before the stream first ran. A partition that was added since holds none of
//! that, so the changelog records how many there were.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::changelog::Changelog;
use super::fetcher::Fetcher;
use super::topology::StreamTopology;
use crate::config::Start;
use crate::runtime::{Control, Store, TICK, versioned};

const KEY: &str = "partitions";

#[derive(Serialize, Deserialize)]
struct FirstRun {
    partitions: i32,
}

/// The start for partition `number` of the source.
pub fn of_partition(number: i32, topology: &StreamTopology, fetcher: &Fetcher, control: &Control) -> Result<Start> {
    if topology.stream.config.kafka().is_none_or(|source| source.start != Start::Latest) {
        return Ok(Start::Earliest);
    }
    // One worker reads the changelog for all.
    let mut known = loop {
        match topology.first_partitions.try_lock() {
            Ok(known) => break known,
            Err(_) => control.sleep(TICK / 10),
        }
        ensure!(!control.stopping(), "it was still restoring");
    };
    let first = known.map_or_else(|| load_or_record(topology, fetcher, control), Ok)?;
    Ok(if number < *known.insert(first) { Start::Latest } else { Start::Earliest })
}

fn load_or_record(topology: &StreamTopology, fetcher: &Fetcher, control: &Control) -> Result<i32> {
    let source = &topology.topics.source;
    let mut store = Changelog::new(&format!("start:{}", source.name), 0, topology, fetcher, control)?;
    store.keys()?;
    if let Some(json) = store.take(KEY)? {
        return Ok(versioned::parse::<FirstRun>(&json)?.partitions);
    }
    store.put(KEY, Some(&versioned::to_json(&FirstRun { partitions: source.partitions })?))?;
    store.sync()?;
    Ok(source.partitions)
}

#[test]
fn the_first_run_has_the_layout_of_its_format() {
    versioned::assert_layout(
        &versioned::to_json(&FirstRun { partitions: 4 }).unwrap(),
        br#"{"format":2,"partitions":4}"#,
    );
}
