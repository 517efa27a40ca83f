//! `--hindsight`: readings for a whole series at once.

use std::collections::VecDeque;

use super::adaptive::AdaptiveHindsight;
use super::fixed::FixedHindsight;
use super::relabel::Pass;
use super::reporter::{Reporter, add_belief};
use super::step::Step;
use super::tuning::Tuning;
use crate::alert::{Alerter, AlerterInput};
use crate::plan::Settings;
use crate::preprocess::Preprocessor;
use regimed_data::{Reading, Stamp};

/// Labels a whole series with all of it known, and calls `emit` for each row in order. `values` holds the rows end to
/// end.
///
/// A change is reported at the row where it began. Likelihoods, surprise and alerts remain those of the online filter.
pub fn hindsight(
    settings: &Settings,
    columns: &[String],
    stamps: &[Stamp],
    values: &[f64],
    emit: impl FnMut(&Reading),
) {
    let preprocessor = Preprocessor::new(settings, columns.len());
    if settings.is_fixed() {
        let pass = FixedHindsight::new(settings, columns, preprocessor.width());
        run(pass, preprocessor, (settings, columns), stamps, values, emit);
    } else {
        let pass = AdaptiveHindsight::new(preprocessor.width(), Tuning::new(settings, columns.len()));
        run(pass, preprocessor, (settings, columns), stamps, values, emit);
    }
}

fn run(
    mut pass: impl Pass,
    mut preprocessor: Preprocessor,
    (settings, columns): (&Settings, &[String]),
    stamps: &[Stamp],
    values: &[f64],
    mut emit: impl FnMut(&Reading),
) {
    let (mut preprocessed, mut online, mut alerts) = (Vec::new(), Vec::new(), OnlineAlerts::new(settings, columns));
    for (index, (&stamp, row)) in (0..).zip(stamps.iter().zip(values.chunks_exact(columns.len()))) {
        if preprocessor.push((settings, columns), stamp, row, &mut preprocessed, |column| pass.restart_column(column)) {
            let step = pass.step(&preprocessed);
            alerts.changes.extend(step.switch.as_ref().map(|switch| (index, switch.to)));
            online.push((step.log_likelihood, step.surprise, pass.version()));
        }
    }

    let mut reporter = Reporter::default();
    let mut reading = Reading { posterior: vec![(0, 1.0)], ..Reading::default() };
    let mut reported = 0;
    let mut report_until = |end: usize, mut step: Option<Step>, reading: &mut Reading| {
        for (stamp, row) in
            stamps[reported..end].iter().zip(values[reported * columns.len()..].chunks_exact(columns.len()))
        {
            reporter.report((settings, columns), &preprocessor, stamp.time(), step.take(), reading);
            alerts.observe(*stamp, row, reading);
            emit(reading);
        }
        reported = end;
    };
    let mut online = (0..).zip(online);
    pass.relabel(|label| {
        let (index, (log_likelihood, surprise, version)) = online.next().expect("one label for each row");
        let start = preprocessor.row_of(index) as usize;
        report_until(start, None, &mut reading);
        reading.posterior.clear();
        label.beliefs.iter().for_each(|&(regime, belief)| add_belief(&mut reading.posterior, regime, belief));
        reading.model_version = version;
        report_until(start + 1, Some(Step { log_likelihood, surprise, switch: label.switch }), &mut reading);
    });
    report_until(stamps.len(), None, &mut reading);
}

/// Goes through the rows again, to raise the alerts that the online pass would have.
struct OnlineAlerts<'a> {
    settings: &'a Settings,
    columns: &'a [String],
    preprocessor: Preprocessor,
    preprocessed: Vec<f64>,
    alerter: Alerter,
    /// The row and the regime of each change that the online pass announced.
    changes: VecDeque<(u64, u32)>,
    regime: u32,
}

impl<'a> OnlineAlerts<'a> {
    fn new(settings: &'a Settings, columns: &'a [String]) -> Self {
        let (preprocessor, alerter) = (Preprocessor::new(settings, columns.len()), Alerter::default());
        Self { settings, columns, preprocessor, preprocessed: Vec::new(), alerter, changes: VecDeque::new(), regime: 0 }
    }

    fn observe(&mut self, stamp: Stamp, row: &[f64], reading: &mut Reading) {
        let Self { settings, columns, preprocessor, preprocessed, alerter, changes, regime } = self;
        let is_ready =
            preprocessor.push((settings, columns), stamp, row, preprocessed, |column| alerter.restart_column(column));
        if let Some((_, to)) = changes.pop_front_if(|change| change.0 == reading.index) {
            *regime = to;
        }
        let input = AlerterInput { settings, columns, preprocessor, stamp, regime: *regime };
        alerter.observe(is_ready.then_some(preprocessed), &input, reading);
    }
}
