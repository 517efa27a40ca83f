//! Noisy series that take turns. Each moves between two levels every 1,000 rows.

use std::io::Write;

/// Writes row `number` of the feed as JSON.
pub fn write_row(out: &mut Vec<u8>, number: usize, keys: usize, time: u64) {
    let (key, value) = (number % keys, level(number, keys, 0));
    write!(out, r#"{{"host":"host-{key}","ts":{time},"latency_ms":{}.{:03}}}"#, value / 1000, value % 1000).unwrap();
}

/// The value of row `number` in a column, in thousandths.
pub fn level(number: usize, keys: usize, column: usize) -> u64 {
    let (key, step) = (number % keys, number / keys);
    let bits = ((number + (column << 40)) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let noise: u64 = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).to_le_bytes().map(u64::from).iter().sum();
    noise + if ((step + key) / 1000).is_multiple_of(2) { 10_000 } else { 13_000 }
}

/// The time of row `number` if each key reports every 15 s.
pub fn time_of(number: usize, keys: usize) -> u64 {
    (1_700_000_000 + 15 * (number / keys)) as u64
}
