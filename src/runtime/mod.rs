//! Units and their checkpoints, and the traits through which they reach the outside.
//!
//! Whatever cannot be repeated happens before a [`Log`]. Behind each log is one [`unit`](mod@unit) on a [`Worker`]
//! thread, which runs an [`Engine`](regimed_engine::Engine), gives its records to each [`Sink`] and checkpoints it in a
//! [`Store`]. A source that cannot be read twice appends to a [`Journal`], which is then the log.

mod counters;
mod log;
pub mod merged;
mod reader;
mod recent;
mod sink;
mod store;
mod stream;
mod throttle;
pub mod unit;
pub mod versioned;
mod weak_list;
mod worker;

pub use counters::{ClassCounters, Counters};
pub use log::{Entry, Journal, Log, LogIdentity, Read};
pub use reader::{Encoding, EntryReader};
pub use recent::{Feed, RecentRecord};
pub use sink::{Sink, SinkFactory};
pub use store::Store;
pub use stream::{LogProgress, Stream, is_idle};
pub use throttle::Throttle;
pub use weak_list::WeakList;
pub use worker::{Control, GRACE, TICK, Worker, Workers, drop_within};
