//! An engine as bytes. Each key is a section of its own, so that neither side needs a whole copy.

use std::io::{self, BufRead, Write};

use super::engine::Engine;
use super::sections::{EngineSection, KeySection};
use super::unwritten::Unwritten;
use crate::plan::Plan;
use crate::stored::{self, SectionReader, SnapshotError};

impl Engine {
    /// Writes the state of every key, exactly. The plan is not included.
    pub fn snapshot(&self, mut out: impl Write) -> io::Result<()> {
        let mut bytes = stored::header();
        self.append_head(&mut bytes);
        for (key, series) in self.keys() {
            KeySection::append(key, series, &mut bytes);
            out.write_all(&bytes)?;
            bytes.clear();
        }
        out.write_all(&bytes)
    }

    /// The engine that wrote a snapshot under `plan`. It reads the snapshot's bytes and no more.
    pub fn restore(plan: Plan, input: impl BufRead) -> Result<Self, SnapshotError> {
        Self::from_sections(plan, &mut SectionReader::open(input)?)
    }

    /// Begins a snapshot of this moment, after any sections of the caller's own in `piece`. Rows may go on while the
    /// other pieces are taken.
    pub fn begin_snapshot(&mut self, piece: &mut Vec<u8>) {
        self.append_head(piece);
        let keys = self.keys().len();
        self.keys.unwritten = Unwritten::new(keys);
    }

    /// Replaces `piece` with the next of the snapshot that was begun. Returns false if there is none left.
    pub fn continue_snapshot(&mut self, piece: &mut Vec<u8>) -> bool {
        self.keys.next_piece(piece)
    }

    /// Gives up the snapshot that was begun, if it is not finished.
    pub fn abandon_snapshot(&mut self) {
        self.keys.unwritten = Unwritten::default();
    }

    /// The bytes that are held because rows have come for keys that the snapshot has not reached.
    pub fn snapshot_backlog(&self) -> usize {
        self.keys.unwritten.copied_bytes
    }

    /// [`Engine::restore`], once the caller has taken its own sections.
    pub fn from_sections(plan: Plan, sections: &mut SectionReader<impl BufRead>) -> Result<Self, SnapshotError> {
        let EngineSection { clock, keys } = sections.require()?;
        let mut engine = Self::new(plan);
        engine.keys.clock = clock;
        for _ in 0..keys {
            let KeySection { key, series } = sections.require()?;
            engine.keys.insert(key, series);
        }
        Ok(engine)
    }

    fn append_head(&self, out: &mut Vec<u8>) {
        stored::append(&EngineSection { clock: self.keys.clock.clone(), keys: self.keys().len() as u64 }, out);
    }
}
