//! Sending to Kafka, and knowing what has arrived.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use hashbrown::HashMap;
use hashbrown::hash_map::EntryRef;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message};

use super::client::{Cluster, ErrorLog};
use super::native::{OutgoingMessage, TopicHandle};
use crate::runtime::{Control, TICK};

/// A stream's producer, made on first use and again after a fatal error. Each stream has its own, so that one with a
/// broken topic holds up no other.
pub struct StreamProducer {
    cluster: Cluster,
    producer: Mutex<Option<ThreadedProducer<DeliveryContext>>>,
}

impl StreamProducer {
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, producer: Mutex::new(None) }
    }

    /// A new sequence of messages, for the worker that has `control`.
    pub fn tracked<'a, T>(&self, control: &'a Control) -> Result<TrackedProducer<'a, T>> {
        let mut current = self.producer.lock().unwrap();
        let producer = match current.take().filter(|producer| producer.client().fatal_error().is_none()) {
            Some(producer) => producer,
            None => self.cluster.client(&[], DeliveryContext(self.cluster.errors.clone()))?,
        };
        *current = Some(producer.clone());
        Ok(TrackedProducer { producer, topics: HashMap::new(), control, open: Arc::default(), sealed: VecDeque::new() })
    }
}

/// Why some of a batch of messages failed. Each message holds a reference until its delivery report, so a batch is
/// complete when only the [`TrackedProducer`]'s is left.
type BatchOutcome = OnceLock<String>;

/// One worker's messages, in batches that are each sealed with a token.
pub struct TrackedProducer<'a, T> {
    producer: ThreadedProducer<DeliveryContext>,
    topics: HashMap<String, TopicHandle<DeliveryContext>>,
    control: &'a Control,
    open: Arc<BatchOutcome>,
    sealed: VecDeque<(Arc<BatchOutcome>, T)>,
}

impl<T> TrackedProducer<'_, T> {
    /// Queues messages in order, and waits while the queue is full. Returns the places of those that are too large
    /// ever to be sent.
    pub fn send<'m>(
        &mut self,
        topic: &str,
        partition: Option<i32>,
        messages: impl Iterator<Item = OutgoingMessage<'m>> + Clone,
    ) -> Result<Vec<usize>> {
        let handle = match self.topics.entry_ref(topic) {
            EntryRef::Occupied(known) => known.into_mut(),
            EntryRef::Vacant(new) => {
                new.insert(TopicHandle::of(&self.producer, topic).with_context(|| format!("cannot use topic {topic}"))?)
            }
        };
        let (mut too_large, mut first, mut backoff) = (Vec::new(), 0, Backoff::default());
        'attempts: loop {
            for (place, refusal) in handle.produce(partition, messages.clone().skip(first), &self.open) {
                match refusal {
                    RDKafkaErrorCode::MessageSizeTooLarge => too_large.push(first + place),
                    RDKafkaErrorCode::QueueFull => {
                        first += place;
                        backoff.wait(self.control)?;
                        continue 'attempts;
                    }
                    _ => bail!(failure(&self.producer, &format!("cannot write to topic {topic}: {refusal}"))),
                }
            }
            return Ok(too_large);
        }
    }

    /// Queues one message for a chosen partition. Returns false if it is too large ever to be sent.
    pub fn send_to(&mut self, topic: &str, partition: i32, key: &[u8], value: Option<&[u8]>) -> Result<bool> {
        Ok(self.send(topic, Some(partition), std::iter::once(OutgoingMessage { key, value }))?.is_empty())
    }

    /// Ends a batch. [`TrackedProducer::delivered`] gives `token` back once all that was sent so far has arrived.
    pub fn seal(&mut self, token: T) {
        match self.sealed.back_mut() {
            Some((_, last)) if Arc::strong_count(&self.open) == 1 && self.open.get().is_none() => *last = token,
            _ => self.sealed.push_back((std::mem::take(&mut self.open), token)),
        }
    }

    /// The latest token that has come due since the last call. Fails if a message was refused.
    pub fn delivered(&mut self) -> Result<Option<T>> {
        let mut due = None;
        while let Some((batch, _)) = self.sealed.front_mut() {
            let complete = Arc::get_mut(batch).is_some();
            if let Some(reason) = batch.get().cloned() {
                return Err(anyhow!(failure(&self.producer, &reason)));
            } else if !complete {
                break;
            }
            due = self.sealed.pop_front().map(|(_, token)| token);
        }
        Ok(due)
    }

    /// Waits for the broker to answer about every message.
    pub fn drain(&mut self) -> Result<()> {
        let mut backoff = Backoff::default();
        for batch in self.sealed.iter().map(|(batch, _)| batch).chain([&self.open]) {
            while Arc::strong_count(batch) > 1 {
                backoff.wait(self.control)?;
            }
        }
        Ok(())
    }
}

/// A fatal error fails every queued message with a vague reason, so the first cause is added.
fn failure(producer: &ThreadedProducer<DeliveryContext>, what: &str) -> String {
    match producer.client().fatal_error() {
        Some((_, cause)) => format!("{what} ({cause})"),
        None => what.to_owned(),
    }
}

/// Waits that start short, since a healthy broker answers in milliseconds.
#[derive(Default)]
struct Backoff(Duration);

impl Backoff {
    fn wait(&mut self, control: &Control) -> Result<()> {
        self.0 = (self.0 * 5 / 4).clamp(Duration::from_millis(1), TICK);
        std::thread::sleep(self.0);
        control.ensure_time_left("Kafka")
    }
}

struct DeliveryContext(ErrorLog);

impl ClientContext for DeliveryContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.0.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.0.error(error, reason);
    }
}

impl ProducerContext for DeliveryContext {
    type DeliveryOpaque = Arc<BatchOutcome>;

    fn delivery(&self, result: &DeliveryResult<'_>, batch: Arc<BatchOutcome>) {
        if let Err((error, message)) = result {
            batch.get_or_init(|| format!("cannot write to topic {}: {error}", message.topic()));
        }
    }
}
