//! Rows by HTTP, and what a daemon that holds many keys costs in memory, scrapes, pages and restarts.

use std::io::Write;
use std::ops::Range;
use std::time::Instant;

use crate::feed::{level, time_of, write_row};
use crate::harness::{Daemon, eventually_equals};
use crate::{cpu_seconds, setting};

const STREAM: &str = "[[stream]]\nname = 's'\nsource = { kind = 'http' }\nkey = ['host']\n";
const BATCH: usize = 5000;
const VIEWS: [&str; 5] =
    ["/metrics", "/", "/?search=host-77", r#"/?stream=s&key={"host":"host-1"}"#, "/api/streams/s/keys"];

pub fn ingest() {
    for (keys, columns, batch, rows) in [
        (1, 1, 1, 5000),
        (1, 1, 100, 500_000),
        (1, 1, BATCH, 3_000_000),
        (100, 1, BATCH, 3_000_000),
        (100, 64, 100, 100_000),
    ] {
        let daemon = Daemon::start(STREAM);
        post(&daemon, 0..rows, batch, |body, number| {
            write_row(body, number, keys, time_of(number, keys));
            body.pop();
            (1..columns).for_each(|at| write!(body, r#","x{at}":{}"#, level(number, keys, at)).unwrap());
            body.push(b'}');
        });
        let rate = rows as f64 / cpu_seconds(daemon.pid());
        println!("HTTP, {keys} keys, {columns} columns, {batch} rows a request: {rate:.0} rows a CPU-second");
    }
}

pub fn many_keys() {
    let (keys, mut daemon) = (setting("KEYS", 100_000), Daemon::start(STREAM));
    let (rows, tenth) = (100_000_000, 10_000_000);
    print!("KiB a key, resident, after each tenth of {rows} rows for {keys} keys:");
    for first in (0..rows).step_by(tenth) {
        post(&daemon, first..first + tenth, BATCH, |body, number| write_row(body, number, keys, time_of(number, keys)));
        print!(" {:.1}", daemon.memory("VmRSS") as f64 / keys as f64 / 1024.0);
    }
    let rate = rows as f64 / cpu_seconds(daemon.pid());
    println!("\n  {rate:.0} rows a CPU-second, at most {} MiB", daemon.memory("VmHWM") >> 20);
    VIEWS.iter().for_each(|path| view(&daemon, path));

    println!("  a clean stop: {:.1?}", daemon.stop());
    daemon.launch();
    daemon.await_ready();
    assert_eq!(daemon.count("regimed_keys", ""), keys);
    println!("  restoring: {:.2} s of CPU", cpu_seconds(daemon.pid()));
}

/// Returns once the rows have been observed.
fn post(daemon: &Daemon, rows: Range<usize>, batch: usize, write: impl Fn(&mut Vec<u8>, usize)) {
    for first in rows.clone().step_by(batch) {
        let mut body = Vec::new();
        for number in first..first + batch {
            write(&mut body, number);
            body.push(b'\n');
        }
        // Decoding is quicker than detecting, so the journal may fill.
        eventually_equals(200, || daemon.post("s", body.clone()).0);
    }
    daemon.await_count("regimed_observations_total", "", rows.end);
}

fn view(daemon: &Daemon, path: &str) {
    let time = |_| {
        let started = Instant::now();
        assert_eq!(daemon.get(path).0, 200);
        started.elapsed()
    };
    let mut times: Vec<_> = (0..21).map(time).collect();
    times.sort();
    println!("  GET {path}: median {:.1?}", times[10]);
}
