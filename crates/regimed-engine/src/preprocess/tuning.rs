//! The tuned numbers by which counters are recognised, each with its reason.

/// So many steps one way, and none back, make a column a counter.
pub const COUNTER_STEPS: i32 = 12;
/// A step back takes so many steps forward to make good. A counter may owe that once, as when one of the processes in a
/// sum restarts. A gauge owes it twice over, so that it stays a gauge through a long climb.
pub const REVERSAL_STEPS: i32 = 500;
/// A restart from zero is what counters do, and costs only so many, unless it comes as often as the teeth of a saw.
pub const RESTART_STEPS: i32 = 64;
/// A fall to under this part of the total is a restart. So is one to under so many usual rises, as in a crash loop.
pub const RESTART_FRACTION: f64 = 0.1;
pub const RESTART_RISES: f64 = 2.0;

/// So many evenly spaced updates show a refresh. Twice as many are remembered, so that an outage does not undo it.
pub const EVEN_UPDATES: u8 = 4;
/// Updates further apart than so many polls are events in their own right, such as the runs of a job.
pub const MOST_POLLS: u8 = 12;
