//! What systemd is told: readiness, status and signs of life. Without systemd nothing is sent.

use std::time::{Duration, Instant};

use sd_notify::NotifyState;

use crate::daemon::Daemon;

/// How long the start waits for the workers to be ready. A broker that is away must not hold up the boot.
const START_PATIENCE: Duration = Duration::from_secs(3);
const START_BEAT: Duration = Duration::from_millis(20);
const BEAT: Duration = Duration::from_secs(1);

pub struct Systemd {
    is_listening: bool,
    watchdog: Option<Duration>,
    /// When the daemon started or reloaded, until systemd has been told that it is ready.
    starting: Option<Instant>,
    status: String,
}

impl Systemd {
    pub fn new() -> Self {
        Self {
            is_listening: std::env::var_os("NOTIFY_SOCKET").is_some(),
            watchdog: sd_notify::watchdog_enabled(),
            starting: Some(Instant::now()),
            status: String::new(),
        }
    }

    /// Sends what has changed, and returns how soon to call again.
    pub fn beat(&mut self, daemon: &Daemon) -> Duration {
        if !self.is_listening {
            return BEAT;
        }
        // A worker that waits for a broker is alive, and a restart would not help it. One that hangs is not.
        if self.watchdog.is_some_and(|period| daemon.oldest_heartbeat() < period) {
            notify(NotifyState::Watchdog);
        }
        let status = daemon.status().replace(char::is_control, " ");
        if status != self.status {
            notify(NotifyState::Status(&status));
            self.status = status;
        }
        if self.starting.take_if(|since| daemon.problems().is_empty() || since.elapsed() > START_PATIENCE).is_some() {
            notify(NotifyState::Ready);
        }
        if self.starting.is_some() { START_BEAT } else { self.watchdog.map_or(BEAT, |period| BEAT.min(period / 4)) }
    }

    pub fn reloading(&mut self) {
        self.starting = Some(Instant::now());
        notify(NotifyState::Reloading);
    }

    pub fn stopping(self) {
        notify(NotifyState::Status("stopping"));
        notify(NotifyState::Stopping);
    }
}

fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
