//! Where a merge goes on after a restart.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::input::{Bookmark, MergeInput};
use crate::config::Start;
use crate::kafka::changelog::Changelog;
use crate::kafka::fetcher::Fetcher;
use crate::kafka::partition::Partition;
use crate::kafka::start;
use crate::kafka::topology::StreamTopology;
use crate::runtime::{Control, Log, LogIdentity, LogProgress, Store, unit, versioned};

const KEY: &str = "bookmarks";

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Bookmarks {
    partitions: Vec<Bookmark>,
    /// The [`Store::id`] under which it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    store: Option<u64>,
}

pub struct BookmarkStore<'a> {
    changelog: Changelog<'a>,
    saved: Bookmarks,
}

impl<'a> BookmarkStore<'a> {
    /// The store, and each partition of the source at its bookmark.
    pub fn restore(
        topology: &'a StreamTopology,
        fetcher: &'a Fetcher,
        progress: &'a [Arc<LogProgress>],
        control: &'a Control,
    ) -> Result<(Self, Vec<MergeInput<'a>>)> {
        let topic = &topology.topics.source;
        let mut changelog = Changelog::new(&format!("merge:{}", topic.name), 0, topology, fetcher, control)?;
        changelog.keys()?;
        let saved = changelog.take(KEY)?.map(|json| versioned::parse::<Bookmarks>(&json)).transpose();
        let saved = saved.with_context(|| format!("cannot read the bookmarks in {}", changelog.describe()))?;
        let Bookmarks { partitions: mut saved, store } = saved.unwrap_or_default();
        if store != changelog.id() {
            saved.iter_mut().for_each(|bookmark| bookmark.log = LogIdentity::default());
        }

        let mut split_until = None;
        if saved.is_empty() {
            split_until = unit::delivered_position(Changelog::new(&topic.name, 0, topology, fetcher, control)?)?;
            split_until.inspect(|_| tracing::warn!("the stream ran split and is now merged, so its keys start afresh"));
        }
        let is_replaced = saved.iter().any(|bookmark| topic.differs_from(bookmark.log.id));
        if is_replaced {
            tracing::warn!("topic {} was deleted and made again, and is read from its start", topic.name);
        }
        let epoch = saved.iter().map(|bookmark| bookmark.epoch).max().unwrap_or(0) + u32::from(is_replaced);

        let mut inputs = Vec::new();
        for (number, progress) in (0..).zip(progress) {
            let mut partition = Partition::open(fetcher, topic, number, control)?;
            let (end, log) = (partition.end()?, partition.identity());
            let bookmark = match saved.get(number as usize).filter(|_| !is_replaced) {
                Some(&bookmark) => bookmark,
                None if saved.is_empty()
                    && start::of_partition(number, topology, fetcher, control)? == Start::Latest =>
                {
                    Bookmark { offset: split_until.filter(|_| number == 0).unwrap_or(end), epoch, log }
                }
                None => Bookmark { offset: partition.beginning()?, epoch, log },
            };
            progress.positions().end = end;
            partition.resume(bookmark.offset, bookmark.log)?;
            inputs.push(MergeInput::new(&topic.name, number as usize, partition, progress, bookmark));
        }
        Ok((Self { changelog, saved: Bookmarks { partitions: saved, store } }, inputs))
    }

    /// Starts to save how far each input has been delivered.
    pub fn save(&mut self, inputs: &[MergeInput]) -> Result<()> {
        let is_emptied = self.changelog.reopen_if_emptied()?;
        let bookmarks =
            Bookmarks { partitions: inputs.iter().map(|input| input.delivered).collect(), store: self.changelog.id() };
        if is_emptied || bookmarks != self.saved {
            self.changelog.put(KEY, Some(&versioned::to_json(&bookmarks)?))?;
            self.saved = bookmarks;
        }
        self.changelog.flush()
    }

    pub fn sync(&mut self) -> Result<()> {
        self.changelog.sync()
    }
}

#[test]
fn bookmarks_have_the_layout_of_their_format() {
    let log = LogIdentity { id: Some(7), epoch: Some(2) };
    let partitions =
        vec![Bookmark { offset: 40, epoch: 1, ..Bookmark::default() }, Bookmark { offset: 5, epoch: 0, log }];
    versioned::assert_layout(
        &versioned::to_json(&Bookmarks { partitions, store: Some(3) }).unwrap(),
        br#"{"format":2,"partitions":[{"offset":40,"epoch":1},{"offset":5,"epoch":0,"log":{"id":7,"epoch":2}}],"store":3}"#,
    );
}
