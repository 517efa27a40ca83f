//! `--hindsight`: readings for a whole series at once.

use super::lens::Lens;
use super::method::{Label, Step};
use super::narrator::{Narrator, add_belief};
use super::{Settings, taught, textbook};
use crate::data::{Reading, Stamp};

/// A method that takes rows one by one, and labels them again at the end.
pub(super) trait Pass {
    /// A column's meaning has changed.
    fn restart_column(&mut self, _index: usize) {}

    fn step(&mut self, row: &[f64]) -> Step;

    fn version(&self) -> u64;

    /// Calls `emit` for each row.
    fn relabel(self, emit: impl FnMut(Label));
}

/// Numbers things in the order in which they first appear.
#[derive(Default)]
pub(super) struct Numbering<T>(Vec<T>);

impl<T: PartialEq> Numbering<T> {
    /// The number of `thing`, if it has appeared.
    pub fn of(&self, thing: &T) -> Option<u32> {
        self.0.iter().position(|seen| seen == thing).map(|at| at as u32)
    }

    /// The number of `thing`, and whether this is its first appearance.
    pub fn meet(&mut self, thing: T) -> (u32, bool) {
        let known = self.of(&thing);
        self.0.extend(known.is_none().then_some(thing));
        (known.unwrap_or(self.0.len() as u32 - 1), known.is_none())
    }
}

/// Labels a whole series with all of it known, and calls `emit` for each row in order. `values` holds the rows end to
/// end.
///
/// A change is told at the row where it began. Likelihoods and surprise remain those of the online filter.
pub fn hindsight(
    settings: &Settings,
    columns: &[String],
    stamps: &[Stamp],
    values: &[f64],
    emit: impl FnMut(&Reading),
) {
    let lens = Lens::new(settings, columns.len());
    if settings.is_textbook() {
        let pass = textbook::Hindsight::new(settings, columns, lens.width());
        run(pass, lens, (settings, columns), stamps, values, emit);
    } else {
        let pass = taught::Hindsight::new(lens.width(), settings.rules(columns.len()));
        run(pass, lens, (settings, columns), stamps, values, emit);
    }
}

fn run(
    mut pass: impl Pass,
    mut lens: Lens,
    (settings, columns): (&Settings, &[String]),
    stamps: &[Stamp],
    values: &[f64],
    mut emit: impl FnMut(&Reading),
) {
    let (mut seen, mut online) = (Vec::new(), Vec::new());
    for (&stamp, row) in stamps.iter().zip(values.chunks_exact(columns.len())) {
        if lens.look((settings, columns), stamp, row, &mut seen, |column| pass.restart_column(column)) {
            let step = pass.step(&seen);
            online.push((step.log_likelihood, step.surprise, pass.version()));
        }
    }

    let mut narrator = Narrator::default();
    let mut reading = Reading { posterior: vec![(0, 1.0)], ..Reading::default() };
    let mut told = 0;
    let mut tell_until = |end: usize, mut step: Option<Step>, reading: &mut Reading| {
        for stamp in &stamps[told..end] {
            narrator.tell((settings, columns), &lens, stamp.time(), step.take(), reading);
            emit(reading);
        }
        told = end;
    };
    let mut online = (0..).zip(online);
    pass.relabel(|label| {
        let (seen, (log_likelihood, surprise, version)) = online.next().expect("one label for each row");
        let start = lens.row_of(seen) as usize;
        tell_until(start, None, &mut reading);
        reading.posterior.clear();
        label.beliefs.iter().for_each(|&(regime, belief)| add_belief(&mut reading.posterior, regime, belief));
        reading.model_version = version;
        tell_until(start + 1, Some(Step { log_likelihood, surprise, switch: label.switch }), &mut reading);
    });
    tell_until(stamps.len(), None, &mut reading);
}
