//! Audio in messages and files: WAV of any common kind, and raw 16-bit samples.

use std::io::Cursor;

use rubato::audioadapter::Adapter;
use waveadapter::{WavError, WavReader};

use super::{Format, Input, ReadError, Refusal};
use regimed_data::{DropReason, SampleType, Sound};

/// Some programs fill float files with 16-bit or 32-bit integers. Anything larger is no sample.
const LARGEST_SAMPLE: f32 = 1e10;
/// The samples of a stream must begin within so many bytes.
const MAX_HEADER_BYTES: usize = 1 << 20;
const MAGIC_BYTES: usize = 12;

pub(super) fn is_wav(bytes: &[u8]) -> bool {
    let is_riff = [b"RIFF", b"RF64", b"BW64"].iter().any(|magic| bytes.starts_with(*magic));
    is_riff && bytes.get(8..MAGIC_BYTES) == Some(b"WAVE")
}

/// The mean of the channels of the WAV file in `file`, written to `buffer`.
pub fn read_wav<'a>(file: &[u8], buffer: &'a mut Vec<u8>) -> Result<Sound<'a>, Refusal> {
    let mut reader = open_wav(file)?;
    let audio = reader.read_all_to_float::<f32>().map_err(refusal)?;
    let channels = audio.channels();
    buffer.clear();
    for frame in audio.take_data().chunks_exact(channels) {
        let sample = frame.iter().sum::<f32>() / channels as f32;
        buffer.extend((if sample.abs() <= LARGEST_SAMPLE { sample } else { 0.0 }).to_le_bytes());
    }
    Ok(Sound { rate: reader.sample_rate() as u32, encoding: SampleType::F32, bytes: buffer })
}

pub(super) fn read_pcm(bytes: &[u8], rate: Option<u32>) -> Result<Sound<'_>, Refusal> {
    if bytes.is_empty() {
        return Err(DropReason::Empty.into());
    }
    Ok(Sound { rate: check_rate(rate)?, encoding: SampleType::I16, bytes })
}

fn check_rate(rate: Option<u32>) -> Result<u32, Refusal> {
    Sound::check_rate(rate).map_err(|error| Refusal::new(DropReason::Malformed, error.to_string()))
}

fn open_wav(file: &[u8]) -> Result<WavReader<Cursor<&[u8]>>, Refusal> {
    if !is_wav(file) {
        return Err(Refusal::new(DropReason::Malformed, "this is not WAV audio"));
    }
    let reader = WavReader::new(Cursor::new(file)).map_err(refusal)?;
    check_rate(Some(reader.sample_rate() as u32))?;
    Ok(reader)
}

fn refusal(error: WavError) -> Refusal {
    let detail = match error {
        WavError::Io(_) => "the WAV audio is cut short".into(),
        WavError::UnsupportedFormat(_) => "the WAV audio is compressed; save it as PCM or float".into(),
        other => other.to_string(),
    };
    Refusal::new(DropReason::Malformed, detail)
}

/// A file of audio that is cut into messages as it arrives. Each piece of a WAV file gets a copy of the header.
#[derive(Debug)]
pub(super) struct SoundFile {
    input: Input,
    message: Vec<u8>,
    header: usize,
    /// The bytes that one sample of all channels takes.
    frame: usize,
    /// The bytes of samples still to come, where the file says.
    left: usize,
}

impl SoundFile {
    /// Whether `input` is a WAV file.
    pub fn is_wav(input: &mut Input) -> Result<bool, ReadError> {
        while input.pending().len() < MAGIC_BYTES && !input.pending().contains(&b'\n') {
            input.refill()?;
        }
        Ok(is_wav(input.pending()))
    }

    pub fn new(mut input: Input, format: Format) -> Result<Self, ReadError> {
        if format == Format::PcmS16le {
            return Ok(Self { input, message: Vec::new(), header: 0, frame: 2, left: usize::MAX });
        }
        let may_grow = |input: &mut Input| !input.has_ended() && input.pending().len() < MAX_HEADER_BYTES;
        let params = loop {
            match open_wav(input.pending()).map(|reader| reader.params().clone()) {
                Ok(params) => break params,
                Err(_) if may_grow(&mut input) => input.refill()?,
                Err(refusal) => return Err(ReadError::File(refusal.detail)),
            }
        };
        let (header, frame) = (params.data_offset as usize, params.frame_bytes().max(1));
        let message = input.pending()[..header].to_vec();
        input.consume(header);
        let left = if params.length_is_unknown() { usize::MAX } else { params.data_length as usize };
        Ok(Self { input, message, header, frame, left })
    }

    /// Waits for more samples, and returns them as a message unless the file has ended.
    pub fn next_message(&mut self) -> Result<Option<&[u8]>, ReadError> {
        while self.input.pending().len() < self.frame && !self.input.has_ended() {
            self.input.refill()?;
        }
        let length = self.input.pending().len().min(self.left) / self.frame * self.frame;
        self.message.truncate(self.header);
        self.message.extend_from_slice(&self.input.pending()[..length]);
        self.input.consume(length);
        self.left -= length;
        Ok((length > 0).then_some(&self.message))
    }
}
