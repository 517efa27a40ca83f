//! The face that a key's detector shows to the engine.

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::data::{Change, Reading, Time};

/// Scratch space that any number of detectors on one thread share. It carries nothing from one call to the next.
#[derive(Debug, Default)]
pub struct Workspace {
    reading: Reading,
}

/// All that is remembered about one key. It serialises exactly, in compact formats such as postcard too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detector {
    rows: u64,
    state: u32,
    level: Option<f64>,
}

impl Detector {
    /// A detector for a key with these columns.
    pub fn new(_settings: &Settings, _columns: &[String]) -> Self {
        Self { rows: 0, state: 0, level: None }
    }

    /// Takes the key's next row: a value for each of the `columns` given to [`Detector::new`], NaN where missing.
    pub fn observe<'w>(
        &mut self,
        _settings: &Settings,
        columns: &[String],
        time: Option<Time>,
        values: &[f64],
        workspace: &'w mut Workspace,
    ) -> &'w Reading {
        let level = *self.level.get_or_insert(values[0]);
        let state = u32::from((values[0] - level).abs() > 0.5 * level.abs());
        let change = (state != self.state).then(|| Change {
            from: self.state,
            to: state,
            novel: false,
            since: time,
            since_index: self.rows,
            columns: Vec::new(),
            summary: format!("{} moved", columns[0]),
        });
        let posterior = vec![(state, 1.0)];
        workspace.reading =
            Reading { index: self.rows, state, probability: 1.0, posterior, change, ..Reading::default() };
        (self.rows, self.state) = (self.rows + 1, state);
        &workspace.reading
    }
}

/// Labels a whole series at once, and calls `emit` for each row in order. `values` holds the rows end to end.
pub fn hindsight(
    settings: &Settings,
    columns: &[String],
    times: &[Option<Time>],
    values: &[f64],
    mut emit: impl FnMut(&Reading),
) {
    let (mut detector, mut workspace) = (Detector::new(settings, columns), Workspace::default());
    for (&time, row) in times.iter().zip(values.chunks_exact(columns.len())) {
        emit(detector.observe(settings, columns, time, row, &mut workspace));
    }
}
