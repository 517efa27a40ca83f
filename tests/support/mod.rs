//! Runs the real binary in a scratch folder.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `regimed` with these space-separated arguments, to be run in this folder.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regimed"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// Standard output and standard error of a run that must succeed.
    pub fn succeeds(&self, arguments: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "`regimed {arguments}` failed: {stderr}");
        (String::from_utf8(stdout).unwrap(), stderr)
    }

    /// The JSON lines that a successful run prints.
    pub fn records(&self, arguments: &str) -> Vec<Value> {
        self.succeeds(arguments).0.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Standard error of a run that must fail, and not by a panic.
    pub fn fails(&self, arguments: &str) -> String {
        let Output { status, stderr, .. } = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(!status.success() && !stderr.contains("panicked"), "`regimed {arguments}` gave {status}: {stderr}");
        stderr
    }
}
