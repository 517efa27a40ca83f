use serde::{Deserialize, Serialize};

use super::{Key, Sound, Strings, Time};

/// Squares of larger values come too near to overflow.
const LARGEST_VALUE: f64 = 1e100;

/// `value`, or NaN (missing) if it is not finite or is beyond 1e100.
#[inline]
pub fn or_missing(value: f64) -> f64 {
    if value.abs() <= LARGEST_VALUE { value } else { f64::NAN }
}

/// A row's time, and where it comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stamp {
    /// The input has no times.
    #[default]
    Unknown,
    /// The time of the message that carried the row. It proves nothing about order or repeats.
    Received(Time),
    /// The row's own time.
    Stated(Time),
    /// The row's own time, from before the stream began. Such rows train the detector and page nobody.
    Backfilled(Time),
}

impl Stamp {
    /// The time that records show.
    pub fn time(self) -> Option<Time> {
        match self {
            Self::Unknown => None,
            Self::Received(time) | Self::Stated(time) | Self::Backfilled(time) => Some(time),
        }
    }
}

/// One row of one series, borrowed from whatever decoded it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Observation<'a> {
    /// The text of the series' [`Key`].
    pub key: &'a str,
    /// When it was observed.
    pub stamp: Stamp,
    /// The row may be one of several with the same time that together make one observation.
    pub fragment: bool,
    /// No later row of its message has this key. Decoders say so only where the layout asks them to.
    pub ends_message: bool,
    /// The names of `values`.
    pub columns: &'a [String],
    /// A number for each column, NaN where missing.
    pub values: &'a [f64],
    /// Audio, in place of columns and values. It becomes a row every 10 ms.
    pub sound: Option<Sound<'a>>,
}

impl<'a> Observation<'a> {
    /// A whole row with no key and no time.
    pub fn new(columns: &'a [String], values: &'a [f64]) -> Self {
        let (fragment, ends_message) = (false, false);
        Self { key: Key::NONE, stamp: Stamp::Unknown, fragment, ends_message, columns, values, sound: None }
    }

    /// Appends the compact form that [`ObservationBuffer::read`] reads.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        postcard::to_io(self, bytes).expect("a Vec takes any bytes");
    }
}

/// Reads stored observations back into reused memory.
#[derive(Debug, Default)]
pub struct ObservationBuffer {
    columns: Strings,
    values: Vec<f64>,
}

impl ObservationBuffer {
    /// Takes one observation that [`Observation::write`] wrote off the front of `bytes`.
    pub fn read<'a, 'b: 'a>(&'a mut self, bytes: &mut &'b [u8]) -> postcard::Result<Observation<'a>> {
        let (key, stamp, fragment, ends_message) = take(bytes)?;
        self.columns.clear();
        for _ in 0..take::<usize>(bytes)? {
            self.columns.push(take(bytes)?);
        }
        self.values.clear();
        for _ in 0..take::<usize>(bytes)? {
            self.values.push(take(bytes)?);
        }
        let (columns, values, sound) = (&self.columns, &self.values, take(bytes)?);
        Ok(Observation { key, stamp, fragment, ends_message, columns, values, sound })
    }
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> postcard::Result<T> {
    let (value, rest) = postcard::take_from_bytes(bytes)?;
    *bytes = rest;
    Ok(value)
}
