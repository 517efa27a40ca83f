//! Kafka to Kafka, on a mock cluster in this process.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Broker, Daemon, eventually};
use crate::{cpu_seconds, time_of, write_row};

/// The roles in which this program is a copy loop: one that parses and writes JSON, and one that moves bytes.
pub const COPY_LOOPS: [&str; 2] = ["rust-json", "rust-bytes"];
const PARTITIONS: usize = 16;
/// A backlog that the mock's retention holds.
const ROUND: usize = 500_000;
/// About the size of a state record here.
const RECORD_BYTES: usize = 360;

fn broker() -> Broker {
    Broker::with_partitions(PARTITIONS as i32)
}

fn start(broker: &Broker, source: &str) -> Daemon {
    let stream = format!(
        "[[stream]]\nname = 's'\nsource = {{ kind = 'kafka', topic = 'in', format = 'json', {source} }}\n\
         key = ['host']\npublish = {{ states = 'out' }}"
    );
    let daemon = Daemon::start(&(broker.table_with("'session.timeout.ms' = 120000") + &stream));
    daemon.await_count("regimed_units", "", PARTITIONS);
    daemon.await_ready();
    daemon
}

/// The CPU microseconds a message that a process takes over `rounds` backlogs.
fn cost(broker: &Broker, pid: Pid, keys: usize, rounds: usize, place: fn(usize, usize) -> usize) -> f64 {
    let (before, mut row) = (cpu_seconds(pid), Vec::new());
    for round in 0..rounds {
        kill_process(pid, Signal::STOP).unwrap();
        for number in round * ROUND..(round + 1) * ROUND {
            row.clear();
            write_row(&mut row, number, keys, time_of(number, keys));
            let key = (number % keys).to_string();
            broker.queue("in", place(number, keys) % PARTITIONS, Some(key.as_bytes()), Some(&row));
        }
        broker.flush();
        kill_process(pid, Signal::CONT).unwrap();
        eventually(|| {
            let out: i64 = (0..PARTITIONS).map(|partition| broker.bounds("out", partition as i32).end).sum();
            (out as usize >= (round + 1) * ROUND).then_some(()).ok_or(format!("{out} records"))
        });
    }
    (cpu_seconds(pid) - before) * 1e6 / (rounds * ROUND) as f64
}

fn by_key(number: usize, keys: usize) -> usize {
    number % keys
}

fn daemon_cost(keys: usize, rounds: usize) -> f64 {
    let broker = broker();
    let daemon = start(&broker, "partitioned = true");
    let cost = cost(&broker, daemon.pid(), keys, rounds, by_key);
    let checkpoints = daemon.count("regimed_checkpoints_total", "") - PARTITIONS;
    let (record, peak) = (last_record_bytes(&broker), daemon.memory("VmHWM") >> 20);
    println!(
        "regimed, {keys} keys: {cost:.2} µs a message ({checkpoints} checkpoints, {record} B records, {peak} MiB)"
    );
    cost
}

fn last_record_bytes(broker: &Broker) -> usize {
    let consumer = consumer(&broker.address, "out", 1, Offset::OffsetTail(1));
    consumer.poll(None).unwrap().unwrap().payload_len()
}

fn loop_cost(name: &str, mut command: Command) -> f64 {
    let broker = broker();
    let mut process = command.arg(&broker.address).spawn().unwrap();
    let cost = cost(&broker, Pid::from_child(&process), 100, 4, by_key);
    process.kill().unwrap();
    process.wait().unwrap();
    println!("{name} copy loop: {cost:.2} µs a message");
    cost
}

pub fn beside_copy_loops() {
    let ours = daemon_cost(100, 12);
    for role in COPY_LOOPS {
        let mut rust = Command::new(std::env::current_exe().unwrap());
        rust.arg(role);
        println!("  regimed takes {:.2} times that", ours / loop_cost(role, rust));
    }
    if let Some(python) = std::env::var_os("PYTHON") {
        let mut python = Command::new(python);
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/daemon/copy_loop.py"));
        println!("  regimed takes {:.2} times that", ours / loop_cost("python", python));
    }
}

/// Enough rows a key for a checkpoint.
pub fn many_keys() {
    let few = daemon_cost(100, 6);
    println!("  {:.2} times the cost at 100 keys", daemon_cost(100_000, 42) / few);
}

pub fn merged() {
    let broker = broker();
    let daemon = start(&broker, "partitioned = false");
    let cost = cost(&broker, daemon.pid(), 100, 6, |number, _| number / 7);
    println!("regimed, 100 keys, merged: {cost:.2} µs a message ({} MiB)", daemon.memory("VmHWM") >> 20);
}

/// From a row's making to its record's arrival at a consumer, for the keys of one output partition.
pub fn latency() {
    const KEYS: usize = 1000;
    let rate = std::env::var("RATE").map_or(100_000.0, |rate| rate.parse().unwrap());
    let broker = broker();
    let daemon = start(&broker, "partitioned = true");
    let (consumer, done) = (consumer(&broker.address, "out", 1, Offset::Beginning), AtomicBool::new(false));
    let mut delays = std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut delays = Vec::new();
            while !done.load(Ordering::Relaxed) {
                let Some(Ok(message)) = consumer.poll(Duration::from_millis(100)) else { continue };
                let text = message.payload_view::<str>().unwrap().unwrap();
                let made = text.split_once(r#""ts":""#).unwrap().1.split_once('"').unwrap().0.parse().unwrap();
                delays.push(Timestamp::now().duration_since(made).as_secs_f64() * 1e3);
            }
            delays
        });
        let (started, mut sent, mut row) = (Instant::now(), 0, Vec::new());
        while started.elapsed() < Duration::from_secs(25) {
            let (due, now) = ((started.elapsed().as_secs_f64() * rate) as usize, Timestamp::now().as_nanosecond());
            for number in sent..due {
                row.clear();
                write_row(&mut row, number, KEYS, now as u64);
                broker.queue("in", number % KEYS % PARTITIONS, None, Some(&row));
            }
            sent = due;
            broker.serve();
            std::thread::sleep(Duration::from_millis(1));
        }
        done.store(true, Ordering::Relaxed);
        reader.join().unwrap()
    });
    delays.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percent| delays[delays.len() * percent / 100]);
    let checkpoints = daemon.count("regimed_checkpoints_total", "") - PARTITIONS;
    println!("latency at {rate} messages a second: median {median:.1} ms, p99 {p99:.1} ms ({checkpoints} checkpoints)");
}

fn consumer(brokers: &str, topic: &str, partitions: usize, offset: Offset) -> BaseConsumer {
    let mut settings = ClientConfig::new();
    settings.set("bootstrap.servers", brokers).set("group.id", "bench").set("enable.auto.commit", "false");
    let wait = if topic == "out" { "1" } else { "10" };
    let consumer: BaseConsumer =
        settings.set("fetch.wait.max.ms", wait).set("fetch.queue.backoff.ms", "10").create().unwrap();
    let mut assignment = TopicPartitionList::new();
    (0..partitions).for_each(|number| assignment.add_partition_offset(topic, number as i32, offset).unwrap());
    consumer.assign(&assignment).unwrap();
    consumer
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Row<'a> {
    host: &'a str,
    ts: u64,
    latency_ms: f64,
}

/// The least that any program does: read each message, and write a record of the daemon's size under its key.
pub fn copy_loop(role: &str, brokers: &str) -> ! {
    let consumer = consumer(brokers, "in", PARTITIONS, Offset::Beginning);
    let mut settings = ClientConfig::new();
    let producer: BaseProducer =
        settings.set("bootstrap.servers", brokers).set("enable.idempotence", "true").create().unwrap();
    let mut value = Vec::new();
    loop {
        for _ in 0..100 {
            let Some(Ok(message)) = consumer.poll(Duration::from_millis(10)) else { break };
            value.clear();
            if role == COPY_LOOPS[0] {
                let row: Row = serde_json::from_slice(message.payload().unwrap()).unwrap();
                serde_json::to_writer(&mut value, &row).unwrap();
            } else {
                value.extend_from_slice(message.payload().unwrap());
            }
            value.resize(RECORD_BYTES, b' ');
            while producer.send(BaseRecord::to("out").key(message.key().unwrap()).payload(&value[..])).is_err() {
                producer.poll(Duration::from_millis(5));
            }
        }
        producer.poll(Duration::ZERO);
    }
}
