//! The consumers that partitions are read through.
//!
//! The group's consumer only decides who owns a partition. The data comes through consumers that are in no group, with
//! a queue for each partition. So a worker that is restoring or held up just lets its own queue fill, and the group
//! never waits for it.
//!
//! A partition whose queue was full joins the next fetch only when the last one has returned. So a busy partition needs
//! fetches that return soon, even empty, and a quiet one fetches that wait at the broker until a message comes. That
//! is a setting of a whole consumer, and so there are two.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rdkafka::consumer::BaseConsumer;

use super::client::ErrorLog;
use super::metadata::Metadata;
use super::native;
use crate::runtime::Control;

/// A partition is busy once it brings this much in a second, which is well under what its queue holds.
const BUSY_BYTES: usize = 1 << 20;
/// What a message counts for beside its payload.
const MESSAGE_OVERHEAD: usize = 200;
/// How long it then counts as busy. Each change of consumer fetches some messages twice.
const BUSY_FOR: Duration = Duration::from_secs(30);
/// The same for a partition that has just been opened, and may have a backlog.
const BUSY_AT_FIRST: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Busy,
    Quiet,
}

/// The connections that the workers of one stream share.
#[derive(Clone)]
pub struct Fetcher {
    pub metadata: Arc<Metadata>,
    /// In the order of [`Pace`].
    consumers: [Arc<BaseConsumer<ErrorLog>>; 2],
    being_read: Arc<Mutex<HashSet<(String, i32)>>>,
}

impl Fetcher {
    pub fn new(metadata: &Arc<Metadata>) -> Result<Self> {
        let cluster = &metadata.cluster;
        let consumer = |wait| {
            let wait = cluster.given("fetch.wait.max.ms").unwrap_or(wait);
            let settings = [("enable.auto.commit", "false"), ("fetch.wait.max.ms", wait)];
            cluster.client(&settings, cluster.errors.clone()).map(Arc::new)
        };
        Ok(Self {
            metadata: metadata.clone(),
            consumers: [consumer("10")?, consumer("500")?],
            being_read: Arc::default(),
        })
    }

    pub fn consumer(&self, pace: Pace) -> &Arc<BaseConsumer<ErrorLog>> {
        &self.consumers[pace as usize]
    }

    /// Takes the clients' own log lines and errors off their queues.
    pub fn serve(&self) {
        self.consumers.iter().for_each(|consumer| native::serve(consumer));
    }

    /// A partition has one reader at a time, so workers that share a changelog partition take turns.
    pub fn claim(&self, topic: &str, number: i32, control: &Control) -> Result<()> {
        while !self.being_read.lock().unwrap().insert((topic.to_owned(), number)) {
            ensure!(!control.stopping(), "it was still restoring");
            control.sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    pub fn release(&self, topic: &str, number: i32) {
        self.being_read.lock().unwrap().remove(&(topic.to_owned(), number));
    }
}

/// How much a partition has brought of late.
pub struct Traffic {
    bytes: usize,
    since: Instant,
    busy_until: Instant,
}

impl Traffic {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { bytes: 0, since: now, busy_until: now + BUSY_AT_FIRST }
    }

    pub fn count(&mut self, payload: usize) {
        self.bytes += payload + MESSAGE_OVERHEAD;
    }

    pub fn pace(&mut self, now: Instant) -> Pace {
        if self.bytes >= BUSY_BYTES {
            self.busy_until = now + BUSY_FOR;
        }
        if now - self.since >= Duration::from_secs(1) {
            (self.bytes, self.since) = (0, now);
        }
        if now < self.busy_until { Pace::Busy } else { Pace::Quiet }
    }
}
