//! One column's trouble: from its first evidence until it has been calm for long enough.

use regimed_data::Resolution;
use serde::{Deserialize, Serialize};

/// One column is not as expected at this row.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// How many times its limit the move is.
    pub score: f64,
    pub value: f64,
    pub expected: f64,
    /// When the move began, in seconds.
    pub since: f64,
    /// How much calm must follow before the trouble is over.
    pub calm: f64,
}

/// What one row showed of one column.
#[derive(Default)]
pub struct Findings {
    pub evidence: Option<Evidence>,
    /// The trouble's evidence so far, as a part of what a page needs. Absent where this row's can only warn.
    pub certainty: Option<f64>,
    /// Why its trouble has just ended.
    pub ended: Option<Resolution>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub since: f64,
    /// The latest evidence.
    pub value: f64,
    pub expected: f64,
    pub peak_score: f64,
    /// The sum of the scores of its jumps.
    pub total_score: f64,
    /// How much more calm would end it.
    pub calm_needed: f64,
    /// After a jump, where the level would be without it. Later rows are judged from there.
    pub baseline: Option<f64>,
    /// 1 if it began too high, and -1 if too low.
    pub sign: f64,
}

impl Trouble {
    /// Begins trouble or prolongs it. Of a row's evidence, the first that may page is the one that is shown.
    #[cold]
    pub fn note<'a>(trouble: &'a mut Option<Box<Self>>, evidence: Evidence, found: &mut Findings) -> &'a mut Self {
        let Evidence { score, value, expected, since, calm } = evidence;
        let trouble = trouble.get_or_insert_with(|| {
            let sign = (value - expected).signum();
            let (peak_score, total_score, calm_needed) = (0.0, 0.0, 0.0);
            Box::new(Self { since, value, expected, peak_score, total_score, calm_needed, baseline: None, sign })
        });
        (trouble.peak_score, trouble.calm_needed) = (trouble.peak_score.max(score), trouble.calm_needed.max(calm));
        if found.certainty.is_none() {
            (trouble.value, trouble.expected, found.evidence) = (value, expected, Some(evidence));
        }
        trouble
    }
}
