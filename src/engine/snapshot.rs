//! An engine as bytes: a version, a head, then one frame for each key, so that neither side needs a whole copy.

use std::io::{self, Read, Write};
use std::ops::Range;

use hashbrown::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::keys::Table;
use super::{Engine, Plan};

const VERSION: u32 = 1;
/// Rows wait while a piece is made, which at this size takes under 0.1 ms.
const PIECE_BYTES: usize = 64 << 10;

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

/// The keys that a snapshot has yet to give out. One that is about to change is copied first.
#[derive(Debug, Default)]
pub(super) struct Unwritten {
    /// In the table as it was when the snapshot began.
    places: Range<usize>,
    copies: HashMap<usize, Vec<u8>>,
    copied_bytes: usize,
}

impl Unwritten {
    /// Comes before any change to the key at `place`, and before another takes that place.
    #[inline]
    pub fn preserve(&mut self, place: usize, table: &Table) {
        if self.places.contains(&place) && !self.copies.contains_key(&place) {
            let mut copy = Vec::new();
            append_key(table, place, &mut copy);
            self.copied_bytes += copy.capacity();
            self.copies.insert(place, copy);
        }
    }

    fn next_piece(&mut self, table: &Table, piece: &mut Vec<u8>) -> bool {
        piece.clear();
        while piece.len() < PIECE_BYTES
            && let Some(place) = self.places.next()
        {
            match self.copies.remove(&place) {
                Some(copy) => {
                    self.copied_bytes -= copy.capacity();
                    piece.extend(copy);
                }
                None => append_key(table, place, piece),
            }
        }
        !piece.is_empty()
    }
}

impl Engine {
    /// Writes the state of every key, exactly. The plan is not included.
    pub fn snapshot(&self, mut out: impl Write) -> io::Result<()> {
        let (mut piece, mut unwritten) = self.snapshot_start();
        out.write_all(&piece)?;
        while unwritten.next_piece(self.keys.table(), &mut piece) {
            out.write_all(&piece)?;
        }
        Ok(())
    }

    /// Returns the first piece of a snapshot of this moment. Rows may go on while the others are taken.
    pub fn begin_snapshot(&mut self) -> Vec<u8> {
        let piece;
        (piece, self.keys.unwritten) = self.snapshot_start();
        piece
    }

    /// Replaces `piece` with the next of the snapshot that was begun. Returns false if there is none left.
    pub fn continue_snapshot(&mut self, piece: &mut Vec<u8>) -> bool {
        let (table, unwritten) = self.keys.table_and_unwritten();
        unwritten.next_piece(table, piece)
    }

    /// Gives up the snapshot that was begun, if it is not finished.
    pub fn abandon_snapshot(&mut self) {
        self.keys.unwritten = Unwritten::default();
    }

    /// The bytes that are held because rows have come for keys that the snapshot has not reached.
    pub fn snapshot_backlog(&self) -> usize {
        self.keys.unwritten.copied_bytes
    }

    fn snapshot_start(&self) -> (Vec<u8>, Unwritten) {
        let (mut piece, count) = (Vec::new(), self.keys().len());
        append_frame(&VERSION, &mut piece);
        append_frame(&(&self.keys.clock, count), &mut piece);
        (piece, Unwritten { places: 0..count, ..Unwritten::default() })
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

fn append_key(table: &Table, place: usize, out: &mut Vec<u8>) {
    append_frame(&table.get_index(place).expect("a key is copied before its place goes"), out);
}

fn append_frame(value: &impl Serialize, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0; size_of::<u32>()]);
    postcard::to_io(value, &mut *out).expect("a Vec takes any bytes");
    let (length, frame) = out[start..].split_first_chunk_mut().expect("room was left for the length");
    *length = u32::try_from(frame.len()).expect("a key takes under 4 GiB").to_le_bytes();
}

fn read_frame<T: DeserializeOwned>(frame: &mut Vec<u8>, input: &mut impl Read) -> Result<T, SnapshotError> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    frame.clear();
    input.take(u32::from_le_bytes(length).into()).read_to_end(frame)?;
    Ok(postcard::from_bytes(frame)?)
}
