//! Text as numbers, so that a row of symbols travels like any other row.

/// The number that stands for `text`. A number of up to 15 digits stands for itself, so that `404` and `"404"` are one
/// symbol. Other text gets a 52-bit hash, which model files rely on: it must never change.
pub fn symbol(text: &str) -> f64 {
    match fast_float2::parse::<f64, _>(text) {
        Ok(number) if number.abs() < 1e15 => number + 0.0,
        _ => (text.bytes().fold(0, |hash, byte| mix(hash, byte.into())) >> 12 | 1 << 52) as f64,
    }
}

/// Adds `word` to a hash that is the same on every machine and in every release.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
