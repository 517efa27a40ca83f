//! The daemon's speed and memory, as a real process. Linux only.
//!
//! `cargo bench --bench daemon [-- PART...]` runs the parts that `main` names, or all of them.
//! With `PYTHON` naming an interpreter that has confluent-kafka, `kafka` also times a Python copy loop. `RATE` and
//! `KEYS` set the load of `latency`, and `KEYS` that of `memory`.

#[path = "../../tests/daemon/harness/mod.rs"]
mod harness;
#[path = "../../tests/support/mod.rs"]
mod support;

mod contender;
mod copy_loop;
mod feed;
mod http;
mod latency;
mod prometheus;
mod throughput;

use rustix::process::Pid;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [role, brokers, partitions] = arguments.as_slice()
        && role == copy_loop::ROLE
    {
        copy_loop::run(brokers, partitions.parse().unwrap());
    }
    let parts: [(&str, fn()); 6] = [
        ("kafka", throughput::beside_copy_loops),
        ("keys", throughput::many_keys),
        ("latency", latency::beside_copy_loop),
        ("http", http::ingest),
        ("memory", http::many_keys),
        ("prometheus", prometheus::backfill),
    ];
    for (name, part) in parts {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            part();
        }
    }
}

/// The number in an environment variable.
fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |number| number.parse().unwrap())
}

/// The user and system time of all of a process's threads.
fn cpu_seconds(pid: Pid) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).unwrap();
    let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}
