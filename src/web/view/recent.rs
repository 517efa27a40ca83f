use crate::runtime::{Feed, RecentRecord, Stream};

/// The latest `limit` records of `feed` that are `wanted`, over all the stream's units, oldest first.
pub fn recent(stream: &Stream, feed: Feed, limit: usize, wanted: impl Fn(&RecentRecord) -> bool) -> Vec<RecentRecord> {
    let mut records = Vec::new();
    for recent in stream.recent.items() {
        records.extend(recent.lock().unwrap().records(feed).filter(|kept| wanted(kept)).cloned());
    }
    records.sort_by_key(|kept| kept.time);
    records.split_off(records.len().saturating_sub(limit))
}
