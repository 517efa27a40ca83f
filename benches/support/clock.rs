//! CPU time, which other work on the machine disturbs far less than the wall clock.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The CPU seconds that this process has used.
pub fn cpu_seconds() -> f64 {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).expect("CPU time is not negative").as_secs_f64()
}
