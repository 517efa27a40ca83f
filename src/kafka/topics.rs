//! The topics that a stream needs, and which way it runs on them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};

use super::client::{ErrorLog, REQUEST_TIMEOUT};
use super::metadata::{Metadata, Topic};
use crate::config::StreamConfig;

/// How long a broker that answers no admin call can hold up the first start.
const ADMIN_TIMEOUT: Duration = Duration::from_secs(2);
/// The broker's own `default.replication.factor`.
const DEFAULT_REPLICATION: TopicReplication = TopicReplication::Fixed(-1);
/// Compaction passes over the open segment, so short segments keep a restore short.
const CHANGELOG_SETTINGS: [(&str, &str); 3] =
    [("cleanup.policy", "compact"), ("segment.bytes", "67108864"), ("segment.ms", "3600000")];

/// The topics of a stream whose source is Kafka.
#[derive(Clone)]
pub struct StreamTopics {
    pub source: Topic,
    pub changelog: Topic,
    /// Present if the source's partitions are merged.
    pub journal: Option<Topic>,
}

/// A topic that regimed writes to.
pub struct TopicSpec {
    pub name: String,
    pub compacted: bool,
}

impl TopicSpec {
    pub fn describe(&self) -> String {
        format!("topic {}{}", self.name, if self.compacted { " with cleanup.policy=compact" } else { "" })
    }
}

/// Looks at a cluster's topics, and creates those that are missing, but never a source.
pub struct Topics {
    pub metadata: Arc<Metadata>,
}

impl Topics {
    pub fn new(metadata: Arc<Metadata>) -> Self {
        Self { metadata }
    }

    /// The topics that `stream` writes to, if its source has so many partitions.
    pub fn specs(&self, stream: &StreamConfig, partitions: i32) -> Vec<TopicSpec> {
        let mut specs = Vec::new();
        if stream.kafka().is_some() {
            specs.push(TopicSpec { name: self.own_name(stream, "changelog"), compacted: true });
            if stream.route(Some(partitions)).is_merged() {
                specs.push(TopicSpec { name: self.own_name(stream, "journal"), compacted: false });
            }
        }
        specs.extend(stream.publish.topics().map(|name| TopicSpec { name: name.to_owned(), compacted: false }));
        specs
    }

    /// Makes sure of all the topics of `stream`.
    pub fn prepare(&self, stream: &StreamConfig) -> Result<Option<StreamTopics>> {
        let source = stream.kafka().map(|source| self.source(&source.topic)).transpose()?;
        let partitions = source.as_ref().map_or(1, |source| source.partitions);
        let mut topics = self.ensure(&self.specs(stream, partitions), partitions)?.into_iter();
        Ok(source.zip(topics.next()).map(|(source, changelog)| StreamTopics {
            source,
            changelog,
            journal: topics.find(|topic| topic.name == self.own_name(stream, "journal")),
        }))
    }

    /// Fails if the broker says that retention would delete the topic's checkpoints.
    pub fn ensure_compacted(&self, name: &str) -> Result<()> {
        let Some(policy) = self.settings(&[name], "cleanup.policy")?.pop() else { return Ok(()) };
        ensure!(
            policy == "compact",
            "topic {name} has cleanup.policy={policy}, and loses checkpoints unless it is compact"
        );
        Ok(())
    }

    /// The least `max.message.bytes` of the topics that `stream` writes to, as far as the broker tells.
    pub fn message_limit(&self, stream: &StreamConfig, partitions: i32) -> Option<usize> {
        let specs = self.specs(stream, partitions);
        let names: BTreeSet<_> = specs.iter().map(|spec| spec.name.as_str()).collect();
        let limits = self.settings(&Vec::from_iter(names), "max.message.bytes").ok()?;
        limits.iter().filter_map(|limit| limit.parse().ok()).min()
    }

    /// The values of one setting, for those of the topics that may be described.
    fn settings(&self, names: &[&str], setting: &str) -> Result<Vec<String>> {
        // A broker that does not know the request says so at once, but only if it is asked directly.
        let broker = names.first().and_then(|name| self.metadata.last_status(name)?.broker);
        let asked: Vec<_> = names.iter().map(|name| ResourceSpecifier::Topic(name)).collect();
        let described = block_on(self.admin()?.describe_configs(&asked, &admin_options().broker_id(broker)))?;
        Ok(described.into_iter().flatten().flatten().filter_map(|topic| topic.get(setting)?.value.clone()).collect())
    }

    fn own_name(&self, stream: &StreamConfig, role: &str) -> String {
        format!("{}.{}.{role}", self.metadata.cluster.config.group, stream.name)
    }

    fn source(&self, name: &str) -> Result<Topic> {
        self.metadata.find(name)?.with_context(|| format!("topic {name} does not exist"))
    }

    fn ensure(&self, specs: &[TopicSpec], partitions: i32) -> Result<Vec<Topic>> {
        let found = specs.iter().map(|topic| self.metadata.find(&topic.name)).collect::<Result<Vec<_>>>()?;
        let missing = specs.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(spec, _)| {
            let mut topic = NewTopic::new(&spec.name, partitions, DEFAULT_REPLICATION);
            topic.config.extend(CHANGELOG_SETTINGS.into_iter().filter(|_| spec.compacted));
            topic
        });
        let missing: Vec<_> = missing.collect();
        if missing.is_empty() {
            return Ok(found.into_iter().flatten().collect());
        }

        let admin = self.admin()?;
        let answer = block_on(admin.create_topics(&missing, &admin_options()))?;
        let mut topics = Vec::new();
        for spec in specs {
            let refusal = match &answer {
                Ok(results) => results.iter().find_map(|result| match result {
                    Err((name, code)) if *name == spec.name => Some(code.to_string()),
                    _ => None,
                }),
                Err(error) => Some(error.to_string()),
            };
            // A broker that refuses may create the topic with its default settings, which do not suit a changelog.
            let unfit = spec.compacted && answer.is_ok();
            if !unfit {
                let _ = admin.inner().fetch_metadata(Some(&spec.name), REQUEST_TIMEOUT);
            }
            let topic = self.metadata.find(&spec.name)?;
            topics.push(topic.with_context(|| match refusal {
                Some(refusal) => format!("it needs {}, and could not create it: {refusal}", spec.describe()),
                None => format!("topic {} is being created", spec.name),
            })?);
        }
        Ok(topics)
    }

    /// Asking this client about a topic makes a broker create it, if the broker is set to.
    fn admin(&self) -> Result<AdminClient<ErrorLog>> {
        let cluster = &self.metadata.cluster;
        cluster.client(&[("allow.auto.create.topics", "true")], cluster.errors.clone())
    }
}

fn admin_options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(ADMIN_TIMEOUT))
}

fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().build()?.block_on(future))
}
