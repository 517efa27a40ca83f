//! The way in for every pushed message: decode it, count what is refused, and append the rest to the journal.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::runtime::{Stream, versioned};
use regimed_data::{DropReason, Observation};
use regimed_engine::Plan;
use regimed_formats::{Decoder, Message, Refusal};

/// Decoded rows may take this many times `limits.message_bytes`.
pub const LARGEST_GROWTH: usize = 8;
/// Rows go into entries of about this size. The journal copies each, and rounds it up to a power of two.
const ENTRY_BYTES: usize = 250_000;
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

/// Appends all the rows of `message` or none, and returns once they are durable.
pub fn ingest(stream: &Stream, message: Message) -> Result<Receipt, IngestError> {
    let (plan, limits) = (&stream.config.plan, &stream.config.limits);
    let most_entries = limits.message_bytes.saturating_mul(LARGEST_GROWTH) / ENTRY_BYTES;
    let (mut entries, mut entry, mut receipt) = (Vec::new(), versioned::new_entry(), Receipt::default());
    Decoder::new(plan.decoding()).decode(message, |line, row| match row.and_then(|row| within_columns(row, plan)) {
        Ok(_) if entries.len() > most_entries => {}
        Ok(row) => {
            if entry.len() >= ENTRY_BYTES {
                entry.shrink_to_fit();
                entries.push(std::mem::replace(&mut entry, versioned::new_entry()));
            }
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
    entries.push(entry);
    if entries.iter().map(Vec::len).sum::<usize>() > limits.message_bytes.saturating_mul(LARGEST_GROWTH) {
        return Err(IngestError::too_large(stream));
    }
    if receipt.accepted > 0 {
        stream.append(entries, None).map_err(IngestError::Unavailable)?;
    }
    Ok(receipt)
}

/// The engine would drop such a row too, but only after its sender had been told that it was accepted.
fn within_columns<'a>(row: &'a Observation<'a>, plan: &Plan) -> Result<&'a Observation<'a>, Refusal> {
    let (count, limit) = (row.columns.len(), plan.limits.columns);
    if count <= limit || !plan.columns().is_empty() {
        return Ok(row);
    }
    Err(Refusal::new(DropReason::ColumnLimit, format!("the row has {count} columns, and `limits.columns` is {limit}")))
}
