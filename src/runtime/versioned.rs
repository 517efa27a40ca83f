//! The format of manifests, marks, bookmarks, journal headers and journal entries.
//!
//! These are the same in formats 1 and 2. Beside each of them is a test that holds its bytes.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// An earlier release refuses it, and so never takes over what this one wrote.
const FORMAT: u8 = 2;

#[derive(Serialize, Deserialize)]
struct WithFormat<T> {
    format: u64,
    #[serde(flatten)]
    body: T,
}

/// `body`, which must be a struct, as a JSON object with a `format`.
pub fn to_json(body: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&WithFormat { format: FORMAT.into(), body })?)
}

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let WithFormat { format, body } = serde_json::from_slice::<WithFormat<serde_json::Value>>(json)?;
    ensure_known(format)?;
    Ok(serde_json::from_value(body)?)
}

/// A binary entry with nothing in it yet.
pub fn new_entry() -> Vec<u8> {
    vec![FORMAT]
}

/// What was added to [`new_entry`].
pub fn entry_body(entry: &[u8]) -> Result<&[u8]> {
    let (&format, body) = entry.split_first().context("it is empty")?;
    ensure_known(format.into())?;
    Ok(body)
}

fn ensure_known(format: u64) -> Result<()> {
    ensure!(
        (1..=FORMAT.into()).contains(&format),
        "it has format {format}, and this release reads formats 1 to {FORMAT}"
    );
    Ok(())
}

/// Fails unless `written` is what this format has always written for the test's value.
#[cfg(test)]
#[track_caller]
pub fn assert_layout(written: &[u8], released: &[u8]) {
    assert_eq!(
        written.escape_ascii().to_string(),
        released.escape_ascii().to_string(),
        "a stored layout has changed: raise `FORMAT`, and keep reading the earlier one"
    );
}
