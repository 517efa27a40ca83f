//! `--hindsight`: readings for a whole series at once.

use super::adaptive::{AdaptiveHindsight, Tuning};
use super::fixed::FixedHindsight;
use super::relabel::Pass;
use super::reporter::{Reporter, add_belief};
use super::step::Step;
use crate::plan::Settings;
use crate::preprocess::Preprocessor;
use regimed_data::{Reading, Stamp};

/// Labels a whole series with all of it known, and calls `emit` for each row in order. `values` holds the rows end to
/// end.
///
/// A change is reported at the row where it began. Likelihoods and surprise remain those of the online filter.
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
    let (mut preprocessed, mut online) = (Vec::new(), Vec::new());
    for (&stamp, row) in stamps.iter().zip(values.chunks_exact(columns.len())) {
        if preprocessor.push((settings, columns), stamp, row, &mut preprocessed, |column| pass.restart_column(column)) {
            let step = pass.step(&preprocessed);
            online.push((step.log_likelihood, step.surprise, pass.version()));
        }
    }

    let mut reporter = Reporter::default();
    let mut reading = Reading { posterior: vec![(0, 1.0)], ..Reading::default() };
    let mut reported = 0;
    let mut report_until = |end: usize, mut step: Option<Step>, reading: &mut Reading| {
        for stamp in &stamps[reported..end] {
            reporter.report((settings, columns), &preprocessor, stamp.time(), step.take(), reading);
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
