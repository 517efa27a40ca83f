//! What a decoder takes, and what it says of a row that it cannot read.

use regimed_data::{DropReason, Time};

pub(super) const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
pub(super) const MAX_ROW_BYTES: usize = 1 << 20;

/// What parsing a part of a row gives.
pub(super) type Parsed<T = ()> = Result<T, Refusal>;

/// A Kafka message, an HTTP body or a piece of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Message<'a> {
    /// Any number of rows, gzipped or not.
    pub payload: &'a [u8],
    /// Names the series of plain JSON rows when the layout has no `key`.
    pub key: Option<&'a [u8]>,
    /// The time of rows that have none of their own.
    pub time: Option<Time>,
}

/// Why a row could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    /// The kind of fault.
    pub reason: DropReason,
    /// The fault in words.
    pub detail: String,
}

impl Refusal {
    /// A refusal with its own words.
    pub fn new(reason: DropReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }
}

impl From<DropReason> for Refusal {
    fn from(reason: DropReason) -> Self {
        Self::new(reason, reason.to_string())
    }
}
