//! One key's alerts: rows in, alert records out.

use regimed_data::{Alert, AlertColumn, Reading, Resolution, Severity, Stamp, Time, prefetch};
use serde::{Deserialize, Serialize};

use super::clock::{Advance, LocalTime, RowClock, Tick};
use super::column::{ColumnMonitor, Moment};
use super::gains::Gains;
use super::habits::Habits;
use super::policy::{Decision, Situation, decide};
use super::trouble::Trouble;
use super::tuning;
use super::wording::{Subject, summary};
use crate::plan::{Sensitivity, Settings};
use crate::preprocess::Preprocessor;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Alerter {
    clock: RowClock,
    /// One for each preprocessed column, from the first row on.
    columns: Vec<ColumnMonitor>,
    habits: Habits,
    /// Since when the present trouble has been of a kind that may page.
    pageable_since: Option<f64>,
    open: Option<Box<OpenAlert>>,
    /// How many records there have been, and the index after the row of the last.
    serial: u64,
    earliest_since: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenAlert {
    severity: Severity,
    since: Option<Time>,
    since_index: u64,
    /// The columns of its last record.
    columns: Vec<(usize, AlertColumn)>,
}

/// What a row belongs to.
pub struct AlerterInput<'a> {
    pub settings: &'a Settings,
    pub columns: &'a [String],
    pub preprocessor: &'a Preprocessor,
    pub stamp: Stamp,
    /// The regime that is announced at this row.
    pub regime: u32,
}

impl Alerter {
    /// The most heap that one for so many preprocessed columns takes.
    pub fn most_bytes(width: usize) -> usize {
        /// The open alert as it is held here and shown, and what the allocator adds to a column's blocks.
        const ALERT: usize = 1024;
        const ROUNDING: usize = 256;
        ALERT + width * (ColumnMonitor::MOST_BYTES + ROUNDING)
    }

    /// Forgets one column, whose values have changed their meaning.
    pub fn restart_column(&mut self, place: usize) {
        self.columns.iter_mut().skip(place).take(1).for_each(|column| *column = ColumnMonitor::default());
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&*self.columns);
    }

    /// Sets the bands and the alert of `reading`, whose other fields are complete. A row that only went into a window
    /// has no `values`.
    #[inline]
    pub fn observe(&mut self, values: Option<&[f64]>, input: &AlerterInput, reading: &mut Reading) {
        let (settings, width) = (input.settings, input.preprocessor.width());
        reading.alert = None;
        reading.bands.clear();
        if settings.reads_symbols() {
            return;
        } else if self.columns.is_empty() {
            self.columns = vec![ColumnMonitor::default(); width];
        }
        let strictness = strictness(settings, width);
        reading.bands.extend(self.columns.iter().map(|column| column.band(strictness)));
        let Some(values) = values else { return };
        let tick = match self.clock.advance(input.stamp.time(), reading.index) {
            Advance::To(tick) => tick,
            Advance::Unconfirmed => return,
            Advance::Reversed => return self.columns.clear(),
        };
        let local = LocalTime { zone: settings.timezone(), now: tick.now };
        let moment =
            Moment { tick: &tick, local, gains: Gains::of(tick.interval), strictness, is_learning: reading.learning };
        let situation = self.test_columns(values, input, &moment, reading);
        let has_jumped = |stay| self.columns.iter().any(|column| column.levels_of(stay).is_some());
        if let Some(stay) = self.habits.follow(input.regime, tick.age, has_jumped) {
            self.columns.iter_mut().for_each(|column| column.make_habit(stay));
        } else if self.habits.lapse(tick.age) {
            self.columns.iter_mut().for_each(|column| column.habitual = None);
        }
        if situation.is_in_trouble || situation.open.is_some() {
            let decision = decide(situation, settings.page_after().as_secs_f64());
            reading.alert =
                decision.map(|decision| Box::new(self.record(decision, values, input, &tick, reading.index)));
        }
    }

    #[inline]
    fn test_columns(&mut self, values: &[f64], input: &AlerterInput, moment: &Moment, reading: &Reading) -> Situation {
        let tick = moment.tick;
        let mut situation = Situation {
            open: self.open.as_ref().map(|open| open.severity),
            interval: if tick.is_timed { tick.interval } else { 0.0 },
            is_past: matches!(input.stamp, Stamp::Backfilled(_)),
            ..Situation::default()
        };
        let mut certainty = None::<f64>;
        for (place, (column, &value)) in self.columns.iter_mut().zip(values).enumerate() {
            let found = column.observe(value, moment);
            situation.ended = situation.ended.max(found.ended);
            situation.is_in_trouble |= column.trouble.is_some();
            let Some(evidence) = found.evidence else { continue };
            situation.has_evidence = true;
            let page_on = input.settings.page_on(Subject::of(place, input.columns, input.preprocessor).column);
            if let Some(own) = found.certainty.filter(|_| page_on.allows(evidence.value, evidence.expected)) {
                self.pageable_since =
                    Some(self.pageable_since.map_or(evidence.since, |since| since.min(evidence.since)));
                certainty = Some(certainty.map_or(own, |other| other.max(own)));
            }
        }
        if !situation.is_in_trouble {
            self.pageable_since = None;
            return situation;
        }
        // A key that is older than its calendar has yet to show its daily jobs, but their regimes are known.
        let lacks_a_day = tick.is_timed && tick.age < 1e-9 * input.settings.learning_nanoseconds() as f64;
        let certainty = certainty.filter(|_| !lacks_a_day || reading.in_novel_state);
        Situation { pageable: self.pageable_since.map(|since| tick.now - since).zip(certainty), ..situation }
    }

    #[cold]
    fn record(&mut self, decision: Decision, values: &[f64], input: &AlerterInput, tick: &Tick, index: u64) -> Alert {
        let mut open = self.open.take().unwrap_or_else(|| Box::new(self.begin(input, tick, index)));
        let subject = |place: usize| Subject::of(place, input.columns, input.preprocessor);
        let resolution = match decision {
            Decision::Fire(severity) => {
                (open.severity, open.columns) = (severity, self.columns_in_trouble(|place| subject(place).name()));
                None
            }
            Decision::Resolve(resolution) => {
                for (place, column) in &mut open.columns {
                    let level = self.columns[*place].band(1.0).expected;
                    column.expected = if level.is_nan() { column.expected } else { level };
                    let shows_latest = resolution == Resolution::Recovered && !values[*place].is_nan();
                    column.value = if shows_latest { values[*place] } else { column.expected };
                }
                Some(resolution)
            }
        };
        let described: Vec<_> = open.columns.iter().map(|(place, column)| (subject(*place), column.clone())).collect();
        let alert = Alert {
            serial: self.serial,
            severity: open.severity,
            resolution,
            since: open.since,
            since_index: open.since_index,
            summary: summary(&described, resolution, tick.is_timed),
            columns: described.into_iter().map(|(_, column)| column).collect(),
        };
        (self.serial, self.earliest_since) = (self.serial + 1, index + 1);
        self.open = resolution.is_none().then_some(open);
        alert
    }

    /// With their places, the furthest out first.
    fn columns_in_trouble(&self, name: impl Fn(usize) -> String) -> Vec<(usize, AlertColumn)> {
        let troubles =
            self.columns.iter().enumerate().filter_map(|(place, column)| Some((place, column.trouble.as_ref()?)));
        let mut troubles: Vec<_> = troubles.map(|(place, trouble)| (place, name(place), trouble)).collect();
        troubles.sort_by(|a, b| b.2.peak_score.total_cmp(&a.2.peak_score).then_with(|| a.1.cmp(&b.1)));
        let column = |name, trouble: &Trouble| AlertColumn { name, value: trouble.value, expected: trouble.expected };
        troubles.into_iter().map(|(place, name, trouble)| (place, column(name, trouble))).collect()
    }

    /// An alert that dates from the earliest trouble. Rows before this one are taken to have come at the usual interval.
    fn begin(&self, input: &AlerterInput, tick: &Tick, index: u64) -> OpenAlert {
        let since =
            self.columns.iter().filter_map(|column| Some(column.trouble.as_ref()?.since)).fold(tick.now, f64::min);
        let hop = input.preprocessor.row_of(1) - input.preprocessor.row_of(0);
        let rows = (((tick.now - since) / tick.interval) as u64).min(index.saturating_sub(self.earliest_since) / hop);
        let earlier = |time: Time| Time(time.0 - (rows as f64 * tick.interval * 1e3).round() as i64 * 1_000_000);
        let since = input.stamp.time().map(earlier);
        OpenAlert { severity: Severity::Warning, since, since_index: index - rows * hop, columns: Vec::new() }
    }
}

/// What every limit of a key with so many columns is multiplied by.
#[inline]
fn strictness(settings: &Settings, width: usize) -> f64 {
    let chosen = match settings.options().sensitivity.unwrap_or_default() {
        Sensitivity::Low => tuning::LOW_SENSITIVITY,
        Sensitivity::Normal => 1.0,
        Sensitivity::High => tuning::HIGH_SENSITIVITY,
    };
    chosen * (1.0 + tuning::COLUMN_PENALTY * f64::from(width.max(1).ilog2()))
}
