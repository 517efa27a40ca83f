//! Reads the sections of any released format and version.

use std::collections::{HashMap, VecDeque};
use std::io::BufRead;

use super::error::SnapshotError;
use super::schema::Schema;
use super::section::{FORMAT, RawSection, Section, read_frame};
use super::{by_name, format1};

/// Takes sections in the order in which they were written.
pub struct SectionReader<R> {
    input: R,
    /// Read from the input, and not yet taken.
    ahead: VecDeque<RawSection>,
    read_next: fn(&mut R) -> std::io::Result<RawSection>,
    /// By tag and version.
    schemas: HashMap<(&'static str, u32), Schema>,
}

impl<R: BufRead> SectionReader<R> {
    /// Reads the header.
    pub fn open(mut input: R) -> Result<Self, SnapshotError> {
        let mut ahead = format1::checkpoint_sections(&mut input)?;
        let read_next = match postcard::from_bytes(&read_frame(&mut input)?).map_err(SnapshotError::damaged)? {
            FORMAT => RawSection::read,
            1 => {
                ahead.push_back(format1::engine_section(&mut input)?);
                format1::key_section
            }
            other => return Err(SnapshotError::UnknownFormat(other)),
        };
        Ok(Self { input, ahead, read_next, schemas: HashMap::new() })
    }

    /// The next section, if it is an `S`. One that an earlier release did not write is absent.
    pub fn take<S: Section>(&mut self) -> Result<Option<S>, SnapshotError> {
        if self.ahead.is_empty() {
            self.ahead.push_back((self.read_next)(&mut self.input)?);
        }
        self.ahead.pop_front_if(|next| next.tag == S::TAG.as_bytes()).map(|raw| self.decode(&raw)).transpose()
    }

    /// The next section, which must be an `S`.
    pub fn require<S: Section>(&mut self) -> Result<S, SnapshotError> {
        self.take()?.ok_or_else(|| {
            let found = String::from_utf8_lossy(&self.ahead[0].tag);
            SnapshotError::Damaged(format!(
                "it has a section {found:?} in place of `{}`, or is of a later release",
                S::TAG
            ))
        })
    }

    fn decode<S: Section>(&mut self, &RawSection { version, ref body, .. }: &RawSection) -> Result<S, SnapshotError> {
        if version as usize == S::SCHEMAS.len() {
            return postcard::from_bytes(body).map_err(SnapshotError::damaged);
        }
        let text = (version as usize).checked_sub(1).and_then(|place| S::SCHEMAS.get(place));
        let text = text.ok_or(SnapshotError::UnknownVersion { tag: S::TAG, version })?;
        let schema = self.schemas.entry((S::TAG, version)).or_insert_with(|| Schema::parse(text));
        by_name::decode(schema, body).map_err(SnapshotError::damaged)
    }
}
