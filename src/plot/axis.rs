//! Round places on an axis, and their labels.

use jiff::ToSpan;
use jiff::tz::Offset;

use regimed_data::Time;

/// Steps of up to two weeks are in seconds. Longer ones follow the calendar.
const CLOCK_STEPS: [i64; 17] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
const DAY_STEPS: [i64; 5] = [DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY];
const MONTH_STEPS: [i64; 11] = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200];
const DAY: i64 = 86_400;
const MONTH: f64 = 30.44 * DAY as f64;

/// Up to about `count` round numbers from `least` to `most`.
pub(super) fn number_ticks(least: f64, most: f64, count: usize) -> Vec<(f64, String)> {
    let rough = (most - least) / count as f64;
    let power = 10_f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&step| step >= rough).unwrap_or(10.0 * power);
    let size = least.abs().max(most.abs());
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, prefix) =
        prefixes.into_iter().find(|&(scale, _)| size >= f64::max(2.0 * scale, 1e4)).unwrap_or((1.0, ""));
    let decimals = |step: f64| (-(step * 1.001).log10().floor()).clamp(0.0, 17.0) as usize;
    let label = |value: f64| match value {
        0.0 => "0".into(),
        _ if (1e-4..1e15).contains(&size) => format!("{:.*}{prefix}", decimals(step / scale), value / scale),
        _ => format!("{value:.*e}", decimals(step / size)),
    };
    let ticks = (0..=count).map(|at| ((least / step).ceil() + at as f64) * step).filter(|&tick| tick <= most);
    ticks.map(|tick| (tick, label(tick))).collect()
}

/// Up to `count` round times in UTC from `first` to `last`, which are seconds since 1970.
pub(super) fn time_ticks(first: f64, last: f64, count: usize) -> Vec<(f64, String)> {
    let rough = (last - first) / count as f64;
    let date = |second: i64| Offset::UTC.to_datetime(Time(second.saturating_mul(Time::SECOND)).timestamp());
    if let Some(step) = CLOCK_STEPS.into_iter().chain(DAY_STEPS).find(|&step| step as f64 >= rough) {
        let seconds = ((first / step as f64).ceil() as i64..).map(|at| at * step);
        let pattern = |second: i64| match step {
            _ if second % DAY == 0 => "%b %-d",
            ..60 => "%H:%M:%S",
            _ => "%H:%M",
        };
        let seconds = seconds.take_while(|&second| second as f64 <= last);
        return seconds.map(|second| (second as f64, date(second).strftime(pattern(second)).to_string())).collect();
    }
    let step = MONTH_STEPS.into_iter().find(|&step| step as f64 * MONTH >= rough).unwrap_or(1200);
    let months = date(first as i64).date().first_of_month().series(1.month());
    let months = months.filter(|month| (i64::from(month.year()) * 12 + i64::from(month.month()) - 1) % step == 0);
    let ticks = months.filter_map(|month| {
        let second = Offset::UTC.to_timestamp(month.into()).ok()?.as_second() as f64;
        Some((second, month.strftime(if step < 12 { "%b %Y" } else { "%Y" }).to_string()))
    });
    ticks.skip_while(|tick| tick.0 < first).take_while(|tick| tick.0 <= last).collect()
}
