//! Sending to Kafka, and knowing what has arrived.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use hashbrown::HashMap;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message};

use super::bulk::{Outbox, Outgoing};
use super::client::{Cluster, Errors};
use crate::daemon::task::{Control, TICK};

/// A stream's producer, made on first use and again after a fatal error. Each stream has its own, so that one with a
/// broken topic holds up no other.
pub struct Publisher {
    cluster: Cluster,
    producer: Mutex<Option<ThreadedProducer<Reports>>>,
}

impl Publisher {
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, producer: Mutex::new(None) }
    }

    /// A new sequence of messages, for the worker that has `control`.
    pub fn outlet<'a, T>(&self, control: &'a Control) -> Result<Outlet<'a, T>> {
        let mut current = self.producer.lock().unwrap();
        let producer = match current.take().filter(|producer| producer.client().fatal_error().is_none()) {
            Some(producer) => producer,
            None => self.cluster.client(&[], Reports(self.cluster.errors.clone()))?,
        };
        *current = Some(producer.clone());
        Ok(Outlet { producer, outboxes: HashMap::new(), control, open: Arc::default(), sealed: VecDeque::new() })
    }
}

/// Why some of a batch of messages failed. Each message holds a reference until its delivery report, so a batch is
/// complete when only the outlet's is left.
type Batch = OnceLock<String>;

/// One worker's messages, in batches that are each sealed with a token.
pub struct Outlet<'a, T> {
    producer: ThreadedProducer<Reports>,
    outboxes: HashMap<String, Outbox<Reports>>,
    control: &'a Control,
    open: Arc<Batch>,
    sealed: VecDeque<(Arc<Batch>, T)>,
}

impl<T> Outlet<'_, T> {
    /// Queues messages in order, and waits while the queue is full. Returns the places of those that are too large
    /// ever to be sent.
    pub fn send<'m>(
        &mut self,
        topic: &str,
        partition: Option<i32>,
        messages: impl Iterator<Item = Outgoing<'m>> + Clone,
    ) -> Result<Vec<usize>> {
        if !self.outboxes.contains_key(topic) {
            let outbox = Outbox::of(&self.producer, topic).with_context(|| format!("cannot use topic {topic}"))?;
            self.outboxes.insert(topic.to_owned(), outbox);
        }
        let (mut too_large, mut first, mut pause) = (Vec::new(), 0, Pause::default());
        'offers: loop {
            let outbox = self.outboxes.get_mut(topic).expect("it was just made");
            for (place, refusal) in outbox.offer(partition, messages.clone().skip(first), &self.open) {
                match refusal {
                    RDKafkaErrorCode::MessageSizeTooLarge => too_large.push(first + place),
                    RDKafkaErrorCode::QueueFull => {
                        first += place;
                        pause.wait(self.control)?;
                        continue 'offers;
                    }
                    _ => bail!(self.failure(&format!("cannot write to topic {topic}: {refusal}"))),
                }
            }
            return Ok(too_large);
        }
    }

    /// Queues one message for a chosen partition. Returns false if it is too large ever to be sent.
    pub fn send_to(&mut self, topic: &str, partition: i32, key: &[u8], value: Option<&[u8]>) -> Result<bool> {
        Ok(self.send(topic, Some(partition), std::iter::once(Outgoing { key, value }))?.is_empty())
    }

    /// Ends a batch. [`Outlet::delivered`] gives `token` back once all that was sent so far has arrived.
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
            if let Some(failure) = batch.get().cloned() {
                return Err(anyhow!(self.failure(&failure)));
            } else if !complete {
                break;
            }
            due = self.sealed.pop_front().map(|(_, token)| token);
        }
        Ok(due)
    }

    /// Waits for the broker to answer about every message.
    pub fn drain(&mut self) -> Result<()> {
        let mut pause = Pause::default();
        for batch in self.sealed.iter().map(|(batch, _)| batch).chain([&self.open]) {
            while Arc::strong_count(batch) > 1 {
                pause.wait(self.control)?;
            }
        }
        Ok(())
    }

    /// A fatal error fails every queued message with a vague reason, so the first cause is added.
    fn failure(&self, what: &str) -> String {
        match self.producer.client().fatal_error() {
            Some((_, cause)) => format!("{what} ({cause})"),
            None => what.to_owned(),
        }
    }
}

/// Waits that start short, since a healthy broker answers in milliseconds.
#[derive(Default)]
struct Pause(Duration);

impl Pause {
    fn wait(&mut self, control: &Control) -> Result<()> {
        self.0 = (self.0 * 5 / 4).clamp(Duration::from_millis(1), TICK);
        std::thread::sleep(self.0);
        control.ensure_time_left()
    }
}

struct Reports(Errors);

impl ClientContext for Reports {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.0.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.0.error(error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = Arc<Batch>;

    fn delivery(&self, result: &DeliveryResult<'_>, batch: Arc<Batch>) {
        if let Err((error, message)) = result {
            batch.get_or_init(|| format!("cannot write to topic {}: {error}", message.topic()));
        }
    }
}
