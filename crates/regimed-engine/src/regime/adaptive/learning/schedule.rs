//! When refits run, and when rows move to the archives. A row is *open* until then, and each refit reads it again.

use crate::regime::adaptive::model::{AdaptiveHmm, scored_columns};
use crate::regime::ring::{BLOCK_ROWS, RING_ROWS, RowSlice};
use crate::regime::tuning::{FIRST_REFIT_ROWS, OPEN_ROWS};

/// The rows that the ring is sure to hold.
const KEPT_ROWS: u64 = (RING_ROWS - BLOCK_ROWS) as u64;

/// Whether a block of rows ends before the row `now`. Blocks double until they fill the ring.
#[inline]
pub fn ends_block(now: u64) -> bool {
    now.is_multiple_of(RING_ROWS as u64) || (now < RING_ROWS as u64 && now.is_power_of_two())
}

/// How many of so many open rows a refit archives: none, unless they could soon leave the ring.
pub fn rows_to_archive(open: usize) -> usize {
    if open + BLOCK_ROWS >= KEPT_ROWS as usize { open - OPEN_ROWS as usize } else { 0 }
}

/// The row of the next refit, after a birth or a refit at the end of `rows`.
pub fn next_refit(hmm: &AdaptiveHmm, rows: RowSlice, first_open: u64, last_birth: u64) -> u64 {
    let now = rows.end();
    (now + (now - last_birth).max(FIRST_REFIT_ROWS)).min(first_open + KEPT_ROWS - jitter(hmm, rows))
}

/// Keeps keys that started together from refitting together. Where the last values turned differs from key to key, and
/// depends on no name or unit.
fn jitter(hmm: &AdaptiveHmm, rows: RowSlice) -> u64 {
    let Some((column, _)) = scored_columns(&hmm.columns, &hmm.order).next() else { return 0 };
    let values: Vec<f64> = rows.from(rows.end().saturating_sub(FIRST_REFIT_ROWS)).column(column).collect();
    let turned =
        |three: &[f64]| (three[0] < three[1]) != (three[1] < three[2]) && three[0] != three[1] && three[1] != three[2];
    values.windows(3).fold(0, |bits, three| 2 * bits + u64::from(turned(three))) % BLOCK_ROWS as u64
}
