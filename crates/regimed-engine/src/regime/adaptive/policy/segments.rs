//! Turns a smoothed path of states into segments of one regime each, for hindsight.

use std::ops::Range;

use super::announcer::is_large;
use crate::regime::adaptive::model::AdaptiveHmm;
use crate::regime::adaptive::tuning::Tuning;

/// Consecutive rows of one regime, and the state in which they begin.
pub struct RegimeSegment {
    pub rows: Range<u64>,
    pub state: usize,
}

impl RegimeSegment {
    fn len(&self) -> u64 {
        self.rows.end - self.rows.start
    }
}

fn stays(path: &[usize], mut end: u64) -> Vec<RegimeSegment> {
    let stay = |run: &[usize]| {
        end += run.len() as u64;
        RegimeSegment { rows: end - run.len() as u64..end, state: run[0] }
    };
    path.chunk_by(|a, b| a == b).map(stay).collect()
}

/// Joins the stays of `path`, whose first row is `start`. A stay that is no change of its own goes to the segment
/// before it, and a transient one between two regimes to the segment after.
pub fn regime_segments(path: &[usize], start: u64, hmm: &AdaptiveHmm, tuning: &Tuning) -> Vec<RegimeSegment> {
    let regime = |segment: &RegimeSegment| hmm.states[segment.state].membership.regime;
    let mut joined: Vec<RegimeSegment> = Vec::new();
    for mut stay in stays(path, start) {
        let state = &hmm.states[stay.state];
        let least = if state.membership.is_primary() { tuning.thresholds.least_rows } else { tuning.min_stay };
        let is_change = |last: &RegimeSegment| {
            let differs = regime(&stay).is_some() && regime(&stay) != regime(last);
            differs && stay.len() >= least && is_large(&hmm.states[last.state], state, tuning.min_change)
        };
        match &mut joined[..] {
            [.., last] if !is_change(last) => {
                last.rows.end = stay.rows.end;
                continue;
            }
            [.., before, last] if last.len() < tuning.min_stay && regime(before) != regime(&stay) => {
                stay.rows.start = last.rows.start;
                joined.pop();
            }
            _ => {}
        }
        joined.push(stay);
    }
    joined
}
