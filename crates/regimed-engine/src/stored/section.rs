//! The framing of format 2.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) const FORMAT: u32 = 2;
/// The header is framed as in format 1, so that an older release can say which format it has met.
pub(super) const HEADER_LENGTH: u32 = 4;

/// A part of stored state with a version of its own.
pub trait Section: Serialize + DeserializeOwned {
    /// Its name among the sections.
    const TAG: &str;
    /// The text of `schemas/TAG.VERSION.json` for each version, from 1 to the current one.
    const SCHEMAS: &[&str];
}

/// The bytes before the first section.
pub fn header() -> Vec<u8> {
    [HEADER_LENGTH, FORMAT].map(u32::to_le_bytes).concat()
}

/// Appends `section` in its current version.
pub fn append<S: Section>(section: &S, out: &mut Vec<u8>) {
    append_fields::<S>(section, out);
}

/// Appends an `S` whose fields, in order, are `fields`.
pub fn append_fields<S: Section>(fields: &impl Serialize, out: &mut Vec<u8>) {
    out.push(S::TAG.len() as u8);
    out.extend(S::TAG.bytes().chain((S::SCHEMAS.len() as u32).to_le_bytes()));
    let start = out.len();
    out.extend([0; size_of::<u32>()]);
    postcard::to_io(fields, &mut *out).expect("a Vec takes any bytes");
    let (length, body) = out[start..].split_first_chunk_mut().expect("room was left for the length");
    *length = u32::try_from(body.len()).expect("a section takes under 4 GiB").to_le_bytes();
}

/// A section that has not been decoded.
pub(super) struct RawSection {
    pub tag: Vec<u8>,
    pub version: u32,
    pub body: Vec<u8>,
}

impl RawSection {
    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut length = [0];
        input.read_exact(&mut length)?;
        let tag = read_bytes(input, length[0].into())?;
        Ok(Self { tag, version: read_u32(input)?, body: read_frame(input)? })
    }
}

/// Reads a length, and then so many bytes.
pub(super) fn read_frame(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = read_u32(input)?;
    read_bytes(input, length as usize)
}

fn read_u32(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

fn read_bytes(input: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    // A damaged length must not claim its memory at once.
    let mut bytes = Vec::with_capacity(length.min(1 << 20));
    input.take(length as u64).read_to_end(&mut bytes)?;
    if bytes.len() == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
