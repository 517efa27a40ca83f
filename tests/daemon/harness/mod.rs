//! Brokers, daemons and data for tests. Every wait is for a condition.
#![allow(dead_code, unused_imports, reason = "the benchmarks use their own part")]

mod broker;
mod daemon;
mod rows;

use std::time::{Duration, Instant};

use axum::Router;
use tokio::runtime::Runtime;

pub use broker::{Broker, Client, Tap};
pub use daemon::Daemon;
pub use rows::{Rows, detect};

/// Far more than anything takes, also on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Waits until `probe` succeeds, and panics with its last error if it never does.
#[track_caller]
pub fn eventually<T>(mut probe: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match probe() {
            Ok(value) => return value,
            Err(error) => assert!(started.elapsed() < PATIENCE, "gave up waiting: {error}"),
        }
        std::thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

/// Waits until `probe` gives `wanted`.
#[track_caller]
pub fn eventually_equals<T: PartialEq + std::fmt::Debug>(wanted: T, mut probe: impl FnMut() -> T) {
    eventually(|| {
        Some(probe()).filter(|got| *got != wanted).map_or(Ok(()), |got| Err(format!("{got:?} is not {wanted:?}")))
    });
}

/// A loopback port that was free a moment ago, for servers that cannot be given port 0.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Serves `router` on a loopback port for as long as the runtime lives.
pub fn serve(router: Router) -> (Runtime, String) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(axum::serve(listener, router).into_future());
    (runtime, address)
}
