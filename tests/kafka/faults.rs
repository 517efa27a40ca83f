//! Seeded faults on three nodes, after which the output must be that of an undisturbed run, but for repeats.
//!
//! `FAULTS` says how many, and `SEED` which.

use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::cluster::Cluster;
use crate::fixture::{Fixture, MERGED, SPLIT};
use crate::harness::{Daemon, Rows, Tap, eventually, eventually_equals};

const ROWS: Rows = Rows { hosts: 6 };
const PARTITIONS: usize = 3;
const STEPS_A_FEED: usize = 10;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    FreezePastTheSession,
    JoinOrLeave,
    RestartBroker,
    KillBroker,
}

#[test]
#[ignore = "needs Apache Kafka"]
fn seeded_faults_lose_nothing_and_repeat_only_identical_records() {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (count, mut random) = (number("FAULTS", 10), SmallRng::seed_from_u64(number("SEED", 1) as u64));
    let cluster = Cluster::new(3, "min.insync.replicas=2", "");
    let classic = "'session.timeout.ms' = 6000";
    let mut streams = [("split", classic, SPLIT), ("merged", "'group.protocol' = 'consumer'", MERGED)]
        .map(|(name, client, source)| Stream::start(&cluster, name, client, source));

    let mut kinds =
        [Fault::Kill, Fault::FreezePastTheSession, Fault::JoinOrLeave, Fault::RestartBroker, Fault::KillBroker];
    for number in 0..count {
        if number % kinds.len() == 0 {
            kinds.shuffle(&mut random);
        }
        // Most faults should strike instances at work, and some should strike them in a rebalance or a restore.
        if number == 0 || random.random_bool(0.7) {
            streams.iter_mut().for_each(Stream::await_output);
        }
        streams.iter_mut().for_each(Stream::feed);
        std::thread::sleep(Duration::from_millis(random.random_range(0..if number % 2 == 0 { 30 } else { 1500 })));
        let (fault, victim) = (kinds[number % kinds.len()], random.random_range(0..2));
        println!("fault {number}: {fault:?}");
        match fault {
            Fault::Kill => streams.iter_mut().for_each(|stream| stream.crash(victim)),
            Fault::JoinOrLeave => streams.iter_mut().for_each(Stream::join_or_leave),
            Fault::FreezePastTheSession => {
                streams.iter_mut().for_each(|stream| stream.freeze(victim));
                streams.iter_mut().for_each(|stream| stream.wake_once_replaced(victim));
            }
            Fault::RestartBroker | Fault::KillBroker => {
                // Node 1 is the only controller, without which no other node can be made a leader.
                let node = 2 + victim;
                let kafka = &streams[0].kafka;
                eventually_equals(true, || kafka.leaders(&kafka.source).iter().all(|&(_, in_sync)| in_sync == 3));
                cluster.stop(node, if matches!(fault, Fault::KillBroker) { Signal::KILL } else { Signal::TERM });
                streams.iter_mut().for_each(Stream::feed);
                cluster.start(node);
            }
        }
    }
    for stream in &mut streams {
        stream.feed();
        let expected = ROWS.records("s", 0..stream.steps);
        stream.out.await_exactly(&expected);
        println!(
            "{}: {} records, and {} repeats",
            stream.kafka.name,
            expected.len(),
            stream.out.len() - expected.len()
        );
    }
}

/// A stream in a group of two instances.
struct Stream<'a> {
    instances: [Daemon; 2],
    out: Tap,
    kafka: Fixture<'a>,
    is_scattered: bool,
    steps: usize,
}

impl<'a> Stream<'a> {
    fn start(cluster: &'a Cluster, name: &'a str, client: &str, source: &str) -> Self {
        let kafka = Fixture::on(cluster, name);
        [&kafka.source, &kafka.out].iter().for_each(|topic| kafka.create(topic, PARTITIONS as i32, &[]));
        let instances = [(); 2].map(|()| Daemon::start(&kafka.config(client, source)));
        Self { instances, out: kafka.tap(&kafka.out), kafka, is_scattered: source == MERGED, steps: 0 }
    }

    /// If the stream is merged, a series moves to another partition with each feed.
    fn feed(&mut self) {
        self.instances.iter_mut().for_each(Daemon::assert_no_exit);
        let shift = if self.is_scattered { self.steps / STEPS_A_FEED } else { 0 };
        let steps = self.steps..self.steps + STEPS_A_FEED;
        self.kafka.send_rows(&self.kafka.source, ROWS, steps, |host, _| (host + shift) % PARTITIONS);
        self.steps += STEPS_A_FEED;
    }

    fn await_output(&mut self) {
        let before = self.out.len();
        self.feed();
        eventually(|| (self.out.len() > before).then_some(()).ok_or("no output".into()));
    }

    fn crash(&mut self, victim: usize) {
        let victim = if self.instances[victim].is_running() { victim } else { 0 };
        self.instances[victim].kill();
        self.instances[victim].launch();
    }

    fn join_or_leave(&mut self) {
        if self.instances[1].is_running() { _ = self.instances[1].stop() } else { self.instances[1].launch() }
    }

    fn freeze(&mut self, victim: usize) {
        if !self.instances[1].is_running() {
            self.instances[1].launch();
        }
        self.instances[victim].signal(Signal::STOP);
        self.feed();
    }

    fn wake_once_replaced(&mut self, victim: usize) {
        self.instances[1 - victim].await_count("regimed_units", "", PARTITIONS);
        self.feed();
        self.instances[victim].signal(Signal::CONT);
    }
}
