//! From evidence to a decision. It is a pure function, and knows nothing of how the evidence was found.

use regimed_data::{Resolution, Severity};

use super::tuning;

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
    /// Where this row has evidence that may page: for how long there has been such evidence, and its certainty.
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
    let pages = pageable.is_some_and(|(lasted, certainty)| {
        // A row that stands for a long time pages by itself, and whoever asks for quick pages accepts more doubt.
        lasted.max(interval / 2.0) >= page_after && certainty >= (page_after / tuning::PAGE_TIME).min(1.0)
    });
    let severity = if pages { Severity::Page } else { Severity::Warning };
    (has_evidence && !is_past && open < Some(severity)).then_some(Decision::Fire(severity))
}
