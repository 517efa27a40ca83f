//! An engine as bytes: a version, a head, then one frame for each key, so that neither side needs a whole copy.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Engine, Plan};

const VERSION: u32 = 1;

/// Why a snapshot cannot be restored.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    /// It was written by a later release.
    #[error("the snapshot has format {0}, and this release knows only format {VERSION}")]
    UnknownFormat(u32),
    /// It is cut short or could not be read.
    #[error("the snapshot cannot be read: {0}")]
    Read(#[from] io::Error),
    /// Its bytes make no sense.
    #[error("the snapshot is damaged: {0}")]
    Damaged(#[from] postcard::Error),
}

impl Engine {
    /// Writes the state of every key, exactly. The plan is not included.
    pub fn snapshot(&self, mut out: impl Write) -> io::Result<()> {
        let mut frame = Vec::new();
        write_frame(&VERSION, &mut frame, &mut out)?;
        write_frame(&(&self.keys.clock, self.keys().len()), &mut frame, &mut out)?;
        self.keys().try_for_each(|entry| write_frame(&entry, &mut frame, &mut out))
    }

    /// The engine that wrote a snapshot under `plan`. It reads the snapshot's bytes and no more.
    pub fn restore(plan: Plan, mut input: impl Read) -> Result<Self, SnapshotError> {
        let (mut engine, mut frame) = (Self::new(plan), Vec::new());
        match read_frame(&mut frame, &mut input)? {
            VERSION => {}
            other => return Err(SnapshotError::UnknownFormat(other)),
        }
        let (clock, count): (_, usize) = read_frame(&mut frame, &mut input)?;
        engine.keys.clock = clock;
        for _ in 0..count {
            let (key, series) = read_frame(&mut frame, &mut input)?;
            engine.keys.insert(key, series);
        }
        Ok(engine)
    }
}

fn write_frame(value: &impl Serialize, frame: &mut Vec<u8>, out: &mut impl Write) -> io::Result<()> {
    frame.clear();
    postcard::to_io(value, &mut *frame).map_err(io::Error::other)?;
    out.write_all(&u32::try_from(frame.len()).map_err(io::Error::other)?.to_le_bytes())?;
    out.write_all(frame)
}

fn read_frame<T: DeserializeOwned>(frame: &mut Vec<u8>, input: &mut impl Read) -> Result<T, SnapshotError> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    frame.clear();
    input.take(u32::from_le_bytes(length).into()).read_to_end(frame)?;
    Ok(postcard::from_bytes(frame)?)
}
