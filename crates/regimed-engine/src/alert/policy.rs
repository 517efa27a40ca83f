//! From evidence to a decision. It is a pure function, and knows nothing of how the evidence was found.

use regimed_data::{Resolution, Severity};

use super::tuning;

/// One column is not as expected at this row.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// How many times its limit the move is.
    pub score: f64,
    /// The score that the trouble must have reached to page. It is infinite where this kind of evidence only warns.
    pub page_score: f64,
    pub value: f64,
    pub expected: f64,
    /// When the move began, in seconds.
    pub since: f64,
}

/// All that the policy sees of a key at one row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Situation {
    /// The severity of the open alert.
    pub open: Option<Severity>,
    /// Some column is in trouble.
    pub is_in_trouble: bool,
    /// Some column gave evidence at this row.
    pub has_evidence: bool,
    /// Why the last trouble ended, if it did at this row.
    pub ended: Option<Resolution>,
    /// Where this row has evidence that may page: for how long there has been such evidence, and its score.
    pub pageable: Option<(f64, f64)>,
    /// The time that the row stands for.
    pub interval: f64,
    /// The row is history, such as a backfill, and nobody is told of it.
    pub is_past: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Fire(Severity),
    Resolve(Resolution),
}

/// `page_after` is in seconds.
pub fn decide(situation: Situation, page_after: f64) -> Option<Decision> {
    let Situation { open, is_in_trouble, has_evidence, ended, pageable, interval, is_past } = situation;
    if !is_in_trouble {
        return open.map(|_| Decision::Resolve(ended.unwrap_or(Resolution::Recovered)));
    }
    let pages = pageable.is_some_and(|(lasted, score)| {
        lasted >= page_after || (interval >= 2.0 * page_after && score >= tuning::LONE_ROW_SCORE)
    });
    let severity = if pages { Severity::Page } else { Severity::Warning };
    (has_evidence && !is_past && open < Some(severity)).then_some(Decision::Fire(severity))
}
