//! Bytes to observations, and records to bytes.
//!
//! A [`Decoder`] reads messages as a [`Layout`] describes them, and a [`RecordWriter`] writes what the engine says.

mod decoder;
mod influx;
mod json;
mod layout;
mod records;
mod row;
mod time;

pub use decoder::{Decoder, Message, Refusal};
pub use layout::{Format, Layout};
pub use records::RecordWriter;
pub use time::TimeUnit;
