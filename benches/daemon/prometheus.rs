//! Backfilling from a stand-in for Prometheus in this process.

use std::collections::HashMap;
use std::fmt::Write;

use axum::Router;
use axum::routing::post;

use crate::cpu_seconds;
use crate::feed::level;
use crate::harness::{Daemon, eventually, serve};

/// No backfill is coarser than this, so every step is asked for.
const STEP_SECONDS: usize = 300;

pub fn backfill() {
    for (keys, steps) in [(1, 500_000), (1000, 3000), (100_000, 50)] {
        let (_server, address) = serve(
            Router::new().route("/api/v1/query_range", post(move |form: String| async move { answer(&form, keys) })),
        );
        let daemon = Daemon::start(&format!(
            "[[stream]]\nname = 's'\nkey = ['host']\n[stream.source]\nkind = 'prometheus'\nurl = 'http://{address}'\n\
             query = 'latency'\nstep = '{STEP_SECONDS}s'\nbackfill = '{}s'",
            steps * STEP_SECONDS
        ));
        // A scrape costs the daemon time, so there are few.
        eventually(|| {
            std::thread::sleep(std::time::Duration::from_millis(500));
            let rows = daemon.count("regimed_observations_total", "");
            (rows >= keys * steps).then_some(()).ok_or(format!("{rows} rows"))
        });
        let rate = (keys * steps) as f64 / cpu_seconds(daemon.pid());
        let peak = daemon.memory("VmHWM") >> 20;
        println!("Prometheus, {keys} keys, {steps} steps: {rate:.0} rows a CPU-second, at most {peak} MiB");
    }
}

fn answer(form: &str, keys: usize) -> String {
    let form: HashMap<_, _> = form_urlencoded::parse(form.as_bytes()).collect();
    let [start, end] = ["start", "end"].map(|name| form[name].parse::<usize>().unwrap());
    let series = |key: usize| {
        let mut values = String::new();
        for time in (start..=end).step_by(STEP_SECONDS) {
            write!(values, r#",[{time},"{}"]"#, level(time / STEP_SECONDS * keys + key, keys, 0)).unwrap();
        }
        format!(r#"{{"metric":{{"__name__":"latency","host":"host-{key}"}},"values":[{}]}}"#, &values[1..])
    };
    let result: Vec<_> = (0..keys).map(series).collect();
    format!(r#"{{"status":"success","data":{{"resultType":"matrix","result":[{}]}}}}"#, result.join(","))
}
