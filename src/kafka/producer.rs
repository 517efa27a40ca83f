//! Sending to Kafka, and knowing what has arrived.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hashbrown::HashMap;
use hashbrown::hash_map::EntryRef;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message};

use super::client::{Cluster, ErrorLog};
use super::native::{OutgoingMessage, TopicHandle};
use super::stalls::{STATISTICS_INTERVAL_MS, Stalls};
use crate::runtime::{Control, TICK, WeakList};

/// librdkafka's own limits.
const BATCH_BYTES: usize = 1_000_000;
const MESSAGE_BYTES: usize = 1_000_000;
/// The least that librdkafka takes for either.
const LEAST_BYTES: usize = 1000;

/// A stream's producer, made on first use and again after a fatal error. Each stream has its own, so that one with a
/// broken topic holds up no other.
pub struct StreamProducer {
    cluster: Cluster,
    producer: Mutex<Option<ThreadedProducer<DeliveryContext>>>,
    limits: Arc<SizeLimits>,
    /// One for each producer that is still in use.
    stalls: WeakList<Stalls>,
}

/// The sizes for the next producer. A topic's own limit takes an ACL to read, so they also shrink on a refusal.
struct SizeLimits {
    batch: AtomicUsize,
    message: AtomicUsize,
}

impl StreamProducer {
    pub fn new(cluster: Cluster) -> Self {
        let size =
            |name, default| AtomicUsize::new(cluster.given(name).and_then(|size| size.parse().ok()).unwrap_or(default));
        let limits =
            SizeLimits { batch: size("batch.size", BATCH_BYTES), message: size("message.max.bytes", MESSAGE_BYTES) };
        Self { cluster, producer: Mutex::new(None), limits: Arc::new(limits), stalls: WeakList::default() }
    }

    /// Makes the batches of later producers fit a topic with this `max.message.bytes`.
    pub fn fit(&self, limit: usize) {
        self.limits.batch.fetch_min((limit - limit / 32).max(LEAST_BYTES), Ordering::Relaxed);
    }

    /// A topic and a partition whose messages do not get through.
    pub fn stalled_partition(&self) -> Option<(String, i32)> {
        self.stalls.items().iter().find_map(|stalls| stalls.first())
    }

    /// Sees to it that later sequences do not share the client of this one, which knows a topic that is gone.
    pub fn retire<T>(&self, tracked: &TrackedProducer<T>) {
        self.producer.lock().unwrap().take_if(|current| Arc::ptr_eq(current.context(), tracked.producer.context()));
    }

    fn connect(&self) -> Result<ThreadedProducer<DeliveryContext>> {
        let [batch, message] = [&self.limits.batch, &self.limits.message].map(|size| size.load(Ordering::Relaxed));
        let context = DeliveryContext {
            errors: self.cluster.errors.clone(),
            batch_bytes: batch.min(message),
            limits: self.limits.clone(),
            stalls: self.stalls.add(Stalls::default()),
        };
        let [batch, message] = [batch, message].map(|size| size.to_string());
        let settings = [
            ("batch.size", &*batch),
            ("message.max.bytes", &message),
            ("statistics.interval.ms", STATISTICS_INTERVAL_MS),
        ];
        self.cluster.client(&settings, context)
    }

    /// A new sequence of messages, for the worker that has `control`.
    pub fn tracked<'a, T>(&self, control: &'a Control) -> Result<TrackedProducer<'a, T>> {
        let mut current = self.producer.lock().unwrap();
        let producer = match current.take().filter(|producer| producer.client().fatal_error().is_none()) {
            Some(producer) => producer,
            None => self.connect()?,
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

    /// How large a value is sure to fit a batch, with its key.
    pub fn value_bytes(&self) -> usize {
        let batch = self.producer.context().batch_bytes;
        batch - (batch / 2).min(1000)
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
        self.drain_while(|| true)
    }

    /// The same, but fails once the topic no longer `exists`.
    pub fn drain_while(&mut self, exists: impl Fn() -> bool) -> Result<()> {
        let mut backoff = Backoff::default();
        for batch in self.sealed.iter().map(|(batch, _)| batch).chain([&self.open]) {
            while Arc::strong_count(batch) > 1 {
                ensure!(exists(), "the topic was deleted");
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

struct DeliveryContext {
    errors: ErrorLog,
    /// The most that this producer puts in a batch of several messages.
    batch_bytes: usize,
    limits: Arc<SizeLimits>,
    stalls: Arc<Stalls>,
}

impl DeliveryContext {
    /// Notes that a broker found the batch with a message of `size` bytes too large.
    fn shrink(&self, size: usize) {
        let (limit, bytes) = if size > self.batch_bytes {
            (&self.limits.message, size)
        } else {
            (&self.limits.batch, self.batch_bytes / 2)
        };
        limit.fetch_min(bytes.max(LEAST_BYTES), Ordering::Relaxed);
    }
}

impl ClientContext for DeliveryContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.errors.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.errors.error(error, reason);
    }

    fn stats_raw(&self, statistics: &[u8]) {
        self.stalls.note(statistics);
    }
}

impl ProducerContext for DeliveryContext {
    type DeliveryOpaque = Arc<BatchOutcome>;

    fn delivery(&self, result: &DeliveryResult<'_>, batch: Arc<BatchOutcome>) {
        if let Err((error, message)) = result {
            if error.rdkafka_error_code() == Some(RDKafkaErrorCode::MessageSizeTooLarge) {
                self.shrink(message.key_len() + message.payload_len());
            }
            batch.get_or_init(|| format!("cannot write to topic {}: {error}", message.topic()));
        }
    }
}
