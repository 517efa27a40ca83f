//! A file or a pipe as a stream of UTF-8, whether it is gzipped, UTF-16 or plain.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::message::GZIP_MAGIC;
use super::{Format, Refusal};

const CHUNK_BYTES: usize = 64 << 10;
const SAMPLE_BYTES: usize = 512 << 10;
/// A pipe that is silent for this long is live, and is judged by what it has sent so far.
const LIVE_PAUSE: Duration = Duration::from_millis(300);

/// Why a file, or one row of it, cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The system or the decompressor failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file as a whole is not usable, or not with these options.
    #[error("{0}")]
    File(String),
    /// One row is bad. Reading can go on with the next.
    #[error("line {line}: {refusal}")]
    Row {
        /// The line, from 1.
        line: u64,
        /// The fault.
        refusal: Refusal,
    },
}

/// Text that a thread reads ahead.
#[derive(Debug)]
pub struct Input {
    chunks: Receiver<io::Result<Vec<u8>>>,
    buffer: Vec<u8>,
    consumed: usize,
    ended: bool,
    may_be_live: bool,
}

impl Input {
    /// The file at `path`, or standard input for `-`.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_watched(path, None, |_| ())
    }

    /// [`Input::open`], calling `progress` with the number of bytes in each read.
    pub fn open_watched(
        path: &Path,
        format: Option<Format>,
        progress: impl FnMut(usize) + Send + 'static,
    ) -> io::Result<Self> {
        // Samples may begin with any bytes, such as those of a byte-order mark.
        let is_raw = format == Some(Format::PcmS16le);
        if path == "-" {
            return Ok(Self::start(Watched(io::stdin(), progress), true, is_raw));
        }
        let file = File::open(path)?;
        let may_be_live = !file.metadata()?.is_file();
        Ok(Self::start(Watched(file, progress), may_be_live, is_raw))
    }

    /// The contents of a file.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Self {
        let (sender, chunks) = crossbeam_channel::unbounded();
        send_chunks(bytes.as_ref(), false, sender);
        Self { chunks, buffer: Vec::new(), consumed: 0, ended: false, may_be_live: false }
    }

    fn start(source: impl Read + Send + 'static, may_be_live: bool, is_raw: bool) -> Self {
        let (sender, chunks) = crossbeam_channel::bounded(4);
        std::thread::spawn(move || send_chunks(source, is_raw, sender));
        Self { chunks, buffer: Vec::new(), consumed: 0, ended: false, may_be_live }
    }

    /// The first lines, which stay to be read. A live pipe is waited for only until they are `enough`.
    pub(super) fn sample(&mut self, enough: impl Fn(&[u8]) -> bool) -> io::Result<&[u8]> {
        while !self.ended && self.buffer.len() < SAMPLE_BYTES {
            match self.chunks.recv_timeout(LIVE_PAUSE) {
                Err(RecvTimeoutError::Timeout) if self.may_be_live && enough(self.whole_lines()) => break,
                Err(RecvTimeoutError::Timeout) => {}
                chunk => self.append(chunk.ok())?,
            }
        }
        Ok(self.whole_lines())
    }

    fn whole_lines(&self) -> &[u8] {
        let text = &self.buffer[..self.buffer.len().min(SAMPLE_BYTES)];
        match memchr::memrchr2(b'\n', b'\r', text) {
            Some(last) => &text[..=last],
            None if text.len() == SAMPLE_BYTES => text,
            None => &[],
        }
    }

    /// What has arrived and is not yet consumed.
    #[inline]
    pub(super) fn pending(&mut self) -> &mut [u8] {
        &mut self.buffer[self.consumed..]
    }

    #[inline]
    pub(super) fn consume(&mut self, bytes: usize) {
        self.consumed += bytes;
    }

    /// Whether nothing will be added to [`Input::pending`]. The text always ends in a line feed.
    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Waits for more text, or for the end.
    pub(super) fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        if self.ended { Ok(()) } else { self.append(self.chunks.recv().ok()) }
    }

    fn append(&mut self, chunk: Option<io::Result<Vec<u8>>>) -> io::Result<()> {
        self.ended = chunk.is_none();
        self.buffer.extend_from_slice(chunk.transpose()?.as_deref().unwrap_or(b"\n"));
        Ok(())
    }
}

fn send_chunks(source: impl Read, is_raw: bool, sender: Sender<io::Result<Vec<u8>>>) {
    if let Err(error) = read_chunks(source, is_raw, |chunk| sender.send(Ok(chunk)).is_ok()) {
        sender.send(Err(error)).ok();
    }
}

/// Gives `send` the text of `source` as it arrives, for as long as that returns true.
fn read_chunks(mut source: impl Read, is_raw: bool, send: impl Fn(Vec<u8>) -> bool) -> io::Result<()> {
    let mut magic = Vec::new();
    source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    let source = magic.chain(source);
    let bytes: Box<dyn Read> =
        if magic == GZIP_MAGIC && !is_raw { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
    let mut text =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).bom_sniffing(!is_raw).strip_bom(!is_raw).build(bytes);
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        let length = text.read(&mut chunk)?;
        if length == 0 || !send(chunk[..length].to_vec()) {
            return Ok(());
        }
    }
}

struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(usize)> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1(length))
    }
}
