//! The settings of a stream as flags, under the names that they have in the configuration.

use std::path::PathBuf;

use jiff::SignedDuration;
use regimed_data::{DateOrder, Format, Layout, TimeUnit, duration};
use regimed_engine::{Options, Sensitivity};
use regimed_models::features::Segment;

use super::page_on::PageOnFlag;
use crate::cli::choices;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct LayoutFlags {
    /// The syntax, where it is not a table [default: by the content]
    #[arg(long, value_parser = choices::format())]
    format: Option<Format>,
    /// The samples a second of pcm-s16le
    #[arg(long, value_name = "HZ")]
    rate: Option<u32>,
    /// The fields that tell one series from another [default: name and tags, where the format has them]
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    key: Vec<String>,
    /// The field that holds the time [default: one with a time-like name or with dates in it]
    #[arg(long, value_name = "FIELD")]
    time: Option<String>,
    /// The unit of numeric times [default: by their size]
    #[arg(long, value_parser = choices::time_unit(), value_name = "UNIT")]
    time_unit: Option<TimeUnit>,
    /// Whether 01/02/2027 in a table is day-first or month-first [default: by the other dates]
    #[arg(long, value_parser = choices::date_order(), value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The fields to observe, nested ones as a.b [default: every numeric one]
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    columns: Vec<String>,
    /// Read only these measurements or metrics [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    measurements: Vec<String>,
}

impl LayoutFlags {
    /// `base`, with the flags that were given in place of its own.
    pub fn over(self, base: Layout) -> Layout {
        let list = |given: Vec<String>, base| if given.is_empty() { base } else { given };
        Layout {
            format: self.format.or(base.format),
            rate: self.rate.or(base.rate),
            key: list(self.key, base.key),
            time: self.time.or(base.time),
            time_unit: self.time_unit.or(base.time_unit),
            date_order: self.date_order.or(base.date_order),
            columns: list(self.columns, base.columns),
            measurements: list(self.measurements, base.measurements),
            ..base
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Detector")]
pub struct DetectorFlags {
    /// Follow this model file in place of learning one
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Let periodic Baum-Welch adapt the given model to each key
    #[arg(long)]
    refit: bool,
    /// Use the fixed detector, with this many plain Gaussian states
    #[arg(long, value_name = "K")]
    states: Option<usize>,
    /// How readily a change is announced or an alert raised [default: normal]
    #[arg(long, value_parser = choices::sensitivity())]
    sensitivity: Option<Sensitivity>,
    /// States that alternate within this many rows are one regime [default: 32]
    #[arg(long, value_name = "ROWS")]
    min_stay: Option<u32>,
    /// The least relative move worth announcing: 0.1 is 10%
    #[arg(long, value_name = "FRACTION")]
    min_change: Option<f64>,
    /// Observe each column's mean and spread over this many rows, for motion and vibration
    #[arg(long, value_name = "ROWS")]
    window: Option<u32>,
    /// Read these columns as rates [default: those named *_total and those that only rise or only fall]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', num_args = 0..=1)]
    counters: Option<Vec<String>>,
    /// For how much event time a new key is learning and raises no alert [default: 24h]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    learn_for: Option<SignedDuration>,
    /// How long an alert lasts before it pages [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    page_after: Option<SignedDuration>,
    /// The time zone of the calendar, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// The moves of a column that may page, such as errors=up,above=5. Give it once for each column
    ///
    /// The conditions are a direction (up, down, both or none), above=NUMBER and below=NUMBER, with commas between
    /// them. Any other move only warns. The direction is up for a column that is named like a latency, a duration,
    /// errors or memory in use, and otherwise both.
    #[arg(long, value_name = "COLUMN=CONDITIONS")]
    pub page_on: Vec<PageOnFlag>,
    /// For a classifier, what ends a sequence: activity, message, or the name of a field [default: activity]
    #[arg(long, value_name = "END")]
    segment: Option<Segment>,
}

impl DetectorFlags {
    /// `base`, with the flags that were given in place of its own.
    pub fn over(self, base: Options) -> Options {
        let page_on = self.page_on.into_iter().map(|flag| (flag.column, flag.conditions));
        Options {
            model: self.model.or(base.model),
            refit: self.refit || base.refit,
            states: self.states.or(base.states),
            sensitivity: self.sensitivity.or(base.sensitivity),
            min_stay: self.min_stay.or(base.min_stay),
            min_change: self.min_change.or(base.min_change),
            window: self.window.or(base.window),
            counters: self.counters.or(base.counters),
            learn_for: self.learn_for.or(base.learn_for),
            page_after: self.page_after.or(base.page_after),
            timezone: self.timezone.or(base.timezone),
            page_on: base.page_on.into_iter().chain(page_on).collect(),
            segment: self.segment.or(base.segment),
        }
    }
}
