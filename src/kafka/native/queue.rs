//! Fetched messages.
//!
//! Each worker takes them from its partition's queue with `rd_kafka_consume_queue`, one at a time. That call takes a
//! message and checks that no seek has outdated it under the queue's lock, and is thread-safe like the rest of
//! librdkafka. The exception is `rd_kafka_consume_batch_queue`, which must not run on two threads of a consumer at
//! once, nor beside a seek or a rebalance ("Note on Batch consume APIs" in librdkafka's INTRODUCTION.md).

use std::ffi::{CString, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use rdkafka::bindings as ffi;
use rdkafka::bindings::rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE as NO_TIME;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{IsError, RDKafkaErrorCode};
use rdkafka::types::{RDKafkaMessage, RDKafkaQueue};

use crate::kafka::client::ErrorLog;
use crate::runtime::Entry;
use regimed_data::Time;

/// One partition's own queue in a consumer.
pub struct PartitionQueue {
    queue: NonNull<RDKafkaQueue>,
    _consumer: Arc<BaseConsumer<ErrorLog>>,
}

impl PartitionQueue {
    /// From now on the partition's messages come here, and not to the consumer's common queue.
    pub fn of(consumer: &Arc<BaseConsumer<ErrorLog>>, topic: &str, partition: i32) -> Option<Self> {
        let (client, topic) = (consumer.client().native_ptr(), CString::new(topic).ok()?);
        // SAFETY: the client and the name are alive, and `Self` keeps the client for as long as the queue.
        let queue = NonNull::new(unsafe { ffi::rd_kafka_queue_get_partition(client, topic.as_ptr(), partition) })?;
        // SAFETY: the queue is valid, and null means that it is forwarded nowhere.
        unsafe { ffi::rd_kafka_queue_forward(queue.as_ptr(), ptr::null_mut()) };
        Some(Self { queue, _consumer: consumer.clone() })
    }

    /// What `look` makes of the next message or error, which is waited for no longer than `wait`.
    #[inline]
    pub fn next<T>(&mut self, wait: Duration, look: impl FnOnce(Result<Entry, RDKafkaErrorCode>) -> T) -> Option<T> {
        let wait = wait.as_millis().try_into().unwrap_or(i32::MAX);
        // SAFETY: the queue is valid.
        let message = Fetched(NonNull::new(unsafe { ffi::rd_kafka_consume_queue(self.queue.as_ptr(), wait) })?);
        Some(look(message.entry()))
    }
}

impl Drop for PartitionQueue {
    fn drop(&mut self) {
        // SAFETY: this is the only holder of the handle.
        unsafe { ffi::rd_kafka_queue_destroy(self.queue.as_ptr()) }
    }
}

/// A message, or an error in the place of one.
struct Fetched(NonNull<RDKafkaMessage>);

impl Fetched {
    #[inline]
    fn entry(&self) -> Result<Entry<'_>, RDKafkaErrorCode> {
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
