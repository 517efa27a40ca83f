//! The version of all that the daemon stores: manifests, marks, journal headers and journal entries.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FORMAT: u8 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u64,
    #[serde(flatten)]
    body: T,
}

/// `body`, which must be a struct, as a JSON object with a `format`.
pub fn to_json(body: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Versioned { format: FORMAT.into(), body })?)
}

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let Versioned { format, body } = serde_json::from_slice::<Versioned<serde_json::Value>>(json)?;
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
    ensure!(format == u64::from(FORMAT), "it has format {format}, and this version of regimed reads format {FORMAT}");
    Ok(())
}
