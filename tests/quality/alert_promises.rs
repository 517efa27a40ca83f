//! Alerts depend only on the key's own rows so far, and not on its units. On any rows they keep their life cycle.

use proptest::prelude::*;
use regimed::data::{Severity, Stamp, Time};

use crate::alert_series::{Alerts, DAY, HOUR, MINUTE, Raised, Series, every, time, traffic};
use crate::promises::{config, wild_series};
use crate::series::{Dice, names};

/// Ten days of one to three columns of different kinds, with missing values and a few incidents. One more column ends
/// in an outage, so that there is always an alert.
fn eventful_series() -> impl Strategy<Value = Series> {
    let incident = (DAY..9 * DAY, prop_oneof![5 * MINUTE..3 * HOUR, DAY..2 * DAY], 0.0..4.0f64);
    let (kinds, incidents) = (prop::collection::vec(0..6, 1..4), prop::collection::vec(incident, 1..6));
    let steps = prop::sample::select(vec![5 * MINUTE, 7 * MINUTE, 20 * MINUTE, HOUR]);
    (any::<u64>(), kinds, incidents, steps).prop_map(|(seed, kinds, incidents, step)| {
        let (mut dice, mut totals) = (Dice::new(seed), vec![0.0; kinds.len()]);
        let row = |second: i64| {
            let present = incidents.iter().find(|(start, length, _)| (*start..start + length).contains(&second));
            let factor = present.map_or(1.0, |incident| incident.2);
            let value = |(kind, total): (&i32, &mut f64)| {
                let value = match kind {
                    0 => factor * traffic(&mut dice, second),
                    1 => (factor + 0.2 * dice.normal()).exp(),
                    2 => dice.count(0.1 + factor.powi(3)),
                    3 => factor.round(),
                    4 => 10.0 * (factor - 1.0) + dice.normal(),
                    _ => {
                        *total += dice.count(1.0 + 300.0 * factor);
                        *total
                    }
                };
                if dice.hit(0.02) > 0.0 { f64::NAN } else { value }
            };
            let mut values: Vec<_> = kinds.iter().zip(&mut totals).map(value).collect();
            values.push(dice.normal() + if second < 10 * DAY - 6 * HOUR { 500.0 } else { 0.0 });
            (Stamp::Stated(time(second)), values)
        };
        let rows = every(step, 0..10 * DAY).map(row).collect();
        Series { columns: (0..=kinds.len()).map(|column| format!("x{column}")).collect(), rows }
    })
}

/// Wild values, under a clock that now and then stands still, leaps, goes back, is wrong for a row or is absent.
fn wild_times() -> impl Strategy<Value = Series> {
    let step = prop::sample::select(vec![0, 1, 10, MINUTE, 5 * MINUTE, HOUR, 5 * HOUR, DAY, 40 * DAY]);
    let leap = prop_oneof![4 => Just(0), 2 => -2 * DAY..2 * DAY, 1 => -9000 * DAY..9000 * DAY];
    let stamp = prop::sample::select(vec![
        (|_| Stamp::Unknown) as fn(Time) -> Stamp,
        |_| Stamp::Stated(Time(i64::MAX)),
        |_| Stamp::Stated(Time(i64::MIN)),
        Stamp::Backfilled,
        Stamp::Received,
    ]);
    let stretch = (prop_oneof![1..3usize, 1..600usize], step, leap, prop::option::weighted(0.25, stamp));
    (wild_series(), prop::collection::vec(stretch, 1..8)).prop_map(|(rows, stretches)| {
        let mut now = time(0).0;
        let moves = stretches.iter().cycle().flat_map(|&(rows, step, leap, stamp)| {
            (0..rows).map(move |row| (if row == 0 { step + leap } else { step }, stamp.unwrap_or(Stamp::Stated)))
        });
        let stamps = moves.map(|(seconds, stamp)| {
            now = now.saturating_add(seconds * Time::SECOND);
            stamp(Time(now))
        });
        Series { columns: names(&rows), rows: stamps.zip(rows).collect() }
    })
}

fn options() -> impl Strategy<Value = &'static str> {
    let others = vec!["learn_for = '0s'\npage_after = '0s'", "window = 6", "timezone = 'America/New_York'"];
    prop_oneof![Just(""), prop::sample::select(others)]
}

/// When each record came, and what it did.
fn outline(alerts: &Alerts) -> Vec<(u64, &'static str, Severity, u64)> {
    alerts.0.iter().map(|at| (at.index, at.kind(), at.alert.severity, at.alert.since_index)).collect()
}

fn assert_life_cycle(alerts: &Alerts) {
    let (mut open, mut earliest_since) = (None::<&Raised>, 0);
    for (serial, at) in (0..).zip(&alerts.0) {
        let (alert, is_firing) = (&at.alert, at.alert.resolution.is_none());
        match open.map(|open| &open.alert) {
            None => assert!(is_firing && !at.is_learning && alert.since_index >= earliest_since, "{at:?}"),
            Some(open) => {
                let follows = if is_firing { open.severity < alert.severity } else { open.severity == alert.severity };
                assert!(follows && (open.since, open.since_index) == (alert.since, alert.since_index), "{at:?}");
            }
        }
        assert!(alert.serial == serial && alert.since_index <= at.index, "{at:?}");
        assert!(!alert.columns.is_empty() && !alert.summary.contains("NaN"), "{at:?}");
        assert!(alert.columns.iter().all(|column| column.value.is_finite() && column.expected.is_finite()), "{at:?}");
        (open, earliest_since) = (is_firing.then_some(at), at.index);
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn later_rows_change_no_alert(series in eventful_series(), options in options(), cut: prop::sample::Index) {
        let (mut whole, mut start) = (series.alerts(options), series);
        start.rows.truncate(cut.index(start.rows.len()));
        prop_assert!(!whole.0.is_empty());
        whole.0.retain(|raised| raised.index < start.rows.len() as u64);
        prop_assert_eq!(start.alerts(options), whole);
    }

    #[test]
    fn the_order_of_the_columns_changes_no_alert(series in eventful_series(), options in options(), turn in 1..4usize) {
        let (mut turned, turn) = (series.clone(), turn.min(series.columns.len() - 1));
        turned.columns.rotate_left(turn);
        turned.rows.iter_mut().for_each(|(_, values)| values.rotate_left(turn));
        prop_assert_eq!(series.alerts(options), turned.alerts(options));
    }

    #[test]
    fn a_restart_changes_no_alert(
        series in prop_oneof![eventful_series(), wild_times()], options in options(), every in 1..60usize,
    ) {
        let restarted = series.alerts_with(options, |detector, index| {
            if index % every == 0 {
                *detector = postcard::from_bytes(&postcard::to_stdvec(detector).unwrap()).unwrap();
            }
        });
        prop_assert_eq!(series.alerts(options), restarted);
    }

    #[test]
    fn units_change_no_alert(
        series in eventful_series(), options in options(), powers in prop::array::uniform4(-9.0..=9.0f64),
    ) {
        let mut scaled = series.clone();
        for (_, values) in &mut scaled.rows {
            values.iter_mut().zip(powers).for_each(|(value, power)| *value *= 10f64.powf(power));
        }
        prop_assert_eq!(outline(&series.alerts(options)), outline(&scaled.alerts(options)));
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn on_any_rows_alerts_keep_their_life_cycle(
        series in prop_oneof![1 => eventful_series(), 15 => wild_times()], options in options(),
    ) {
        assert_life_cycle(&series.alerts(options));
    }
}
