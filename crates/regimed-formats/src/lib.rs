//! Bytes to observations, and records to bytes.
//!
//! A [`Decoder`] reads messages as a [`Layout`] describes them, a [`Table`] reads CSV and its relatives, and a
//! [`FileReader`] reads a file of either kind. A [`RecordWriter`] writes what the engine says.

mod conll;
mod decoder;
mod file;
mod framing;
mod influx;
mod input;
mod json;
mod message;
mod records;
mod row;
mod row_output;
mod sound;
mod table;
mod time;

pub use conll::{Conll, Token};
pub use decoder::Decoder;
pub use file::FileReader;
pub use input::{Input, ReadError};
pub use message::{Message, Refusal};
pub use records::RecordWriter;
pub use regimed_data::{DateOrder, Format, Layout, TimeUnit};
pub use row::metric_labels;
pub use sound::read_wav;
pub use table::{Sheet, Table, TableRow};
pub use time::{ParseTimeError, parse as parse_time};
