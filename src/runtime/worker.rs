//! Worker threads that start over when they fail.
//!
//! A failure inside the process is handled like a crash: the worker drops all it holds and restores from its store. So
//! there is one way to recover, and every start exercises it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use super::weak_list::WeakList;

/// How long a worker may take to deliver its records and checkpoint when it is asked to stop.
pub const GRACE: Duration = Duration::from_secs(6);
/// The longest that a worker blocks without looking at its [`Control`].
pub const TICK: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// Every running worker of a daemon.
pub type Workers = WeakList<Control>;

/// What a worker and the rest of the daemon tell each other.
pub struct Control {
    name: String,
    deadline: OnceLock<Instant>,
    problem: Mutex<Option<String>>,
    heartbeat: Mutex<Instant>,
}

impl Control {
    /// Whether the worker should wind up. Asking also shows that it is alive.
    pub fn stopping(&self) -> bool {
        *self.heartbeat.lock().unwrap() = Instant::now();
        self.deadline.get().is_some()
    }

    /// Fails once the worker has used up its time to wind up, and says what it was `waiting_for`.
    pub fn ensure_time_left(&self, waiting_for: &str) -> Result<()> {
        ensure!(
            !self.stopping() || Some(&Instant::now()) < self.deadline.get(),
            "time ran out while waiting for {waiting_for}"
        );
        Ok(())
    }

    /// Sleeps for `span`, or until the worker is asked to stop.
    pub fn sleep(&self, span: Duration) {
        let end = Instant::now() + span;
        while !self.stopping() && Instant::now() < end {
            thread::park_timeout(end.saturating_duration_since(Instant::now()).min(Duration::from_secs(1)));
        }
    }

    /// Says why the worker is not doing its job, or that it is again. Returns whether that has changed.
    pub fn report(&self, problem: Option<String>) -> bool {
        let mut known = self.problem.lock().unwrap();
        let has_changed = *known != problem;
        *known = problem;
        has_changed
    }

    /// Why the worker is not doing its job, with its name.
    pub fn problem(&self) -> Option<String> {
        self.problem.lock().unwrap().as_ref().map(|problem| format!("{}: {problem}", self.name))
    }

    /// How long the worker has shown no sign of life. Waiting for a broker counts as life.
    pub fn heartbeat_age(&self) -> Duration {
        self.heartbeat.lock().unwrap().elapsed()
    }
}

/// A worker thread. Dropping it stops the worker and waits for it.
pub struct Worker {
    control: Arc<Control>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// Runs `work` until it is stopped, and again whenever it fails. It is not ready until it reports no problem.
    pub fn spawn(workers: &Workers, name: String, work: impl FnMut(&Control) -> Result<()> + Send + 'static) -> Self {
        let control = workers.add(Control {
            name,
            deadline: OnceLock::new(),
            problem: Mutex::new(Some("starting".into())),
            heartbeat: Mutex::new(Instant::now()),
        });
        let shared = control.clone();
        let thread = thread::Builder::new().name(control.name.clone()).spawn(move || supervise(&shared, work));
        Self { control, thread: Some(thread.expect("cannot start a thread")) }
    }

    /// Asks the worker to stop within `grace`, without waiting, so that many can wind up at once.
    pub fn stop(&self, grace: Duration) {
        self.control.deadline.get_or_init(|| Instant::now() + grace);
        if let Some(thread) = &self.thread {
            thread.thread().unpark();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop(GRACE);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Drops `value` on another thread, and waits for that no longer than `patience`.
pub fn drop_within(value: impl Send + 'static, patience: Duration) {
    let (done, waiting) = mpsc::channel::<()>();
    thread::spawn(move || drop((value, done)));
    let _ = waiting.recv_timeout(patience);
}

fn supervise(control: &Control, mut work: impl FnMut(&Control) -> Result<()>) {
    let _span = tracing::error_span!("worker", of = control.name).entered();
    let mut retry = TICK;
    while !control.stopping() {
        let started = Instant::now();
        let outcome = catch_unwind(AssertUnwindSafe(|| work(control))).unwrap_or_else(|_| Err(anyhow!("it panicked")));
        let Err(error) = outcome else { return };
        if control.stopping() {
            return tracing::warn!("stopped early, and will carry on from the last checkpoint: {error:#}");
        }
        if control.report(Some(format!("{error:#}"))) {
            tracing::error!("{error:#}");
        }
        retry = if started.elapsed() > LONGEST_RETRY { TICK } else { LONGEST_RETRY.min(retry * 2) };
        control.sleep(retry);
    }
}
