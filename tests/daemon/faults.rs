//! Seeded faults, after which the output must be that of an undisturbed run, byte for byte, but for repeats.

use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rustix::process::Signal;

use crate::harness::{Broker, Client, Daemon, Rows, Tap, detect, eventually, eventually_equals};
use crate::{kafka, local, merge};

const ROWS: Rows = Rows { hosts: 6 };
const PARTITIONS: usize = 4;
const STEPS_A_FEED: usize = 20;
/// It is over before the first shift in the rows, which then raises an alert.
const LEARN_FOR: &str = "15m";
/// Enough for that alert to page.
const LEAST_STEPS: usize = 200;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    JoinOrLeave,
    PausePastTheSession,
    BrokerDown,
    RefusedDelivery,
    ReloadThenKill,
}

/// These time out members that live on, which the mock is safe for only under the newer protocol: see
/// [`Client::table`].
const TIMEOUTS: [Fault; 2] = [Fault::PausePastTheSession, Fault::BrokerDown];
const OTHER_FAULTS: [Fault; 4] = [Fault::Kill, Fault::JoinOrLeave, Fault::RefusedDelivery, Fault::ReloadThenKill];

#[test]
fn each_kind_of_fault_once() {
    Trial::new(1, Client::quick_table).run(&[&TIMEOUTS, &OTHER_FAULTS], 6);
}

#[test]
fn faults_under_the_default_protocol_and_assignor() {
    Trial::new(1, Client::table).run(&[&OTHER_FAULTS], 4);
}

#[test]
#[ignore = "takes about 8 minutes"]
fn two_hundred_faults() {
    let seed = std::env::var("SEED").map_or(2, |seed| seed.parse().unwrap());
    Trial::new(seed, Client::quick_table).run(&[&TIMEOUTS, &OTHER_FAULTS], 200);
}

#[test]
#[should_panic = "ended by itself"]
fn an_exit_that_nothing_else_notices_fails_a_test() {
    let daemon = Daemon::start(local::STREAM);
    // The daemon does not handle this signal. It ends as in a crash, but leaves no core file.
    daemon.signal(Signal::ALARM);
    eventually_equals(true, || daemon.request("GET", "/healthz").send().is_err());
}

/// Two instances with a split stream `s` and a merged stream `m`.
struct Trial {
    instances: [Daemon; 2],
    out: Tap,
    broker: Broker,
    kafka_table: String,
    random: SmallRng,
    steps: usize,
}

impl Trial {
    fn new(seed: u64, kafka_table: fn(&Client) -> String) -> Self {
        let topics = ["in", "scattered", "out", "regimed.s.changelog", "regimed.m.changelog", "regimed.m.journal"];
        let broker = Broker::with_short_sessions(&topics.map(|topic| (topic, PARTITIONS as i32)));
        let kafka_table = kafka_table(&broker);
        let instances = [(); 2].map(|()| Daemon::start(&config(&kafka_table, 1)));
        Self { instances, out: broker.tap("out"), broker, kafka_table, random: SmallRng::seed_from_u64(seed), steps: 0 }
    }

    fn run(&mut self, kinds: &[&[Fault]], count: usize) {
        let mut kinds = kinds.concat();
        for number in 0..count {
            if number % kinds.len() == 0 {
                kinds.shuffle(&mut self.random);
            }
            // Most faults should strike instances at work, and some should strike them in a rebalance or a restore.
            if number == 0 || self.random.random_bool(0.7) {
                self.await_output();
            }
            self.instances.iter_mut().for_each(Daemon::assert_no_exit);
            self.feed();
            self.linger(if number % 2 == 0 { 30 } else { 1500 });
            println!("fault {number}: {:?}", kinds[number % kinds.len()]);
            self.strike(kinds[number % kinds.len()], number);
        }
        self.feed();
        while self.steps < LEAST_STEPS {
            self.feed();
        }
        let flags = |stream| format!("--key host --stream {stream} --learn-for {LEARN_FOR}");
        let [split, merged] = ["s", "m"].map(|stream| detect(&flags(stream), &ROWS.text(0..self.steps)));
        let expected = &split | &merged;
        assert!(expected.iter().any(|record| record.contains(r#""type":"alert""#)), "the rows raise no alert");
        self.out.await_exactly(&expected);
        println!(
            "{count} faults: {} records as expected, and {} repeats",
            expected.len(),
            self.out.len() - expected.len()
        );
    }

    fn strike(&mut self, fault: Fault, number: usize) {
        let victim = if self.instances[1].is_running() { self.random.random_range(0..2) } else { 0 };
        match fault {
            Fault::Kill => self.crash(victim),
            Fault::JoinOrLeave if self.instances[1].is_running() => _ = self.instances[1].stop(),
            Fault::JoinOrLeave => self.instances[1].launch(),
            Fault::PausePastTheSession => {
                if !self.instances[1].is_running() {
                    self.instances[1].launch();
                }
                self.instances[victim].signal(Signal::STOP);
                self.feed();
                eventually_equals(2 * PARTITIONS, || self.instances[1 - victim].count("regimed_units", ""));
                self.feed();
                self.instances[victim].signal(Signal::CONT);
            }
            Fault::BrokerDown => {
                self.broker.mock.broker_down(1).unwrap();
                self.linger(4000);
                self.broker.mock.broker_up(1).unwrap();
            }
            Fault::RefusedDelivery => {
                // The instances hold still, so that the refusals meet their records and not the test's rows.
                self.signal_all(Signal::STOP);
                self.feed();
                let refusals = [RDKafkaRespErr::RD_KAFKA_RESP_ERR_INVALID_RECORD; 2];
                self.broker.mock.request_errors(RDKafkaApiKey::Produce, &refusals);
                let before = self.out.len();
                self.signal_all(Signal::CONT);
                eventually(|| (self.out.len() > before).then_some(()).ok_or("no output".into()));
                self.broker.mock.clear_request_errors(RDKafkaApiKey::Produce);
            }
            Fault::ReloadThenKill => {
                self.instances[victim].reload(&config(&self.kafka_table, 2 + number));
                self.feed();
                self.linger(400);
                self.crash(victim);
            }
        }
    }

    fn crash(&mut self, victim: usize) {
        self.instances[victim].kill();
        self.instances[victim].launch();
    }

    fn signal_all(&self, signal: Signal) {
        self.instances.iter().filter(|instance| instance.is_running()).for_each(|instance| instance.signal(signal));
    }

    /// In `scattered`, a series moves to another partition with each feed.
    fn feed(&mut self) {
        let steps = self.steps..self.steps + STEPS_A_FEED;
        self.broker.send_rows("in", ROWS, steps.clone(), |host, _| host % PARTITIONS);
        self.broker.send_rows("scattered", ROWS, steps, |host, step| (host + step / STEPS_A_FEED) % PARTITIONS);
        self.steps += STEPS_A_FEED;
    }

    fn await_output(&mut self) {
        let before = self.out.len();
        self.feed();
        eventually(|| (self.out.len() > before).then_some(()).ok_or("no output".into()));
    }

    /// Chooses the moment of a fault. Nothing is waited for.
    fn linger(&mut self, most_milliseconds: u64) {
        std::thread::sleep(Duration::from_millis(self.random.random_range(0..most_milliseconds)));
    }
}

/// Each `idle_days` is a new generation of settings that gives the same records.
fn config(kafka_table: &str, idle_days: usize) -> String {
    let settings = format!("detector = {{ learn_for = '{LEARN_FOR}' }}\nlimits = {{ idle = '{}h' }}", 24 * idle_days);
    let merged = merge::STREAM.replace("'s'", "'m'").replace("'in'", "'scattered'");
    [kafka_table, kafka::STREAM, &settings, &merged, &settings].concat()
}
