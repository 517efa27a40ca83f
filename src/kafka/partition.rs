//! Reading one partition from a chosen offset, also when its log is cut back or its topic is made again.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode::{self, AutoOffsetReset, PartitionEOF};

use super::client::REQUEST_TIMEOUT;
use super::fetcher::{Fetcher, Pace, Traffic};
use super::metadata::Topic;
use super::native::{Fetched, PartitionQueue};
use crate::runtime::{Control, Entry, Log, LogIdentity, Read};

/// librdkafka goes on at the old offset in a topic that was made again, but only after a fetch has failed and it has
/// waited for `fetch.error.backoff.ms`, which is 500. So the topic's ID is checked after any pause as long as this.
const PAUSE: Duration = Duration::from_millis(400);
/// While messages are waiting, the clock is read once in so many.
const MESSAGES_A_LOOK: u32 = 64;
/// What discovery reports, and what mends itself if the topic comes back.
const MISSING: [RDKafkaErrorCode; 3] =
    [RDKafkaErrorCode::UnknownTopic, RDKafkaErrorCode::UnknownPartition, RDKafkaErrorCode::UnknownTopicOrPartition];

pub struct Partition {
    fetcher: Fetcher,
    topic: Topic,
    number: i32,
    /// Absent before the first seek, and during an interruption.
    queue: Option<PartitionQueue>,
    interruption: Option<Interruption>,
    /// Where reading goes on, and in which log.
    next: Offset,
    identity: LogIdentity,
    pace: Pace,
    traffic: Traffic,
    until_look: u32,
    /// When a message last came, as far as the clock was read.
    last_message: Option<Instant>,
}

#[derive(Clone, Copy)]
enum Interruption {
    /// The position is one in an earlier topic of this name.
    Replaced,
    /// The broker does not have the position. If the log was cut back, it may have said to where.
    OutOfRange { cut: Option<u64> },
    /// The topic is gone, and another has its name. Discovery is about to end the worker, which then checkpoints.
    Outdated,
}

impl Partition {
    pub fn open(fetcher: &Fetcher, topic: &Topic, number: i32, control: &Control) -> Result<Self> {
        fetcher.claim(&topic.name, number, control)?;
        Ok(Self {
            fetcher: fetcher.clone(),
            topic: topic.clone(),
            number,
            queue: None,
            interruption: None,
            next: Offset::Beginning,
            identity: LogIdentity { id: topic.id, epoch: None },
            pace: Pace::Busy,
            traffic: Traffic::new(),
            until_look: 0,
            last_message: None,
        })
    }

    /// Starts to fetch: at first from the beginning, and later from where reading has come to.
    pub fn fetch(&mut self) -> Result<()> {
        (self.queue, self.interruption) = (None, None);
        let consumer = self.fetcher.consumer(self.pace);
        let queue = PartitionQueue::assign(consumer, &self.topic.name, self.number, self.next, self.identity.epoch);
        self.queue = Some(queue.with_context(|| format!("cannot read {}", self.describe()))?);
        Ok(())
    }

    pub fn describe(&self) -> String {
        format!("partition {} of topic {}", self.number, self.topic.name)
    }

    fn bounds(&self) -> Result<Range<u64>> {
        let bounds = self.fetcher.consumer(Pace::Busy).fetch_watermarks(&self.topic.name, self.number, REQUEST_TIMEOUT);
        let (start, end) = bounds.with_context(|| format!("cannot find the ends of {}", self.describe()))?;
        Ok(start.max(0) as u64..end.max(0) as u64)
    }

    fn is_outdated(&self, age: Duration) -> bool {
        self.fetcher.metadata.recent(&self.topic.name, age).is_some_and(|now| now.differs_from(self.topic.id))
    }

    fn interrupt(&mut self, interruption: Interruption) -> Read {
        (self.queue, self.interruption) = (None, Some(interruption));
        Read::Nothing
    }

    /// Moves to the consumer that suits the traffic. Returns whether it did, which outdates all that was fetched.
    fn change_pace(&mut self, now: Instant) -> Result<bool> {
        let pace = self.traffic.pace(now);
        let has_changed = std::mem::replace(&mut self.pace, pace) != pace;
        has_changed.then(|| self.fetch()).transpose()?;
        Ok(has_changed)
    }

    /// Whether the message that has just come may be read.
    #[cold]
    fn look_around(&mut self) -> Result<bool> {
        let now = Instant::now();
        self.until_look = MESSAGES_A_LOOK;
        if self.last_message.replace(now).is_none_or(|last| now - last >= PAUSE) && self.is_outdated(PAUSE) {
            self.interrupt(Interruption::Outdated);
            return Ok(false);
        }
        Ok(self.pace == Pace::Busy || !self.change_pace(now)?)
    }

    #[cold]
    fn read_error(&mut self, error: RDKafkaErrorCode, message: &Fetched) -> Result<Read> {
        match error {
            PartitionEOF => {
                // Transaction markers and aborted messages are never handed over, and their leader epoch is not known.
                if self.next != Offset::Offset(message.offset()) {
                    (self.next, self.identity.epoch) = (Offset::Offset(message.offset()), None);
                }
                Ok(Read::End(message.offset() as u64))
            }
            AutoOffsetReset => Ok(self.interrupt(Interruption::OutOfRange { cut: cut_in(&message.error_text()) })),
            _ if MISSING.contains(&error) => Ok(Read::Nothing),
            _ => bail!("cannot read {}: {error}", self.describe()),
        }
    }

    /// Finds where reading goes on. It does not fail for want of an answer, since the worker would then lose what it
    /// has learned from messages that the log no longer has.
    #[cold]
    fn recover(&mut self, wait: Duration) -> Result<Read> {
        let bounds = match self.interruption.context("a partition was read before a seek")? {
            Interruption::Outdated => None,
            _ => self.bounds().ok(),
        };
        if bounds.is_some() && self.is_outdated(Duration::ZERO) {
            return Ok(self.interrupt(Interruption::Outdated));
        }
        let Some(Range { start, end }) = bounds else {
            std::thread::sleep(wait);
            return Ok(Read::Nothing);
        };
        let next = self.next.to_raw().unwrap_or(0).max(0) as u64;
        let position = match self.interruption {
            Some(Interruption::OutOfRange { cut: Some(cut) }) => cut.min(next).max(start),
            // Without IDs, a topic that was made again cannot be told from one that was cut back.
            Some(Interruption::OutOfRange { cut: None }) if self.topic.id.is_some() => next.min(end).max(start),
            Some(Interruption::Replaced) => {
                tracing::warn!("topic {} was deleted and made again, and is read from its start", self.topic.name);
                start
            }
            _ => start,
        };
        self.seek(position)?;
        Ok(Read::Moved(position))
    }
}

impl Log for Partition {
    fn beginning(&mut self) -> Result<u64> {
        Ok(self.bounds()?.start)
    }

    fn end(&mut self) -> Result<u64> {
        Ok(self.bounds()?.end)
    }

    fn seek(&mut self, position: u64) -> Result<()> {
        self.resume(position, LogIdentity::default())
    }

    fn resume(&mut self, position: u64, identity: LogIdentity) -> Result<()> {
        self.next = Offset::Offset(position as i64);
        if self.topic.differs_from(identity.id) {
            self.identity = identity;
            self.interrupt(Interruption::Replaced);
            return Ok(());
        }
        self.identity = LogIdentity { id: self.topic.id, ..identity };
        self.fetch()
    }

    fn identity(&self) -> LogIdentity {
        self.identity
    }

    /// [`Read::End`] comes once each time that the reader catches up.
    fn read(&mut self, wait: Duration, apply: impl FnOnce(Entry<'_>) -> Result<()>) -> Result<Read> {
        let Some(queue) = &mut self.queue else { return self.recover(wait) };
        let Some(message) = queue.next(wait) else {
            self.until_look = 0;
            return self.change_pace(Instant::now()).map(|_| Read::Nothing);
        };
        if self.until_look == 0 && !self.look_around()? {
            return Ok(Read::Nothing);
        }
        self.until_look -= 1;
        match message.entry() {
            Ok(entry) => {
                self.traffic.count(entry.payload.map_or(0, <[u8]>::len));
                (self.next, self.identity.epoch) = (Offset::Offset(message.offset() + 1), message.leader_epoch());
                apply(entry).map(|()| Read::Entry)
            }
            Err(error) => self.read_error(error, &message),
        }
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        self.queue = None;
        self.fetcher.release(&self.topic.name, self.number);
    }
}

/// The offset at which a new leader's log parts from the one that was read. librdkafka gives it only in words.
fn cut_in(error: &str) -> Option<u64> {
    error.split_once("broker end offset is ")?.1.split(' ').next()?.parse().ok()
}
