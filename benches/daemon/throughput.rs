//! The CPU time of a message from Kafka to Kafka. The contenders take turns, so that all meet the same noise.

use rustix::process::{Signal, kill_process};

use crate::contender::Contender;
use crate::cpu_seconds;
use crate::feed::{time_of, write_row};
use crate::harness::eventually_equals;

const PARTITIONS: usize = 16;
/// A backlog that the mock's retention holds.
const ROUND: usize = 500_000;

/// A contender that runs only during its rounds.
struct Runner {
    contender: Contender,
    keys: usize,
    /// Whether a key's rows are spread over the partitions.
    scatters: bool,
    sent: usize,
    cpu_at_start: f64,
}

impl Runner {
    fn new(contender: Contender, keys: usize) -> Self {
        kill_process(contender.pid(), Signal::STOP).unwrap();
        Self { cpu_at_start: cpu_seconds(contender.pid()), contender, keys, scatters: false, sent: 0 }
    }

    fn round(&mut self) {
        let (Self { contender, keys, .. }, mut row) = (&*self, Vec::new());
        for number in self.sent..self.sent + ROUND {
            row.clear();
            write_row(&mut row, number, *keys, time_of(number, *keys));
            contender.send(number % keys, if self.scatters { number / 7 } else { number % keys }, &row);
        }
        contender.broker.flush();
        kill_process(contender.pid(), Signal::CONT).unwrap();
        eventually_equals(self.sent + ROUND, || contender.written());
        kill_process(contender.pid(), Signal::STOP).unwrap();
        self.sent += ROUND;
    }

    /// Prints the microseconds a message, and returns them.
    fn finish(self) -> f64 {
        let Self { contender, keys, sent, cpu_at_start, .. } = self;
        let cost = (cpu_seconds(contender.pid()) - cpu_at_start) * 1e6 / sent as f64;
        kill_process(contender.pid(), Signal::CONT).unwrap();
        println!("{}, {keys} keys: {cost:.2} µs a message{}", contender.name, contender.remark());
        cost
    }
}

pub fn beside_copy_loops() {
    let mut ours = Runner::new(Contender::daemon(PARTITIONS, true), 100);
    let merged = Runner { scatters: true, ..Runner::new(Contender::daemon(PARTITIONS, false), 100) };
    let loops = [Contender::rust_loop(PARTITIONS)].into_iter().chain(Contender::python_loop(PARTITIONS));
    let mut others: Vec<_> = loops.map(|contender| Runner::new(contender, 100)).chain([merged]).collect();
    for _ in 0..8 {
        ours.round();
        others.iter_mut().for_each(Runner::round);
    }
    let ours = ours.finish();
    others.into_iter().for_each(|other| println!("  regimed takes {:.2} times that", ours / other.finish()));
}

/// Each of the many keys gets enough rows for a checkpoint.
pub fn many_keys() {
    let (mut few, mut many) = (
        Runner::new(Contender::daemon(PARTITIONS, true), 100),
        Runner::new(Contender::daemon(PARTITIONS, true), 100_000),
    );
    for _ in 0..12 {
        few.round();
        (0..4).for_each(|_| many.round());
    }
    let few = few.finish();
    println!("  {:.2} times the cost at 100 keys", many.finish() / few);
}
