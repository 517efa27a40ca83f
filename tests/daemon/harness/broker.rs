use std::collections::BTreeSet;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::OwnedMessage;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList, bindings};

use super::{PATIENCE, Rows, eventually, eventually_equals};

/// A mock cluster of one broker, and a client of it.
pub struct Broker {
    client: Client,
    pub mock: MockCluster<'static, DefaultProducerContext>,
}

impl Broker {
    /// The broker has these topics, and creates others with 4 partitions when they are asked for.
    pub fn with_topics(topics: &[(&str, i32)]) -> Self {
        Self::on(MockCluster::new(1).unwrap(), topics)
    }

    /// The same, but under [`Client::quick_table`] a silent member is out of its group after 3 s and not 30.
    #[allow(unsafe_code, reason = "rdkafka does not wrap these settings of the mock")]
    pub fn with_short_sessions(topics: &[(&str, i32)]) -> Self {
        // Only a mock that belongs to a client can be reached by pointer. That client has to outlive it.
        let owner: BaseProducer = ClientConfig::new().set("test.mock.num.brokers", "1").create().unwrap();
        let owner = Box::leak(Box::new(owner)).client();
        let mock = owner.mock_cluster().unwrap();
        // SAFETY: the client has a mock and is never freed, and both calls take the mock's lock.
        unsafe {
            let mock = bindings::rd_kafka_handle_mock_cluster(owner.native_ptr());
            bindings::rd_kafka_mock_set_group_consumer_session_timeout_ms(mock, 3000);
            bindings::rd_kafka_mock_set_group_consumer_heartbeat_interval_ms(mock, 300);
        }
        Self::on(mock, topics)
    }

    fn on(mock: MockCluster<'static, DefaultProducerContext>, topics: &[(&str, i32)]) -> Self {
        topics.iter().for_each(|&(topic, partitions)| mock.create_topic(topic, partitions, 1).unwrap());
        Self { client: Client::new(&mock.bootstrap_servers()), mock }
    }

    /// Has the topics `in` and `out`, and all that a stream `s` needs between them.
    pub fn with_partitions(partitions: i32) -> Self {
        let topics = ["in", "regimed.s.changelog", "regimed.s.journal", "out"];
        Self::with_topics(&topics.map(|topic| (topic, partitions)))
    }
}

impl Deref for Broker {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Writes to and reads from any broker.
pub struct Client {
    pub address: String,
    producer: BaseProducer<Failures>,
}

impl Client {
    pub fn new(address: &str) -> Self {
        let mut settings = settings(address);
        let producer =
            settings.set("enable.idempotence", "true").set("linger.ms", "2").create_with_context(Failures::default());
        Self { address: address.to_owned(), producer: producer.unwrap() }
    }

    /// A `[kafka]` table for the default, classic group protocol, with a session short enough to wait out.
    ///
    /// Do not freeze or cut off a member during a rebalance. The mock names a member after its address in memory, and
    /// takes back one that has timed out under its old name, which a newcomer at the freed address then gets too. With
    /// the leader's name and no list of members, librdkafka crashes in its sticky assignor.
    pub fn table(&self) -> String {
        self.table_with("'session.timeout.ms' = 3000, 'heartbeat.interval.ms' = 300")
    }

    /// A `[kafka]` table for the newer protocol, in which members name themselves and join at once.
    pub fn quick_table(&self) -> String {
        self.table_with("'group.protocol' = 'consumer'")
    }

    pub fn table_with(&self, client: &str) -> String {
        format!("[kafka]\nbrokers = '{}'\nclient = {{ {client} }}\n", self.address)
    }

    /// Queues a message. [`Client::flush`] waits for it.
    pub fn queue(&self, topic: &str, partition: usize, key: Option<&[u8]>, value: Option<&[u8]>) {
        let mut record = BaseRecord::to(topic).partition(partition as i32);
        (record.key, record.payload) = (key, value);
        self.queue_record(record);
    }

    pub fn queue_record(&self, record: BaseRecord<'_, [u8], [u8]>) {
        if self.producer.in_flight_count() > 50_000 {
            self.flush();
        }
        self.producer.send(record).map_err(|(error, _)| error).unwrap();
    }

    /// Takes in the delivery reports that have come.
    pub fn serve(&self) {
        (0..32).for_each(|_| self.producer.poll(Duration::ZERO));
    }

    pub fn flush(&self) {
        eventually_equals(0, || {
            self.serve();
            self.producer.in_flight_count()
        });
        assert_eq!(self.producer.context().0.load(Ordering::Relaxed), 0, "the test's own messages were refused");
    }

    /// Sends texts with no key to the first partition of `in`.
    pub fn send<T: AsRef<[u8]>>(&self, messages: impl IntoIterator<Item = T>) {
        messages.into_iter().for_each(|message| self.queue("in", 0, None, Some(message.as_ref())));
        self.flush();
    }

    /// Sends rows to the partitions that `place` chooses from their host and step.
    pub fn send_rows(&self, topic: &str, rows: Rows, steps: Range<usize>, place: impl Fn(usize, usize) -> usize) {
        for (host, step, line) in rows.each(steps) {
            self.queue(topic, place(host, step), None, Some(line.as_bytes()));
        }
        self.flush();
    }

    /// The offsets that a partition has.
    pub fn bounds(&self, topic: &str, partition: i32) -> Range<i64> {
        let (start, end) = self.producer.client().fetch_watermarks(topic, partition, PATIENCE).unwrap();
        start..end
    }

    pub fn partitions(&self, topic: &str) -> i32 {
        eventually(|| {
            let metadata =
                self.producer.client().fetch_metadata(Some(topic), PATIENCE).map_err(|error| error.to_string())?;
            Some(metadata.topics()[0].partitions().len() as i32).filter(|&count| count > 0).ok_or(format!("no {topic}"))
        })
    }

    /// The offset that the group `regimed` has committed for the first partition of `in`.
    pub fn committed(&self) -> Option<i64> {
        self.committed_by("regimed", "in")
    }

    pub fn committed_by(&self, group: &str, topic: &str) -> Option<i64> {
        let consumer: BaseConsumer = settings(&self.address).set("group.id", group).create().unwrap();
        let mut asked = TopicPartitionList::new();
        asked.add_partition(topic, 0);
        let offset = consumer.committed_offsets(asked, PATIENCE).unwrap().elements()[0].offset();
        offset.to_raw().filter(|&offset| offset >= 0)
    }

    /// Starts to collect all of a topic. It reads as it goes, since the mock keeps only 5 MiB a partition.
    pub fn tap(&self, topic: &str) -> Tap {
        let consumer: BaseConsumer = settings(&self.address).set("group.id", "tap").create().unwrap();
        let mut all = TopicPartitionList::new();
        for partition in 0..self.partitions(topic) {
            all.add_partition_offset(topic, partition, Offset::Beginning).unwrap();
        }
        consumer.assign(&all).unwrap();
        let messages = Arc::<Mutex<Vec<OwnedMessage>>>::default();
        let wanted = Arc::downgrade(&messages);
        std::thread::spawn(move || {
            while let Some(messages) = wanted.upgrade() {
                if let Some(Ok(message)) = consumer.poll(Duration::from_millis(50)) {
                    messages.lock().unwrap().push(message.detach());
                }
            }
        });
        Tap(messages)
    }

    /// A tap that has all that the topic has been sent so far.
    pub fn read_all(&self, topic: &str) -> Tap {
        let count: i64 = (0..self.partitions(topic)).map(|partition| self.bounds(topic, partition).end).sum();
        let tap = self.tap(topic);
        eventually_equals(true, || tap.len() >= count as usize);
        tap
    }
}

fn settings(address: &str) -> ClientConfig {
    let mut settings = ClientConfig::new();
    settings.set("bootstrap.servers", address).set("reconnect.backoff.max.ms", "200");
    settings.set("enable.auto.commit", "false").set("auto.offset.reset", "earliest").set("fetch.wait.max.ms", "20");
    settings
}

#[derive(Default)]
struct Failures(AtomicUsize);

impl ClientContext for Failures {}

impl ProducerContext for Failures {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        self.0.fetch_add(result.is_err().into(), Ordering::Relaxed);
    }
}

/// What has come out of a topic so far.
pub struct Tap(Arc<Mutex<Vec<OwnedMessage>>>);

impl Tap {
    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub fn messages(&self) -> Vec<OwnedMessage> {
        self.0.lock().unwrap().clone()
    }

    /// The values, with repeats.
    pub fn texts(&self) -> Vec<String> {
        let text = |message: &OwnedMessage| String::from_utf8(message.payload().unwrap().to_vec()).unwrap();
        self.0.lock().unwrap().iter().map(text).collect()
    }

    /// The state records, without repeats, once there are `count`.
    #[track_caller]
    pub fn await_states(&self, count: usize) -> Vec<serde_json::Value> {
        eventually(|| {
            let mut seen = BTreeSet::new();
            let mut states = self.texts();
            states.retain(|text| text.starts_with(r#"{"type":"state""#) && seen.insert(text.clone()));
            assert!(states.len() <= count, "{} states and not {count}", states.len());
            let parsed = || states.iter().map(|text| serde_json::from_str(text).unwrap()).collect();
            (states.len() == count).then(parsed).ok_or(format!("{} of {count} states", states.len()))
        })
    }

    /// Waits until all of `expected` has come, and fails if anything else does. Repeats are allowed.
    #[track_caller]
    pub fn await_exactly(&self, expected: &BTreeSet<String>) {
        assert!(!expected.is_empty());
        eventually(|| {
            if self.len() == 0 {
                return Err("nothing has come".into());
            }
            let got: BTreeSet<_> = self.texts().into_iter().collect();
            assert_eq!(got.difference(expected).next(), None, "a record that a backtest does not give");
            expected.difference(&got).next().map_or(Ok(()), |record| Err(format!("{record} is missing")))
        });
    }
}
