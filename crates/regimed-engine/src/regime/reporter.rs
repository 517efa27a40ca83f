//! Puts what a method finds into the user's terms: row numbers, times, units and words.

use serde::{Deserialize, Serialize};

use super::explain::{ColumnName, Profile, explain};
use super::row_times::RowTimes;
use super::step::{Step, Switch};
use crate::plan::Settings;
use crate::preprocess::Preprocessor;
use regimed_data::{Change, Reading, Time};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reporter {
    /// The times of the preprocessed rows.
    pub times: RowTimes,
    pub state: u32,
    rows: u64,
    /// The preprocessed row after the one at which the last change began.
    earliest_since: u64,
    /// The earliest time, so that a first row dated in the future does not keep the key learning.
    born: Option<Time>,
    sequence_log_likelihood: f64,
    /// Held while a window fills.
    surprise: f64,
    in_novel_state: bool,
}

impl Reporter {
    /// Completes `reading`, whose posterior and model version the method has set. A row that only went into a window
    /// has no `step`.
    #[inline]
    pub fn report(
        &mut self,
        (settings, columns): (&Settings, &[String]),
        preprocessor: &Preprocessor,
        time: Option<Time>,
        step: Option<Step>,
        reading: &mut Reading,
    ) {
        if self.rows == preprocessor.row_of(self.times.rows()) {
            self.times.push(time);
        }
        reading.learning = time.is_some_and(|time| {
            let born = self.born.insert(self.born.map_or(time, |born| born.min(time)));
            time.0.abs_diff(born.0) < settings.learning_nanoseconds()
        });
        let Step { log_likelihood, surprise, switch } =
            step.unwrap_or(Step { surprise: self.surprise, ..Step::default() });
        reading.change = match switch {
            // A given model may start in any state, which is no change.
            Some(Switch { to, .. }) if self.rows == 0 || to == self.state => {
                self.state = to;
                None
            }
            switch => switch.map(|switch| self.announce(switch, preprocessor, (settings, columns), reading.learning)),
        };
        self.sequence_log_likelihood += log_likelihood;
        self.surprise = surprise;

        reading.index = self.rows;
        reading.state = self.state;
        reading.probability = reading.posterior.iter().find(|(state, _)| *state == self.state).map_or(0.0, |own| own.1);
        reading.log_likelihood = log_likelihood;
        reading.sequence_log_likelihood = self.sequence_log_likelihood;
        reading.surprise = surprise;
        reading.in_novel_state = self.in_novel_state;
        self.rows += 1;
    }

    fn announce(
        &mut self,
        switch: Switch,
        preprocessor: &Preprocessor,
        (settings, names): (&Settings, &[String]),
        learning: bool,
    ) -> Change {
        let Switch { to, novel, since, before, after } = switch;
        let (since_row, since) = self.times.nearest(since, self.earliest_since);
        let (columns, summary) = explain(
            &ColumnName::all(preprocessor, names),
            &Profile::of_key_columns(preprocessor, before),
            &Profile::of_key_columns(preprocessor, after),
        );
        self.earliest_since = since_row + 1;
        self.in_novel_state = novel && !learning;
        let from = std::mem::replace(&mut self.state, to);
        let summary = match (settings.state_name(from).zip(settings.state_name(to)), summary.as_str()) {
            (Some((old, new)), "") => format!("from {old} to {new}"),
            (Some((old, new)), _) => format!("from {old} to {new}: {summary}"),
            (None, "") => format!("from state {from} to state {to}"),
            (None, _) => summary,
        };
        Change { from, to, novel, since, since_index: preprocessor.row_of(since_row), columns, summary }
    }
}

/// Adds `belief` to a regime's entry in a posterior, which stays in ascending order.
#[inline]
pub fn add_belief(posterior: &mut Vec<(u32, f64)>, regime: u32, belief: f64) {
    let at = posterior.iter().position(|entry| entry.0 >= regime).unwrap_or(posterior.len());
    match posterior.get_mut(at) {
        Some(entry) if entry.0 == regime => entry.1 = (entry.1 + belief).min(1.0),
        _ => posterior.insert(at, (regime, belief.min(1.0))),
    }
}
