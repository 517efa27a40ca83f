//! A process that reads the topic `in` and writes `out`, on a mock cluster of its own in this process.

use std::ffi::OsStr;
use std::process::{Child, Command};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use rustix::process::Pid;

use crate::copy_loop;
use crate::harness::{Broker, Daemon};

pub struct Contender {
    pub name: &'static str,
    pub process: Process,
    pub broker: Broker,
    partitions: usize,
}

pub enum Process {
    Daemon(Daemon),
    CopyLoop(Child),
}

impl Contender {
    /// With `partitioned`, the daemon is promised that each key stays in one partition.
    pub fn daemon(partitions: usize, partitioned: bool) -> Self {
        let broker = Broker::with_partitions(partitions as i32);
        let stream = format!(
            "[[stream]]\nname = 's'\nkey = ['host']\npublish = {{ states = 'out' }}\n\
             source = {{ kind = 'kafka', topic = 'in', format = 'json', partitioned = {partitioned} }}"
        );
        let daemon = Daemon::start(&(broker.table_with("'session.timeout.ms' = 120000") + &stream));
        daemon.await_count("regimed_units", "", partitions);
        daemon.await_ready();
        Self {
            name: if partitioned { "regimed" } else { "regimed, merged" },
            process: Process::Daemon(daemon),
            broker,
            partitions,
        }
    }

    pub fn rust_loop(partitions: usize) -> Self {
        Self::copy_loop("copy loop in Rust", std::env::current_exe().unwrap(), copy_loop::ROLE, partitions)
    }

    /// Present if `PYTHON` names an interpreter.
    pub fn python_loop(partitions: usize) -> Option<Self> {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/daemon/copy_loop.py");
        std::env::var_os("PYTHON").map(|python| Self::copy_loop("copy loop in Python", python, script, partitions))
    }

    fn copy_loop(name: &'static str, program: impl AsRef<OsStr>, argument: &str, partitions: usize) -> Self {
        let broker = Broker::with_partitions(partitions as i32);
        let process = Command::new(program).args([argument, &broker.address, &partitions.to_string()]).spawn().unwrap();
        Self { name, process: Process::CopyLoop(process), broker, partitions }
    }

    pub fn pid(&self) -> Pid {
        match &self.process {
            Process::Daemon(daemon) => daemon.pid(),
            Process::CopyLoop(child) => Pid::from_child(child),
        }
    }

    /// What shows that a daemon did all of its work.
    pub fn remark(&self) -> String {
        let Process::Daemon(daemon) = &self.process else { return String::new() };
        let checkpoints = daemon.count("regimed_checkpoints_total", "") - self.partitions;
        format!(" ({checkpoints} checkpoints, at most {} MiB)", daemon.memory("VmHWM") >> 20)
    }

    pub fn send(&self, key: usize, partition: usize, row: &[u8]) {
        self.broker.queue(
            "in",
            partition % self.partitions,
            Some(itoa::Buffer::new().format(key).as_bytes()),
            Some(row),
        );
    }

    /// How many records it has written.
    pub fn written(&self) -> usize {
        (0..self.partitions).map(|partition| self.broker.bounds("out", partition as i32).end as usize).sum()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Self::CopyLoop(child) = self {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

/// Reads the first `partitions` of `topic`. The mock holds a fetch that finds nothing for all of `wait_ms`.
pub fn consumer(brokers: &str, topic: &str, partitions: usize, wait_ms: u32) -> BaseConsumer {
    let mut settings = ClientConfig::new();
    settings.set("bootstrap.servers", brokers).set("group.id", "bench").set("enable.auto.commit", "false");
    let consumer: BaseConsumer =
        settings.set("fetch.wait.max.ms", wait_ms.to_string()).set("fetch.queue.backoff.ms", "10").create().unwrap();
    let mut assignment = TopicPartitionList::new();
    (0..partitions)
        .for_each(|number| assignment.add_partition_offset(topic, number as i32, Offset::Beginning).unwrap());
    consumer.assign(&assignment).unwrap();
    consumer
}
