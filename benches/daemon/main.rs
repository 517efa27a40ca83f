//! The daemon's speed and memory, as a real process. Linux only.
//!
//! `cargo bench --bench daemon [-- PART...]`, where the parts are `kafka`, `keys`, `merge`, `latency` and `local`.
//! With `PYTHON` naming an interpreter that has confluent-kafka, `kafka` also times a Python copy loop.

#[path = "../../tests/daemon/harness/mod.rs"]
mod harness;
#[path = "../../tests/support/mod.rs"]
mod support;

mod kafka;
mod local;

use std::io::Write;

use rustix::process::Pid;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [role, brokers] = arguments.as_slice()
        && kafka::COPY_LOOPS.contains(&role.as_str())
    {
        kafka::copy_loop(role, brokers);
    }
    let parts: [(&str, fn()); 5] = [
        ("kafka", kafka::beside_copy_loops),
        ("keys", kafka::many_keys),
        ("merge", kafka::merged),
        ("latency", kafka::latency),
        ("local", local::all),
    ];
    for (name, part) in parts {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            part();
        }
    }
}

/// The user and system time of all of a process's threads.
fn cpu_seconds(pid: Pid) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).unwrap();
    let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

/// Writes row `number` of a feed in which `keys` noisy series take turns, and each moves between two levels.
fn write_row(out: &mut Vec<u8>, number: usize, keys: usize, time: u64) {
    let (key, step) = (number % keys, number / keys);
    let bits = (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let noise: u64 = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).to_le_bytes().map(u64::from).iter().sum();
    let value = noise + if ((step + key) / 1000).is_multiple_of(2) { 10_000 } else { 13_000 };
    write!(out, r#"{{"host":"host-{key}","ts":{time},"latency_ms":{}.{:03}}}"#, value / 1000, value % 1000).unwrap();
}

/// The time of row `number` if each key reports every 15 s.
fn time_of(number: usize, keys: usize) -> u64 {
    (1_700_000_000 + 15 * (number / keys)) as u64
}
