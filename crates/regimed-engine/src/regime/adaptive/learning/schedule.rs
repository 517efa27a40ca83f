//! When refits run, and when rows move to the archives. A row is *open* until then, and each refit reads it again.

use crate::regime::adaptive::model::AdaptiveHmm;
use crate::regime::adaptive::tuning::{FIRST_REFIT_ROWS, JITTER_ROWS, MOST_REFIT_NOVELTY, OPEN_ROWS, REFIT_WAIT_ROWS};
use crate::regime::ring::{RING_ROWS, RowSlice};

/// Whether a refit whose time has come should run at the row `now`, or wait for a candidate to win or lose.
#[inline]
pub fn may_refit(hmm: &AdaptiveHmm, first_open: u64, now: u64) -> bool {
    let is_last_chance = now - first_open >= RING_ROWS as u64;
    is_last_chance || hmm.candidates.belief() < MOST_REFIT_NOVELTY
}

/// How many of so many open rows a refit archives: none, unless they could leave the ring before the next.
pub fn rows_to_archive(open: usize) -> usize {
    if open as u64 + 2 * REFIT_WAIT_ROWS >= RING_ROWS as u64 { open - OPEN_ROWS } else { 0 }
}

/// The row of the next refit, after a birth or a refit at the end of `rows`.
pub fn next_refit(rows: RowSlice, first_open: u64, last_birth: u64) -> u64 {
    let now = rows.end();
    let latest = first_open + RING_ROWS as u64 - REFIT_WAIT_ROWS - jitter(rows);
    (now + (now - last_birth).max(FIRST_REFIT_ROWS)).min(latest)
}

/// Where the last values turned differs from key to key, and depends on no name or unit.
fn jitter(rows: RowSlice) -> u64 {
    let values: Vec<f64> = rows.from(rows.end().saturating_sub(JITTER_ROWS)).column(0).collect();
    let turned =
        |three: &[f64]| (three[0] < three[1]) != (three[1] < three[2]) && three[0] != three[1] && three[1] != three[2];
    values.windows(3).fold(0, |bits, three| 2 * bits + u64::from(turned(three)))
}
