use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// A piece of one channel of audio. A piece may end in the middle of a sample, and the next then finishes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sound<'a> {
    /// Samples a second, within [`Sound::RATES`].
    pub rate: u32,
    /// How `bytes` hold the samples.
    pub encoding: SampleType,
    /// The samples, little-endian.
    pub bytes: &'a [u8],
}

impl Sound<'_> {
    /// The sample rates that can be analysed.
    pub const RATES: RangeInclusive<u32> = 4_000..=384_000;

    /// The sample rate, if there is one and it can be analysed.
    pub fn check_rate(rate: Option<u32>) -> Result<u32, RateError> {
        let rate = rate.ok_or(RateError::Absent)?;
        if Self::RATES.contains(&rate) { Ok(rate) } else { Err(RateError::OutOfRange(rate)) }
    }
}

/// Why audio cannot be analysed.
#[derive(Debug, thiserror::Error)]
pub enum RateError {
    /// Raw samples do not state their rate.
    #[error("pcm-s16le needs a `rate`, in samples a second")]
    Absent,
    /// The rate is outside [`Sound::RATES`].
    #[error("the sample rate is {0} Hz, and must be from {least} to {most}", least = Sound::RATES.start(), most = Sound::RATES.end())]
    OutOfRange(u32),
}

/// The type of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SampleType {
    /// Signed 16-bit integers.
    I16,
    /// 32-bit floats, with full scale at 1.
    F32,
}

impl SampleType {
    /// Moves the whole samples at the front of `bytes` to the end of `samples`, with full scale at 1.
    pub fn drain(self, bytes: &mut Vec<u8>, samples: &mut Vec<f32>) {
        let left = match self {
            Self::I16 => {
                let (whole, rest) = bytes.as_chunks();
                samples.extend(whole.iter().map(|&sample| f32::from(i16::from_le_bytes(sample)) / 32768.0));
                rest.len()
            }
            Self::F32 => {
                let (whole, rest) = bytes.as_chunks();
                samples.extend(whole.iter().map(|&sample| f32::from_le_bytes(sample)));
                rest.len()
            }
        };
        bytes.drain(..bytes.len() - left);
    }
}
