//! librdkafka clients with the settings that the guarantees rest on.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use rdkafka::admin::AdminClient;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use crate::config::KafkaConfig;
use crate::runtime::Throttle;

/// The most memory that a partition's fetch queue takes, under [`DEFAULTS`] and with librdkafka's overhead.
pub const FETCH_QUEUE_BYTES: usize = 16 << 20;
/// The same for a stream's producer.
pub const SEND_QUEUE_BYTES: usize = 64 << 20;

/// How long a question to a broker may take. It also bounds how late a worker sees that it should stop.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// Settings that `kafka.client` may replace.
const DEFAULTS: [(&str, &str); 9] = [
    ("client.id", "regimed"),
    // The same partition for a key as Java clients choose.
    ("partitioner", "murmur2_random"),
    // A record waits out an outage in the queue, in order.
    ("message.timeout.ms", "0"),
    // A partition whose queue was full is fetched again only after this wait.
    ("fetch.queue.backoff.ms", "10"),
    ("reconnect.backoff.max.ms", "2000"),
    ("queued.min.messages", "10000"),
    ("queued.max.messages.kbytes", "4096"),
    ("queue.buffering.max.kbytes", "16384"),
    // More would leave the processor's cache before they are sent.
    ("queue.buffering.max.messages", "6000"),
];

/// Defaults that librdkafka refuses under `group.protocol=consumer`.
const CLASSIC_GROUP_DEFAULTS: [(&str, &str); 3] = [
    ("partition.assignment.strategy", "cooperative-sticky"),
    ("session.timeout.ms", "10000"),
    ("heartbeat.interval.ms", "1000"),
];

/// Settings that `kafka.client` cannot replace.
const FIXED: [(&str, &str); 6] = [
    // A misspelt source must stay missing, and a changelog must not get the broker's default settings.
    ("allow.auto.create.topics", "false"),
    ("enable.idempotence", "true"),
    // No record may overtake one that failed.
    ("enable.gapless.guarantee", "true"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("auto.offset.reset", "error"),
];

/// Makes the clients of one Kafka cluster.
#[derive(Clone)]
pub struct Cluster {
    pub config: KafkaConfig,
    pub errors: ErrorLog,
}

impl Cluster {
    pub fn new(config: KafkaConfig) -> Self {
        Self { config, errors: ErrorLog::default() }
    }

    /// Fails if librdkafka would refuse the settings. It connects to nothing.
    pub fn validate(&self) -> Result<()> {
        for (name, value) in FIXED {
            if self.config.client.get(name).is_some_and(|given| given.expose() != value) {
                tracing::warn!("`kafka.client` cannot change {name}, which stays {value}");
            }
        }
        let mechanism = self.given("sasl.mechanism").or(self.given("sasl.mechanisms"));
        ensure!(
            !mechanism.is_some_and(|mechanism| mechanism.eq_ignore_ascii_case("OAUTHBEARER"))
                || self.given("enable.sasl.oauthbearer.unsecure.jwt") == Some("true"),
            "`kafka.client`: regimed cannot get the tokens that OAUTHBEARER needs. Use SCRAM, PLAIN or a client certificate"
        );
        let offline = [("bootstrap.servers", "")];
        self.client::<_, AdminClient<_>>(&offline, ErrorLog::default())?;
        self.client::<_, BaseConsumer<_>>(&offline, ErrorLog::default())?;
        Ok(())
    }

    /// A setting in `kafka.client`.
    pub fn given(&self, name: &str) -> Option<&str> {
        self.config.client.get(name).map(|value| value.expose())
    }

    /// Whether the group runs under the classic protocol.
    pub fn is_classic(&self) -> bool {
        self.given("group.protocol").is_none_or(|protocol| protocol == "classic")
    }

    /// The system's CA bundle, unless the settings name another. An OpenSSL that is linked in would look for it where
    /// it was built to.
    fn system_bundle(&self) -> Option<String> {
        let is_needed = self.given("security.protocol").is_some_and(|name| name.to_lowercase().ends_with("ssl"))
            && !self.config.client.keys().any(|name| name.starts_with("ssl.ca."))
            && std::env::var_os("SSL_CERT_DIR").is_none();
        is_needed.then(openssl_probe::probe)?.cert_file?.into_os_string().into_string().ok()
    }

    /// A client of any kind, whose `own` settings go above all others.
    pub fn client<C: ClientContext, T>(&self, own: &[(&str, &str)], context: C) -> Result<T>
    where
        T: FromClientConfigAndContext<C>,
    {
        let (given, classic, bundle) = (&self.config.client, self.is_classic(), self.system_bundle());
        let mut config = ClientConfig::new();
        let settings = (DEFAULTS.into_iter())
            .chain(CLASSIC_GROUP_DEFAULTS.into_iter().filter(|_| classic))
            .chain(bundle.as_deref().map(|bundle| ("ssl.ca.location", bundle)))
            .chain(given.iter().map(|(name, value)| (name.as_str(), value.expose())))
            .chain(FIXED)
            .chain([("bootstrap.servers", self.config.brokers.as_str()), ("group.id", self.config.group.as_str())])
            .chain(own.iter().copied());
        for (name, value) in settings {
            config.set(name, value);
        }
        config.create_with_context(context).map_err(|error| match error {
            // The error's own text holds the value, which may be a secret.
            KafkaError::ClientConfig(_, reason, name, _) => anyhow!("`kafka.client` setting {name:?}: {reason}"),
            KafkaError::ClientCreation(reason) => anyhow!("`kafka.client`: {reason}"),
            other => other.into(),
        })
    }
}

/// Logs what goes wrong in a cluster's clients, at a bounded rate, and remembers the latest.
#[derive(Clone, Default)]
pub struct ErrorLog(Arc<(Throttle, Mutex<Option<String>>)>);

impl ErrorLog {
    pub fn latest(&self) -> Option<String> {
        self.0.1.lock().unwrap().clone()
    }
}

impl ClientContext for ErrorLog {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        use RDKafkaErrorCode::{AllBrokersDown, AutoOffsetReset, PartitionEOF};
        // Readers act on the first two, and the third only sums up errors that say more.
        if matches!(error.rdkafka_error_code(), Some(PartitionEOF | AutoOffsetReset | AllBrokersDown)) {
            return;
        }
        let (throttle, latest) = &*self.0;
        *latest.lock().unwrap() = Some(reason.to_owned());
        if throttle.admits() {
            tracing::warn!("Kafka: {reason}");
        }
    }
}

impl ConsumerContext for ErrorLog {}
