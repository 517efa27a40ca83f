use std::fmt;
use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// An instant, in nanoseconds since 1970 UTC. It is shown and parsed as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    /// Nanoseconds in a second.
    pub const SECOND: i64 = 1_000_000_000;

    /// The same instant, if it lies in the years 1678 to 2261.
    pub fn from_timestamp(timestamp: Timestamp) -> Option<Self> {
        timestamp.as_nanosecond().try_into().ok().map(Self)
    }

    /// The same instant, for calendar work.
    pub fn timestamp(self) -> Timestamp {
        Timestamp::constant(self.0 / Self::SECOND, (self.0 % Self::SECOND) as i32)
    }

    /// Seconds since 1970, rounded.
    pub fn seconds(self) -> f64 {
        self.timestamp().as_duration().as_secs_f64()
    }

    /// How long after `earlier` this is.
    pub fn since(self, earlier: Self) -> SignedDuration {
        SignedDuration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.timestamp().fmt(formatter)
    }
}

/// Why text is no [`Time`].
#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    /// It is not RFC 3339.
    #[error(transparent)]
    Syntax(#[from] jiff::Error),
    /// Its nanoseconds do not fit 64 bits.
    #[error("{0} is outside the years 1678 to 2261")]
    OutOfRange(String),
}

impl FromStr for Time {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        Self::from_timestamp(text.parse()?).ok_or_else(|| TimeError::OutOfRange(text.into()))
    }
}
