//! Fetched messages.
//!
//! Each worker takes them from its partition's queue with `rd_kafka_consume_queue`, one at a time. That call takes a
//! message and checks that no seek has outdated it under the queue's lock, and is thread-safe like the rest of
//! librdkafka. The exception is `rd_kafka_consume_batch_queue`, which must not run on two threads of a consumer at
//! once, nor beside a seek or a rebalance ("Note on Batch consume APIs" in librdkafka's INTRODUCTION.md).

use std::ffi::{CStr, CString, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rdkafka::bindings as ffi;
use rdkafka::bindings::rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE as NO_TIME;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{IsError, RDKafkaErrorCode};
use rdkafka::types::{RDKafkaMessage, RDKafkaQueue};
use rdkafka::{Offset, TopicPartitionList};

use crate::kafka::client::{ErrorLog, REQUEST_TIMEOUT};
use crate::runtime::Entry;
use regimed_data::Time;

/// Takes a consumer's own log lines and errors off its common queue, without waiting for more.
pub fn serve(consumer: &BaseConsumer<ErrorLog>) {
    // SAFETY: the client is alive and has a group ID, and so a queue, whose handle is destroyed after its one use.
    let waiting = unsafe {
        let queue = ffi::rd_kafka_queue_get_consumer(consumer.client().native_ptr());
        let length = ffi::rd_kafka_queue_length(queue);
        ffi::rd_kafka_queue_destroy(queue);
        length
    };
    (0..waiting).for_each(|_| drop(consumer.poll(Duration::ZERO)));
}

/// One partition's own queue in a consumer, which fetches the partition until this is dropped.
pub struct PartitionQueue {
    queue: NonNull<RDKafkaQueue>,
    assignment: TopicPartitionList,
    consumer: Arc<BaseConsumer<ErrorLog>>,
}

impl PartitionQueue {
    /// Given the leader `epoch` of the message before `offset`, librdkafka checks that the log still has that message.
    pub fn assign(
        consumer: &Arc<BaseConsumer<ErrorLog>>,
        topic: &str,
        partition: i32,
        offset: Offset,
        epoch: Option<i32>,
    ) -> Result<Self> {
        let (client, name) = (consumer.client().native_ptr(), CString::new(topic)?);
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(topic, partition, offset)?;
        // SAFETY: the client and the name are alive, and `Self` keeps the client for as long as the queue.
        let queue = NonNull::new(unsafe { ffi::rd_kafka_queue_get_partition(client, name.as_ptr(), partition) });
        let own = Self { queue: queue.context("there is no such topic")?, assignment, consumer: consumer.clone() };
        // SAFETY: the queue is valid, and null means that it is not forwarded to the consumer's common queue.
        unsafe { ffi::rd_kafka_queue_forward(own.queue.as_ptr(), ptr::null_mut()) };
        consumer.incremental_assign(&own.assignment)?;
        epoch.map(|epoch| own.validate(epoch)).transpose()?;
        Ok(own)
    }

    /// Only a seek makes the check, and it outdates what was fetched before. It fails until the assignment has taken
    /// effect, which waits for other partitions to stop, and once an error in the queue has ended the fetching.
    fn validate(&self, epoch: i32) -> Result<()> {
        let began = Instant::now();
        loop {
            // SAFETY: the queue is valid.
            let has_begun = unsafe { ffi::rd_kafka_queue_length(self.queue.as_ptr()) } > 0;
            let target = self.assignment.clone();
            // SAFETY: the list has one element.
            unsafe { ffi::rd_kafka_topic_partition_set_leader_epoch((*target.ptr()).elems, epoch) };
            match self.consumer.seek_partitions(target, REQUEST_TIMEOUT)?.elements()[0].error() {
                Err(_) if has_begun => return Ok(()),
                Err(_) if began.elapsed() < REQUEST_TIMEOUT => std::thread::sleep(Duration::from_millis(1)),
                outcome => return Ok(outcome?),
            }
        }
    }

    /// The next message or error, which is waited for no longer than `wait`.
    #[inline]
    pub fn next(&mut self, wait: Duration) -> Option<Fetched> {
        let wait = wait.as_millis().try_into().unwrap_or(i32::MAX);
        // SAFETY: the queue is valid.
        NonNull::new(unsafe { ffi::rd_kafka_consume_queue(self.queue.as_ptr(), wait) }).map(Fetched)
    }
}

impl Drop for PartitionQueue {
    fn drop(&mut self) {
        let _ = self.consumer.incremental_unassign(&self.assignment);
        // What was fetched would stay in memory until the partition is read again.
        while self.next(Duration::ZERO).is_some() {}
        // SAFETY: this is the only holder of the handle.
        unsafe { ffi::rd_kafka_queue_destroy(self.queue.as_ptr()) }
    }
}

/// A message, or an error in the place of one. Drop it before its consumer, whose end waits for it.
pub struct Fetched(NonNull<RDKafkaMessage>);

impl Fetched {
    /// The message's offset, or the one at which the error was met.
    pub fn offset(&self) -> i64 {
        // SAFETY: the message is ours until it is dropped.
        unsafe { self.0.as_ref() }.offset
    }

    pub fn leader_epoch(&self) -> Option<i32> {
        // SAFETY: the message is ours until it is dropped.
        Some(unsafe { ffi::rd_kafka_message_leader_epoch(self.0.as_ptr()) }).filter(|&epoch| epoch >= 0)
    }

    pub fn error_text(&self) -> String {
        // SAFETY: the message is ours until it is dropped.
        let text = NonNull::new(unsafe { ffi::rd_kafka_message_errstr(self.0.as_ptr()) }.cast_mut());
        // SAFETY: the text ends in a zero, and lives as long as the message.
        text.map(|text| unsafe { CStr::from_ptr(text.as_ptr()) }.to_string_lossy().into_owned()).unwrap_or_default()
    }

    #[inline]
    pub fn entry(&self) -> Result<Entry<'_>, RDKafkaErrorCode> {
        // SAFETY: the message is ours until it is dropped.
        let message = unsafe { self.0.as_ref() };
        if message.err.is_error() {
            return Err(message.err.into());
        }
        // SAFETY: the key and the payload have these lengths, and live as long as the message.
        let bytes = |start: *mut c_void, length| unsafe { ptr::slice_from_raw_parts(start.cast(), length).as_ref() };
        let mut kind = NO_TIME;
        // SAFETY: both pointers come from references.
        let millis = unsafe { ffi::rd_kafka_message_timestamp(message, &mut kind) };
        let millis = Some(millis).filter(|&millis| millis != -1 && kind != NO_TIME);
        Ok(Entry {
            position: message.offset as u64,
            key: bytes(message.key, message.key_len),
            time: millis.and_then(|millis| millis.checked_mul(1_000_000)).map(Time),
            payload: bytes(message.payload, message.len),
        })
    }
}

impl Drop for Fetched {
    fn drop(&mut self) {
        // SAFETY: this is the only holder of the message.
        unsafe { ffi::rd_kafka_message_destroy(self.0.as_ptr()) }
    }
}
