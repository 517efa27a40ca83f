//! What a broker knows of a topic beyond the metadata that the rdkafka crate shows.

use std::ffi::CString;
use std::slice;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::bindings as ffi;
use rdkafka::client::Client;
use rdkafka::error::IsError;

pub struct TopicDescription {
    /// A digest of the topic's ID, which a topic made again under the same name does not share. Brokers before Kafka
    /// 2.8 have none.
    pub id: Option<u64>,
    /// Whether ACLs let this client read and write. Both are true unless the broker says otherwise.
    pub may_read: bool,
    pub may_write: bool,
}

/// Asks one broker about `topic`. It gives nothing if there is no answer in time, or no such topic.
pub fn describe_topic(
    client: &Client<impl ClientContext>,
    broker: i32,
    topic: &str,
    timeout: Duration,
) -> Option<TopicDescription> {
    let (client, name) = (client.native_ptr(), CString::new(topic).ok()?);
    let mut reason = [0; 128];
    // SAFETY: the client and the name are alive, and the request copies what it is given. Each handle is destroyed
    // once, after its last use. A request always ends in one event, at the latest when it times out.
    unsafe {
        let options =
            ffi::rd_kafka_AdminOptions_new(client, ffi::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
        let millis = timeout.as_millis() as i32;
        ffi::rd_kafka_AdminOptions_set_request_timeout(options, millis, reason.as_mut_ptr(), reason.len());
        ffi::rd_kafka_AdminOptions_set_broker(options, broker, reason.as_mut_ptr(), reason.len());
        ffi::rd_kafka_error_destroy(ffi::rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
        let topics = ffi::rd_kafka_TopicCollection_of_topic_names([name.as_ptr()].as_mut_ptr(), 1);
        let queue = ffi::rd_kafka_queue_new(client);
        ffi::rd_kafka_DescribeTopics(client, topics, options, queue);
        let event = ffi::rd_kafka_queue_poll(queue, -1);
        let description = read_answer(event);
        ffi::rd_kafka_event_destroy(event);
        ffi::rd_kafka_queue_destroy(queue);
        ffi::rd_kafka_TopicCollection_destroy(topics);
        ffi::rd_kafka_AdminOptions_destroy(options);
        description
    }
}

/// # Safety
///
/// `event` must be null or alive.
unsafe fn read_answer(event: *mut ffi::rd_kafka_event_t) -> Option<TopicDescription> {
    use ffi::rd_kafka_AclOperation_t::{RD_KAFKA_ACL_OPERATION_READ, RD_KAFKA_ACL_OPERATION_WRITE};

    // SAFETY: all these pointers are into the event, and each array has the length that comes with it.
    unsafe {
        let (result, mut count) = (ffi::rd_kafka_event_DescribeTopics_result(event), 0);
        if result.is_null() || ffi::rd_kafka_event_error(event).is_error() {
            return None;
        }
        let topics = ffi::rd_kafka_DescribeTopics_result_topics(result, &mut count);
        if count == 0 || !ffi::rd_kafka_TopicDescription_error(*topics).is_null() {
            return None;
        }
        let id = ffi::rd_kafka_TopicDescription_topic_id(*topics);
        let id = ffi::rd_kafka_Uuid_most_significant_bits(id) ^ ffi::rd_kafka_Uuid_least_significant_bits(id);
        let operations = ffi::rd_kafka_TopicDescription_authorized_operations(*topics, &mut count);
        let allows = |operation| count == 0 || slice::from_raw_parts(operations, count).contains(&operation);
        Some(TopicDescription {
            id: (id != 0).then_some(id as u64),
            may_read: allows(RD_KAFKA_ACL_OPERATION_READ),
            may_write: allows(RD_KAFKA_ACL_OPERATION_WRITE),
        })
    }
}
