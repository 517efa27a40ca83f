//! Stored state, as a header and then tagged, versioned sections.
//!
//! | Part | Bytes |
//! | --- | --- |
//! | Header | 4, and then the format, each as a little-endian `u32` |
//! | Section | the tag's length in a byte, the tag, the version and the body's length as `u32`, and the body |
//!
//! A body is [postcard](https://postcard.jamesmunns.com/wire-format), which names no fields. The names and types of
//! every version are in a schema file instead. The current version is decoded directly, and an older one by name
//! through its schema: a new field takes its `#[serde(default)]`, and a removed one is skipped. A field that
//! is only renamed needs no new version: it is renamed in every schema file.

mod by_name;
mod error;
mod format1;
mod plan;
mod reader;
mod schema;
mod section;
#[cfg(test)]
mod tests;

pub use error::SnapshotError;
pub use plan::StoredPlan;
pub use reader::SectionReader;
pub use schema::SchemaTest;
pub(crate) use section::append_fields;
pub use section::{Section, append, header};
