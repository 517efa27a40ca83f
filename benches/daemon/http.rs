//! The HTTP source, the metrics page and the local store.

use std::time::Instant;

use crate::harness::{Daemon, eventually_equals};
use crate::{cpu_seconds, time_of, write_row};

const STREAM: &str = "[[stream]]\nname = 's'\nsource = { kind = 'http' }\nkey = ['host']\n";
const BATCH: usize = 5000;

pub fn all() {
    ingest(100, 3_000_000);

    let keys = 100_000;
    let mut daemon = ingest(keys, keys * 300);
    let scrape = |_| {
        let (started, before) = (Instant::now(), cpu_seconds(daemon.pid()));
        daemon.get("/metrics");
        (started.elapsed().as_secs_f64() * 1e3, (cpu_seconds(daemon.pid()) - before) * 1e3)
    };
    println!("  {:.1} KiB a key, resident", daemon.memory("VmRSS") as f64 / keys as f64 / 1024.0);
    let (mut walls, cpus): (Vec<_>, Vec<_>) = (0..21).map(scrape).unzip();
    walls.sort_by(f64::total_cmp);
    println!("/metrics with 10000 keys: median {:.0} ms, {:.0} ms of CPU", walls[10], cpus.iter().sum::<f64>() / 21.0);

    println!("a clean stop: {:.1?}", daemon.stop());
    daemon.launch();
    daemon.await_ready();
    let (seconds, peak) = (cpu_seconds(daemon.pid()), daemon.memory("VmHWM") >> 20);
    assert_eq!(daemon.count("regimed_keys", ""), keys);
    println!("restoring {keys} keys: {seconds:.2} s of CPU ({peak} MiB)");
}

fn ingest(keys: usize, rows: usize) -> Daemon {
    let daemon = Daemon::start(STREAM);
    for first in (0..rows).step_by(BATCH) {
        let mut body = Vec::new();
        for number in first..first + BATCH {
            write_row(&mut body, number, keys, time_of(number, keys));
            body.push(b'\n');
        }
        // Decoding is quicker than detecting, so the journal may fill.
        eventually_equals(200, || daemon.post("s", body.clone()).0);
    }
    daemon.await_count("regimed_observations_total", "", rows);
    println!(
        "HTTP, {keys} keys, {BATCH} rows a request: {:.0} rows a CPU-second",
        rows as f64 / cpu_seconds(daemon.pid())
    );
    daemon
}
