//! How far the partitions that a stream reads reach, from which its lag follows.

use std::sync::Arc;

use anyhow::Result;
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};

use super::client::REQUEST_TIMEOUT;
use super::metadata::Metadata;
use crate::runtime::{LogProgress, Stream};

pub fn update(metadata: &Metadata, stream: &Stream) -> Result<()> {
    // One partition without a leader would fail the question for all.
    let has_leader =
        |(topic, number): (&str, i32)| Some(metadata.last_status(topic)?.partitions.get(&number)?.has_leader);
    let mut readers = stream.progress.items();
    readers.retain(|progress| progress.partition().and_then(has_leader) == Some(true));
    if readers.is_empty() {
        return Ok(());
    }
    let client = metadata.client()?;
    let list = |readers: &[Arc<LogProgress>], offset| -> Result<_> {
        let mut list = TopicPartitionList::new();
        for (topic, number) in readers.iter().filter_map(|progress| progress.partition()) {
            list.add_partition_offset(topic, number, offset)?;
        }
        Ok(list)
    };
    let ends = client.offsets_for_times(list(&readers, Offset::End)?, REQUEST_TIMEOUT)?;
    for progress in &readers {
        offset_in(&ends, progress).inspect(|&end| progress.positions().end = end);
    }

    // A worker that has not restored does not know where it stands, so the group's offset or the log's start is taken.
    readers.retain(|progress| progress.positions().delivered.is_none());
    if !readers.is_empty() {
        let starts = client.offsets_for_times(list(&readers, Offset::Beginning)?, REQUEST_TIMEOUT)?;
        let committed = client.committed_offsets(list(&readers, Offset::Invalid)?, REQUEST_TIMEOUT)?;
        for progress in &readers {
            progress.positions().committed = offset_in(&committed, progress).max(offset_in(&starts, progress));
        }
    }
    Ok(())
}

fn offset_in(list: &TopicPartitionList, progress: &LogProgress) -> Option<u64> {
    let (topic, number) = progress.partition()?;
    list.find_partition(topic, number)?.offset().to_raw()?.try_into().ok()
}
