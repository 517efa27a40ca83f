//! Numbers as the values of flags.

/// Parses a weight or a penalty.
pub fn non_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1e12).contains(number)).ok_or("it must be a number from 0 to 1e12")
}
