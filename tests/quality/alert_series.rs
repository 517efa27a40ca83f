//! Generated weeks of a service, and the alerts that they raise. Times are in seconds since the first row.

use std::f64::consts::TAU;
use std::fmt;
use std::ops::Range;

use regimed::data::{Alert, Severity, Stamp, Time};
use regimed::regime::{Detector, Settings, Workspace};

use crate::series::Dice;

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
pub const WEEK: i64 = 7 * DAY;
/// Monday, 8 March 2027, in UTC.
const START: i64 = 1_804_464_000;
/// When Europe's clocks go forward, on the third Sunday.
const SUMMER_TIME: i64 = 20 * DAY + HOUR;

pub fn time(second: i64) -> Time {
    Time((START + second) * Time::SECOND)
}

/// What a clock in Lisbon shows.
pub fn local(second: i64) -> i64 {
    second + if second < SUMMER_TIME { 0 } else { HOUR }
}

/// So many `minutes` from this `hour` of this `day`. Day 0 is a Monday.
pub fn span(day: i64, hour: i64, minutes: i64) -> Range<i64> {
    let start = day * DAY + hour * HOUR;
    start..start + minutes * MINUTE
}

/// Requests a second: 400 at night and 1,000 in the afternoon, with a lower peak at weekends and 3% of noise.
pub fn traffic(dice: &mut Dice, second: i64) -> f64 {
    let since_dawn = second - 3 * HOUR;
    let peak = if since_dawn.rem_euclid(WEEK) < 5 * DAY { 600.0 } else { 200.0 };
    let daylight = 0.5 - 0.5 * (TAU * since_dawn as f64 / DAY as f64).cos();
    (400.0 + peak * daylight) * (1.0 + 0.03 * dice.normal())
}

/// A level of 40, with 3% of noise.
pub fn steady(dice: &mut Dice) -> f64 {
    40.0 + 1.2 * dice.normal()
}

/// `factor` within `span`, and otherwise 1.
pub fn during(span: &Range<i64>, second: i64, factor: f64) -> f64 {
    if span.contains(&second) { factor } else { 1.0 }
}

/// Detector settings, as a configuration has them.
pub fn settings(options: &str) -> Settings {
    Settings::new(toml::from_str(options).unwrap(), None).unwrap()
}

#[derive(Clone, Debug)]
pub struct Series {
    pub columns: Vec<String>,
    pub rows: Vec<(Stamp, Vec<f64>)>,
}

impl Series {
    /// A row at each of these `seconds`.
    pub fn at<const WIDTH: usize>(
        seed: u64,
        columns: [&str; WIDTH],
        seconds: impl Iterator<Item = i64>,
        mut draw: impl FnMut(&mut Dice, i64) -> [f64; WIDTH],
    ) -> Self {
        let mut dice = Dice::new(seed);
        let rows = seconds.map(|second| (Stamp::Stated(time(second)), draw(&mut dice, second).into())).collect();
        Self { columns: columns.map(String::from).into(), rows }
    }

    /// One column, with rows five minutes apart.
    pub fn days(seed: u64, column: &str, days: i64, mut draw: impl FnMut(&mut Dice, i64) -> f64) -> Self {
        Self::at(seed, [column], every(5 * MINUTE, 0..days * DAY), |dice, second| [draw(dice, second)])
    }

    pub fn alerts(&self, options: &str) -> Alerts {
        self.alerts_with(options, |_, _| ())
    }

    /// `before` gets the detector before each row, with the row's index.
    pub fn alerts_with(&self, options: &str, mut before: impl FnMut(&mut Detector, usize)) -> Alerts {
        let (settings, mut workspace) = (settings(options), Workspace::default());
        let mut detector = Detector::new(&settings, &self.columns);
        let raised = self.rows.iter().enumerate().filter_map(|(index, (stamp, values))| {
            before(&mut detector, index);
            let reading = detector.observe(&settings, &self.columns, *stamp, values, &mut workspace);
            let second = stamp.time().map_or(index as i64 * MINUTE, |time| time.0 / Time::SECOND - START);
            let alert = *reading.alert.clone()?;
            Some(Raised { second, index: reading.index, is_learning: reading.learning, alert })
        });
        Alerts(raised.collect())
    }
}

pub fn every(step: i64, span: Range<i64>) -> impl Iterator<Item = i64> {
    span.step_by(step as usize)
}

/// An alert record, with its row.
#[derive(Clone, Debug, PartialEq)]
pub struct Raised {
    pub second: i64,
    pub index: u64,
    pub is_learning: bool,
    pub alert: Alert,
}

impl Raised {
    /// `warning` or `page` while it fires, and then the reason that it ended.
    pub fn kind(&self) -> &'static str {
        self.alert.resolution.map_or(self.alert.severity.label(), |reason| reason.label())
    }

    fn is_page(&self) -> bool {
        self.alert.resolution.is_none() && self.alert.severity == Severity::Page
    }
}

/// A series' alert records. They print as a timeline.
#[derive(Clone, Debug, PartialEq)]
pub struct Alerts(pub Vec<Raised>);

impl Alerts {
    pub fn within(&self, span: Range<i64>) -> Self {
        Self(self.0.iter().filter(|raised| span.contains(&raised.second)).cloned().collect())
    }

    pub fn after(&self, second: i64) -> Self {
        self.within(second..i64::MAX)
    }

    pub fn kinds(&self) -> Vec<&'static str> {
        self.0.iter().map(Raised::kind).collect()
    }

    pub fn pages(&self) -> Vec<&Raised> {
        self.0.iter().filter(|raised| raised.is_page()).collect()
    }

    /// The one page that comes from the start of `trouble` until an hour after it, at most `delay` after the start.
    #[track_caller]
    pub fn assert_pages_for(&self, trouble: &Range<i64>, delay: i64) -> Raised {
        let own = self.within(trouble.start..trouble.end + HOUR);
        let [page] = own.pages()[..] else { panic!("not one page from {} on:\n{self}", clock(trouble.start)) };
        assert!(page.second <= trouble.start + delay, "late for {}:\n{self}", clock(trouble.start));
        page.clone()
    }

    #[track_caller]
    pub fn assert_only_warns(&self) {
        assert!(self.kinds().contains(&"warning") && self.pages().is_empty(), "not just warnings:\n{self}");
    }

    #[track_caller]
    pub fn assert_no_page(&self) {
        assert!(self.pages().is_empty(), "a stray page:\n{self}");
    }
}

impl fmt::Display for Alerts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|at| writeln!(out, "{} {}: {}", clock(at.second), at.kind(), at.alert.summary))
    }
}

fn clock(second: i64) -> String {
    format!("day {} {:02}:{:02}:{:02}", second / DAY, second % DAY / HOUR, second % HOUR / MINUTE, second % MINUTE)
}
