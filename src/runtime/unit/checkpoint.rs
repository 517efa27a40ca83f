//! Checkpoints on any key-value store, safe against crashes and against an earlier owner that wakes up.
//!
//! | Key | Value |
//! | --- | --- |
//! | `ID/00000`, `ID/00001`, ... | the state, in chunks |
//! | `ID/manifest` | the format and each chunk's checksum, written once the chunks are durable |
//! | `mark` | a [`DeliveryMark`] |
//!
//! Nothing under an ID is ever overwritten, and a writer deletes only IDs smaller than its own, or its own if it
//! gives up. So the greatest manifest always has all its chunks, whoever else is writing and whenever the store is
//! compacted.

use std::io::{self, BufRead, Read, Write};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::runtime::log::LogIdentity;
use crate::runtime::store::Store;
use crate::runtime::versioned::{parse, to_json};

/// Fits one 512 KiB page of redb. A store may ask for less.
const CHUNK_BYTES: usize = 500_000;
const MANIFEST: &str = "/manifest";
const MARK: &str = "mark";

/// A point in a unit's history. Later points are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogPoint {
    /// Rises whenever the state stops being a function of the log alone, as when the settings change.
    pub generation: u64,
    /// The next entry of the log.
    pub position: u64,
    #[serde(default, skip_serializing_if = "LogIdentity::is_unknown")]
    pub log: LogIdentity,
}

/// How far publishing has come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeliveryMark {
    /// The records of all entries before this point have been delivered.
    pub delivered: LogPoint,
    /// The unit stopped there, so no record of a later entry is out.
    pub stopped: bool,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    point: LogPoint,
    checksums: Vec<u32>,
    /// The [`Store::id`] under which it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    store: Option<u64>,
}

/// The checkpoints in a store.
pub struct Checkpoints<S> {
    store: S,
    /// The chunks and manifests that are known to be there.
    keys: Vec<String>,
}

impl<S: Store> Checkpoints<S> {
    pub fn open(mut store: S) -> Result<Self> {
        let mut keys = store.keys().with_context(|| format!("cannot read the checkpoints in {}", store.describe()))?;
        keys.retain(|key| key != MARK);
        Ok(Self { store, keys })
    }

    /// Gives the latest checkpoint, if there is one, to `read`.
    pub fn restore<T>(&mut self, read: impl FnOnce(&mut dyn BufRead) -> Result<T>) -> Result<Option<(LogPoint, T)>> {
        let Some(id) = self.keys.iter().filter_map(|key| key.strip_suffix(MANIFEST)).max() else { return Ok(None) };
        let restore = |store: &mut S| -> Result<_> {
            let manifest: Manifest = parse(&store.take(&format!("{id}{MANIFEST}"))?.unwrap_or_default())?;
            let log = if manifest.store == store.id() { manifest.point.log } else { LogIdentity::default() };
            let mut chunks = ChunkReader { store, id, checksums: &manifest.checksums, next: 0, chunk: <_>::default() };
            Ok((LogPoint { log, ..manifest.point }, read(&mut chunks)?))
        };
        restore(&mut self.store).map(Some).with_context(|| self.refusal(&format!("checkpoint {id}")))
    }

    pub fn mark(&mut self) -> Result<Option<DeliveryMark>> {
        self.store.take(MARK)?.map(|bytes| parse(&bytes)).transpose().with_context(|| self.refusal("the delivery mark"))
    }

    /// Saves what `write` writes as the state at `point`, and then drops earlier checkpoints.
    pub fn save(&mut self, point: LogPoint, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let id = format!("{:010}-{:020}-{:016x}", point.generation, point.position, rand::random::<u64>());
        let mut chunks = ChunkWriter { store: &mut self.store, id: &id, checksums: Vec::new(), chunk: Vec::new() };
        write(&mut chunks).and_then(|()| chunks.put_chunk()).inspect_err(|_| _ = chunks.discard())?;
        let checksums = chunks.checksums;
        self.store.sync()?;

        self.keys.extend((0..checksums.len()).map(|number| chunk_key(&id, number)));
        self.keys.push(format!("{id}{MANIFEST}"));
        self.put_json(&format!("{id}{MANIFEST}"), Manifest { point, checksums, store: self.store.id() })?;
        self.store.sync()?;

        for key in self.keys.extract_if(.., |key| *key < id) {
            self.store.put(&key, None)?;
        }
        self.store.flush()
    }

    /// Starts to save `mark`. Losing it only repeats some records.
    pub fn note(&mut self, mark: DeliveryMark) -> Result<()> {
        self.put_json(MARK, mark)?;
        self.store.flush()
    }

    /// Waits until the last mark is durable.
    pub fn sync(&mut self) -> Result<()> {
        self.store.sync()
    }

    /// Whether the store has lost every checkpoint, and needs a new one.
    pub fn reopen_if_emptied(&mut self) -> Result<bool> {
        let is_emptied = self.store.reopen_if_emptied()?;
        self.keys.retain(|_| !is_emptied);
        Ok(is_emptied)
    }

    pub fn describe(&self) -> String {
        self.store.describe()
    }

    fn put_json(&mut self, key: &str, body: impl Serialize) -> Result<()> {
        self.store.put(key, Some(&to_json(&body)?))
    }

    fn refusal(&self, what: &str) -> String {
        format!("{what} in {} is damaged or of an unknown format, and is left as it is", self.store.describe())
    }
}

fn chunk_key(id: &str, number: usize) -> String {
    format!("{id}/{number:05}")
}

struct ChunkWriter<'a, S> {
    store: &'a mut S,
    id: &'a str,
    checksums: Vec<u32>,
    chunk: Vec<u8>,
}

impl<S: Store> ChunkWriter<'_, S> {
    fn put_chunk(&mut self) -> Result<()> {
        self.store.put(&chunk_key(self.id, self.checksums.len()), Some(&self.chunk))?;
        self.checksums.push(crc32fast::hash(&self.chunk));
        self.chunk.clear();
        Ok(())
    }

    /// A unit that keeps failing would otherwise fill the store with checkpoints that it never completes.
    fn discard(&mut self) -> Result<()> {
        (0..self.checksums.len()).try_for_each(|number| self.store.put(&chunk_key(self.id, number), None))?;
        self.store.flush()
    }
}

impl<S: Store> Write for ChunkWriter<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let most = CHUNK_BYTES.min(self.store.value_bytes());
        if self.chunk.len() == most {
            self.put_chunk().map_err(io::Error::other)?;
        }
        self.chunk.write(&bytes[..bytes.len().min(most - self.chunk.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct ChunkReader<'a, S> {
    store: &'a mut S,
    id: &'a str,
    checksums: &'a [u32],
    next: usize,
    chunk: io::Cursor<Vec<u8>>,
}

impl<S: Store> ChunkReader<'_, S> {
    fn take_chunk(&mut self) -> Result<()> {
        let number = self.next;
        let chunk = self.store.take(&chunk_key(self.id, number))?.with_context(|| format!("chunk {number} is gone"))?;
        ensure!(crc32fast::hash(&chunk) == self.checksums[number], "chunk {number} fails its checksum");
        (self.chunk, self.next) = (io::Cursor::new(chunk), number + 1);
        Ok(())
    }
}

impl<S: Store> BufRead for ChunkReader<'_, S> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() && self.next < self.checksums.len() {
            self.take_chunk().map_err(io::Error::other)?;
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.chunk.consume(count);
    }
}

impl<S: Store> Read for ChunkReader<'_, S> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(into)
    }
}

#[test]
fn manifests_and_marks_have_the_layout_of_their_format() {
    use crate::runtime::versioned::assert_layout;

    let point = LogPoint { generation: 1, position: 20, log: LogIdentity::default() };
    assert_layout(
        &to_json(&Manifest { point, checksums: vec![7, 8], store: Some(3) }).unwrap(),
        br#"{"format":2,"point":{"generation":1,"position":20},"checksums":[7,8],"store":3}"#,
    );
    assert_layout(
        &to_json(&DeliveryMark { delivered: point, stopped: true }).unwrap(),
        br#"{"format":2,"delivered":{"generation":1,"position":20},"stopped":true}"#,
    );
    assert_layout(
        &to_json(&LogPoint { log: LogIdentity { id: Some(7), epoch: Some(2) }, ..point }).unwrap(),
        br#"{"format":2,"generation":1,"position":20,"log":{"id":7,"epoch":2}}"#,
    );
}
