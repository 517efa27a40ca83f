//! What a run of a command costs.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

pub struct Cost {
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// The most that was resident. It is never less than this process had when the command began.
    pub peak_mib: f64,
}

/// Runs a command that must succeed, and throws its output away.
pub fn cost(command: &mut Command) -> Cost {
    let started = Instant::now();
    let ended = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    assert!(ended.status.success(), "{command:?} gave {}", ended.status);
    Cost {
        cpu_seconds: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        wall_seconds: started.elapsed().as_secs_f64(),
        peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}
