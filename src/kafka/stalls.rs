//! The partitions for which a producer has messages that do not get through.
//!
//! librdkafka retries them for ever and says nothing, so this goes by its statistics.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Deserialize;

/// The producer's `statistics.interval.ms`.
pub const STATISTICS_INTERVAL_MS: &str = "2000";
/// Longer than a change of leader takes.
const STALLED_AFTER: Duration = Duration::from_secs(5);
/// Holds the messages of a topic whose partitions are not known.
const UNASSIGNED: i32 = -1;

#[derive(Deserialize)]
struct Statistics {
    msg_cnt: u64,
    topics: HashMap<String, TopicStatistics>,
}

#[derive(Deserialize)]
struct TopicStatistics {
    partitions: HashMap<i32, PartitionStatistics>,
}

#[derive(Deserialize)]
struct PartitionStatistics {
    /// How many messages have been queued, how many of those the broker has confirmed, and how many wait to be sent.
    msgs: u64,
    acked_msgid: u64,
    msgq_cnt: u64,
}

/// For each partition with unconfirmed messages, the last that was confirmed.
#[derive(Default)]
pub struct Stalls(Mutex<BTreeMap<(String, i32), Waiting>>);

struct Waiting {
    confirmed: u64,
    since: Instant,
    is_stalled: bool,
}

impl Stalls {
    pub fn note(&self, statistics: &[u8]) {
        let Ok(Statistics { msg_cnt, topics }) = serde_json::from_slice(statistics) else { return };
        let mut waiting = self.0.lock().unwrap();
        let earlier = std::mem::take(&mut *waiting);
        for (name, topic) in topics.iter().filter(|_| msg_cnt > 0) {
            for (&number, &PartitionStatistics { msgs, acked_msgid: confirmed, msgq_cnt }) in &topic.partitions {
                if if number == UNASSIGNED { msgq_cnt > 0 } else { msgs > confirmed } {
                    let partition = (name.clone(), number);
                    let unchanged = earlier.get(&partition).filter(|earlier| earlier.confirmed == confirmed);
                    let since = unchanged.map_or_else(Instant::now, |earlier| earlier.since);
                    waiting
                        .insert(partition, Waiting { confirmed, since, is_stalled: since.elapsed() > STALLED_AFTER });
                }
            }
        }
    }

    /// The first topic and partition that has stalled.
    pub fn first(&self) -> Option<(String, i32)> {
        self.0.lock().unwrap().iter().find(|(_, waiting)| waiting.is_stalled).map(|(partition, _)| partition.clone())
    }
}
