//! Messages to send.

use std::ffi::{CString, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use rdkafka::bindings as ffi;
use rdkafka::error::{IsError, RDKafkaErrorCode};
use rdkafka::producer::{Producer, ProducerContext, ThreadedProducer};
use rdkafka::types::{RDKafkaMessage, RDKafkaRespErr, RDKafkaTopic};

/// Leaves the choice of partition to the key.
const ANY_PARTITION: i32 = -1;

#[derive(Clone, Copy)]
pub struct OutgoingMessage<'a> {
    pub key: &'a [u8],
    /// Absent in a tombstone.
    pub value: Option<&'a [u8]>,
}

/// One topic of a producer.
pub struct TopicHandle<C: ProducerContext + 'static> {
    topic: NonNull<RDKafkaTopic>,
    /// The messages of the last call. Their pointers are stale after it.
    produced: Vec<RDKafkaMessage>,
    _producer: ThreadedProducer<C>,
}

impl<C: ProducerContext<DeliveryOpaque = Arc<T>>, T> TopicHandle<C> {
    pub fn of(producer: &ThreadedProducer<C>, topic: &str) -> Option<Self> {
        let (client, name) = (producer.client().native_ptr(), CString::new(topic).ok()?);
        // SAFETY: the client and the name are alive, and `Self` keeps the client for as long as the topic.
        let topic = NonNull::new(unsafe { ffi::rd_kafka_topic_new(client, name.as_ptr(), ptr::null_mut()) })?;
        Some(Self { topic, produced: Vec::new(), _producer: producer.clone() })
    }

    /// Queues copies of `messages` in order, and returns the place and the reason of each that was refused. After one
    /// is refused because the queue is full, so are all the rest. The report on each of the others gets a `receipt`.
    pub fn produce<'a>(
        &mut self,
        partition: Option<i32>,
        messages: impl Iterator<Item = OutgoingMessage<'a>>,
        receipt: &Arc<T>,
    ) -> Vec<(usize, RDKafkaErrorCode)> {
        let start = |bytes: &[u8]| bytes.as_ptr().cast_mut().cast::<c_void>();
        self.produced.clear();
        self.produced.extend(messages.map(|OutgoingMessage { key, value }| RDKafkaMessage {
            err: RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR,
            rkt: ptr::null_mut(),
            partition: ANY_PARTITION,
            payload: value.map_or(ptr::null_mut(), start),
            len: value.map_or(0, <[u8]>::len),
            key: start(key),
            key_len: key.len(),
            offset: 0,
            _private: Arc::into_raw(receipt.clone()).cast_mut().cast(),
        }));
        let (partition, count) = (partition.unwrap_or(ANY_PARTITION), self.produced.len() as i32);
        let (flags, first) = (ffi::RD_KAFKA_MSG_F_COPY, self.produced.as_mut_ptr());
        // SAFETY: the keys and values are borrowed for the whole call, which only reads and copies them. The producer
        // turns `_private` back into its context's `DeliveryOpaque`, which is the type that it was made from.
        unsafe { ffi::rd_kafka_produce_batch(self.topic.as_ptr(), partition, flags, first, count) };

        let refused = self.produced.iter().enumerate().filter(|(_, message)| message.err.is_error());
        let refusal = |(place, message): (usize, &RDKafkaMessage)| {
            // SAFETY: a message that was refused gets no report, so its receipt is still ours.
            drop(unsafe { Arc::<T>::from_raw(message._private.cast()) });
            (place, message.err.into())
        };
        refused.map(refusal).collect()
    }
}

// SAFETY: librdkafka's handles may be used from any thread, and the stale pointers are never followed.
unsafe impl<C: ProducerContext> Send for TopicHandle<C> {}

impl<C: ProducerContext> Drop for TopicHandle<C> {
    fn drop(&mut self) {
        // SAFETY: this is the only holder of the handle. Queued messages hold their own.
        unsafe { ffi::rd_kafka_topic_destroy(self.topic.as_ptr()) }
    }
}
