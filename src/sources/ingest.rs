//! The way in for every pushed message: decode it, count what is refused, and append the rest to the journal.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::runtime::{Stream, versioned};
use regimed_data::DropReason;
use regimed_formats::{Decoder, Message, Refusal};

/// Decoded rows may take this many times `limits.message_bytes`.
const LARGEST_GROWTH: usize = 8;
const MOST_ERRORS_LISTED: usize = 20;

/// What became of the rows of a message.
#[derive(Default, Serialize)]
pub struct Receipt {
    accepted: u64,
    refused: u64,
    reasons: BTreeMap<&'static str, u64>,
    /// The first few.
    errors: Vec<LineError>,
}

#[derive(Serialize)]
struct LineError {
    line: u64,
    reason: &'static str,
    detail: String,
}

impl Receipt {
    /// Whether the message held no row that was accepted, nor one that the stream leaves out on purpose.
    pub fn is_useless(&self) -> bool {
        self.accepted == 0 && !self.reasons.contains_key(DropReason::Unselected.label())
    }
}

/// Why no row of a message was kept.
#[derive(Debug, thiserror::Error)]
pub enum IngestError {
    /// Sending it again would not help.
    #[error("the body is over the limit of {0} bytes")]
    TooLarge(usize),
    /// The journal is full or failing, and may take it later.
    #[error("{0:#}")]
    Unavailable(anyhow::Error),
}

impl IngestError {
    /// Refuses a message for its size, and counts the drop.
    pub fn too_large(stream: &Stream) -> Self {
        let error = Self::TooLarge(stream.config.limits.message_bytes);
        stream.counters.count_drop(DropReason::TooLarge, format_args!("{error}"));
        error
    }
}

/// Appends the rows of `message` as one entry, and returns once that is durable.
pub fn ingest(stream: &Stream, message: Message) -> Result<Receipt, IngestError> {
    let largest = stream.config.limits.message_bytes.saturating_mul(LARGEST_GROWTH);
    let (mut entry, mut receipt) = (versioned::new_entry(), Receipt::default());
    Decoder::new(stream.config.plan.decoding()).decode(message, |line, row| match row {
        Ok(_) if entry.len() > largest => {}
        Ok(row) => {
            row.write(&mut entry);
            receipt.accepted += 1;
        }
        Err(Refusal { reason, detail }) => {
            stream.counters.count_drop(reason, format_args!("line {line}: {detail}"));
            receipt.refused += 1;
            *receipt.reasons.entry(reason.label()).or_default() += 1;
            if receipt.errors.len() < MOST_ERRORS_LISTED {
                receipt.errors.push(LineError { line, reason: reason.label(), detail });
            }
        }
    });
    if entry.len() > largest {
        return Err(IngestError::too_large(stream));
    }
    if receipt.accepted > 0 {
        stream.append(entry, None).map_err(IngestError::Unavailable)?;
    }
    Ok(receipt)
}
