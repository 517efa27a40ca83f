use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{PATIENCE, eventually, eventually_equals};
use crate::support::Scratch;

/// A child inherits the mock cluster's connections, and would hold them open after the mock has closed them.
const CLOSE_INHERITED_FILES: &str =
    r#"for file in /dev/fd/*; do n=${file##*/}; ((n > 2)) && eval "exec $n>&-"; done; exec "$0" "$@""#;

/// `regimed run` in a folder of its own. It is killed when dropped, and shows its log if the test has failed.
///
/// An exit that the test did not cause fails the test, at the latest when the daemon is killed, stopped or dropped.
pub struct Daemon {
    pub folder: Scratch,
    pub url: String,
    /// The binary that is launched: this build's, unless it is replaced.
    pub program: PathBuf,
    /// Variables that it is launched with, beside those of the tests.
    pub environment: Vec<(&'static str, String)>,
    process: Option<Child>,
    client: Client,
}

impl Daemon {
    /// Starts a daemon on a free port. `config` is all the rest of its configuration.
    pub fn start(config: &str) -> Self {
        let mut daemon = Self::prepare(config);
        daemon.launch();
        daemon
    }

    /// A daemon that is not running yet.
    pub fn prepare(config: &str) -> Self {
        let client = Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        let program = env!("CARGO_BIN_EXE_regimed").into();
        let daemon = Self {
            folder: Scratch::new(),
            url: String::new(),
            program,
            environment: Vec::new(),
            process: None,
            client,
        };
        daemon.configure(config);
        daemon
    }

    pub fn configure(&self, config: &str) {
        self.folder.write("regimed.toml", format!("listen = '127.0.0.1:0'\nstate_dir = 'state'\n{config}"));
    }

    /// Starts the process, and returns once it listens.
    pub fn launch(&mut self) {
        const LISTENING: &str = "listening on ";
        let log = File::options().create(true).append(true).open(self.folder.path("log")).unwrap();
        let earlier = self.log().matches(LISTENING).count();
        let mut command = Command::new("bash");
        command.args(["-c", CLOSE_INHERITED_FILES]).arg(&self.program).envs(self.environment.clone());
        command.args(["run", "--config"]).arg(self.folder.path("regimed.toml"));
        let process = command.current_dir(self.folder.path("")).stderr(log).spawn().unwrap();
        assert!(self.process.replace(process).is_none(), "it was running already");
        self.url = eventually(|| {
            self.assert_no_exit();
            let log = self.log();
            let line = log.split(LISTENING).nth(earlier + 1).and_then(|rest| Some(rest.split_once(' ')?.0.to_owned()));
            line.ok_or(log)
        });
    }

    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// Fails if the daemon has ended by itself.
    #[track_caller]
    pub fn assert_no_exit(&mut self) {
        if let Some(status) = self.exit_status() {
            panic!("the daemon ended by itself, with {status}");
        }
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.as_mut()?.try_wait().unwrap()
    }

    fn await_exit(&mut self) -> ExitStatus {
        let status = eventually(|| self.exit_status().ok_or("it runs on".into()));
        self.process = None;
        status
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(self.process.as_ref().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Sends SIGHUP, and returns once the daemon has taken or refused the new configuration.
    pub fn reload(&self, config: &str) {
        let earlier = self.log().matches("reloaded").count();
        self.configure(config);
        self.signal(Signal::HUP);
        eventually_equals(earlier + 1, || self.log().matches("reloaded").count());
    }

    /// kill -9.
    #[track_caller]
    pub fn kill(&mut self) {
        self.assert_no_exit();
        self.signal(Signal::KILL);
        self.await_killed();
    }

    /// Waits for the end of a daemon that has been sent SIGKILL, and fails if it ended in another way.
    #[track_caller]
    pub fn await_killed(&mut self) {
        let status = self.await_exit();
        assert_eq!(status.signal(), Some(Signal::KILL.as_raw()), "the daemon ended by itself, with {status}");
    }

    /// Sends SIGTERM, and returns how long the daemon took to exit with success.
    #[track_caller]
    pub fn stop(&mut self) -> Duration {
        self.assert_no_exit();
        let started = Instant::now();
        self.signal(Signal::TERM);
        let status = self.await_exit();
        assert!(status.success(), "the daemon stopped with {status}");
        started.elapsed()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path("log")).unwrap_or_default()
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        eventually(|| self.log().contains(text).then_some(()).ok_or(format!("{text:?} is not in the log")));
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let response = self.request("GET", path).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    pub fn post(&self, stream: &str, body: impl Into<reqwest::blocking::Body>) -> (u16, Value) {
        let response = self.request("POST", &format!("/streams/{stream}/observations")).body(body).send().unwrap();
        (response.status().as_u16(), response.json().unwrap())
    }

    #[track_caller]
    pub fn await_ready(&self) {
        eventually_equals((200, "ready\n".into()), || self.get("/readyz"));
    }

    /// Waits until `/readyz` gives this as a reason.
    #[track_caller]
    pub fn await_trouble(&self, text: &str) {
        eventually(|| match self.get("/readyz") {
            (503, reasons) if reasons.contains(text) => Ok(()),
            (_, reasons) => Err(reasons),
        });
    }

    /// The values of the metrics whose lines start with `name` and hold `labels`.
    pub fn metrics(&self, name: &str, labels: &str) -> Vec<f64> {
        let page = self.get("/metrics").1;
        let lines = page.lines().filter(|line| line.split(['{', ' ']).next() == Some(name) && line.contains(labels));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
    }

    /// The sum of those metrics, which must be counts.
    pub fn count(&self, name: &str, labels: &str) -> usize {
        self.metrics(name, labels).iter().sum::<f64>() as usize
    }

    #[track_caller]
    pub fn await_count(&self, name: &str, labels: &str, wanted: usize) {
        eventually_equals(wanted, || self.count(name, labels));
    }

    /// The bytes that `regimed check` says to allow.
    pub fn stated_memory(&self) -> u64 {
        let report = self.folder.succeeds("check --config regimed.toml").0;
        let mebibytes = report.rsplit_once("allow ").unwrap().1.split_once(" MiB").unwrap().0;
        (mebibytes.parse::<f64>().unwrap() as u64) << 20
    }

    /// A field of the process's status, such as `VmRSS`, in bytes. Linux only.
    pub fn memory(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid().as_raw_nonzero())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // A second panic would abort all tests, so this one is held until it is known to be the first.
        let killed = if self.is_running() { catch_unwind(AssertUnwindSafe(|| self.kill())) } else { Ok(()) };
        if killed.is_err() || std::thread::panicking() {
            eprintln!("---- the log of the daemon at {} ----\n{}", self.url, self.log());
        }
        if let Err(panic) = killed
            && !std::thread::panicking()
        {
            resume_unwind(panic);
        }
    }
}
