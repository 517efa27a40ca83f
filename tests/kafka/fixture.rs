//! One test's topics and group on a cluster that others may use too.

use std::ops::{Deref, Range};

use rdkafka::admin::{AdminOptions, NewPartitions, NewTopic, TopicReplication};

use crate::cluster::Cluster;
use crate::harness::{Client, PATIENCE, Rows, eventually, eventually_equals};

/// Each series stays in one partition, and each partition is a unit.
pub const SPLIT: &str = "partitioned = true";
pub const MERGED: &str = "partitioned = false";

/// A stream `s` in the group `NAME`, from `NAME.in` to `NAME.out`.
pub struct Fixture<'a> {
    pub cluster: &'a Cluster,
    pub name: &'a str,
    pub source: String,
    pub out: String,
    pub changelog: String,
    client: Client,
}

impl<'a> Fixture<'a> {
    /// With no topics yet.
    pub fn on(cluster: &'a Cluster, name: &'a str) -> Self {
        let [source, out, changelog] = ["in", "out", "s.changelog"].map(|topic| format!("{name}.{topic}"));
        Self { cluster, name, source, out, changelog, client: Client::new(&cluster.address) }
    }

    /// On the shared cluster, with a source of so many partitions and a topic to publish to.
    pub fn new(name: &'a str, partitions: i32) -> Self {
        let fixture = Self::on(Cluster::shared(), name);
        fixture.create(&fixture.source, partitions, &[]);
        fixture.create(&fixture.out, 1, &[]);
        fixture
    }

    /// `client` goes into `kafka.client`, and `source` into the stream's `source`.
    pub fn config(&self, client: &str, source: &str) -> String {
        let Self { name, source: topic, out, .. } = self;
        format!(
            "{}group = '{name}'\n[[stream]]\nname = 's'\nkey = ['host']\n\
             source = {{ kind = 'kafka', topic = '{topic}', format = 'json', {source} }}\n\
             publish = {{ states = '{out}', changes = '{out}', alerts = '{out}' }}\n",
            self.table_with(client)
        )
    }

    /// Sends each host's rows to one of so many partitions.
    pub fn feed(&self, rows: Rows, steps: Range<usize>, partitions: usize) {
        // A new client knows the topic as it is now.
        Client::new(&self.address).send_rows(&self.source, rows, steps, |host, _| host % partitions);
    }

    /// With a replica on every node.
    pub fn create(&self, name: &str, partitions: i32, settings: &[(&str, &str)]) {
        self.create_topic(NewTopic::new(name, partitions, TopicReplication::Fixed(-1)), settings);
    }

    /// With the nodes of each partition, of which the first leads.
    pub fn create_on(&self, name: &str, nodes: &[&[i32]], settings: &[(&str, &str)]) {
        self.create_topic(NewTopic::new(name, nodes.len() as i32, TopicReplication::Variable(nodes)), settings);
    }

    pub fn delete(&self, name: &str) {
        block_on(self.cluster.admin.delete_topics(&[name], &options())).unwrap().remove(0).unwrap();
    }

    pub fn grow_source(&self, partitions: usize) {
        let request = NewPartitions::new(&self.source, partitions);
        block_on(self.cluster.admin.create_partitions([&request], &options())).unwrap().remove(0).unwrap();
        eventually_equals(partitions, || self.leaders(&self.source).len());
    }

    /// The leader of each partition of a topic, and how many replicas are in sync. Asking creates no topic.
    pub fn leaders(&self, name: &str) -> Vec<(i32, usize)> {
        let client = self.cluster.admin.inner();
        let metadata = eventually(|| client.fetch_metadata(None, PATIENCE / 60).map_err(|error| error.to_string()));
        let topic = metadata.topics().iter().filter(|topic| topic.name() == name);
        topic
            .flat_map(|topic| topic.partitions())
            .map(|partition| (partition.leader(), partition.isr().len()))
            .collect()
    }

    fn create_topic<'t>(&self, mut topic: NewTopic<'t>, settings: &[(&'t str, &'t str)]) {
        topic.config.extend(settings);
        block_on(self.cluster.admin.create_topics([&topic], &options())).unwrap().remove(0).unwrap();
        eventually_equals(topic.num_partitions as usize, || self.leaders(topic.name).len());
    }
}

impl Deref for Fixture<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

pub fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE))
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}
