//! Lengths of time as users write them: `90s`, `1h30m`, `14d`, `2w`. A day is 24 hours.

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer, de};

/// The text is no length of time.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a duration such as 15s, 6h or 14d")]
pub struct DurationError(String);

/// Reads a length that is not negative.
pub fn parse(text: &str) -> Result<SignedDuration, DurationError> {
    let length = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length.ok().filter(|length| !length.is_negative()).ok_or_else(|| DurationError(text.into()))
}

/// For serde's `deserialize_with`, on a duration or an optional one.
pub fn deserialize<'de, D: Deserializer<'de>, T: Default + From<SignedDuration>>(input: D) -> Result<T, D::Error> {
    let text = Option::<String>::deserialize(input)?;
    text.map_or(Ok(T::default()), |text| parse(&text).map(T::from).map_err(de::Error::custom))
}
