//! Guards the default settings, on families of series that ops teams see.

use std::f64::consts::TAU;

use crate::series::{Dice, readings, stays};

type Family = (&'static str, fn(&mut Dice, f64) -> Vec<f64>);

const SEEDS: u64 = 3;

const QUIET: &[Family] = &[
    ("noise", |dice, _| vec![dice.normal()]),
    ("wander", |dice, _| vec![dice.wander(0.95)]),
    ("random walk", |dice, _| {
        vec![{
            let step = dice.normal();
            dice.accumulate(step)
        }]
    }),
    ("trend", |dice, _| vec![0.02 * dice.row as f64 + dice.normal()]),
    ("daily cycle", |dice, _| vec![10.0 * (TAU * dice.row as f64 / 288.0).sin() + dice.normal()]),
    ("latency", |dice, _| vec![(0.8 * dice.normal()).exp()]),
    ("saturated", |dice, _| vec![(98.0 + 3.0 * dice.normal()).min(100.0)]),
    ("two peaks", |dice, _| vec![10.0 * dice.hit(0.3) + dice.normal()]),
    ("rare errors", |dice, _| vec![dice.count(0.05)]),
    ("spikes", |dice, _| vec![500.0 * dice.hit(0.005) + dice.normal()]),
    ("cron job", |dice, _| vec![40.0 * f64::from(dice.row % 20 == 0) + dice.normal()]),
    ("heap", |dice, _| vec![(dice.row % 25) as f64 + 0.3 * dice.normal()]),
    ("flapping", |dice, _| vec![8.0 * (dice.row / 7 % 2) as f64 + dice.normal()]),
    ("counter", |dice, _| {
        vec![{
            let requests = dice.count(40.0);
            dice.accumulate(requests) % 90_000.0
        }]
    }),
    ("constant", |_, _| vec![3.0]),
    ("shared load", |dice, _| {
        let load = dice.normal();
        (0..6).map(|_| load + 0.3 * dice.normal()).collect()
    }),
];

const SWITCHING: &[(usize, Family)] = &[
    (3, ("levels", |dice, regime| vec![4.0 * regime + dice.normal()])),
    (3, ("decades", |dice, regime| vec![10f64.powf(regime) * (1.0 + 0.1 * dice.normal())])),
    (2, ("wandering levels", |dice, regime| vec![7.0 * regime + dice.wander(0.85)])),
    (3, ("close wandering levels", |dice, regime| vec![3.5 * regime + dice.wander(0.6)])),
    (2, ("spread", |dice, regime| vec![(1.0 + 4.0 * regime) * dice.normal()])),
    (2, ("errors", |dice, regime| vec![dice.count(0.1 + 6.0 * regime)])),
    (4, ("replicas", |_, regime| vec![3.0 + regime])),
    (2, ("saturation", |dice, regime| vec![(70.0 + 31.0 * regime + 5.0 * dice.normal()).min(100.0)])),
    (2, ("two peaks", |dice, regime| vec![20.0 * regime + 8.0 * dice.hit(0.4) + dice.normal()])),
    (
        3,
        ("request rate", |dice, regime| {
            vec![{
                let requests = dice.count(100.0 + 80.0 * regime);
                dice.accumulate(requests)
            }]
        }),
    ),
    (
        2,
        ("one of twelve", |dice, regime| (0..12).map(|at| 4.0 * regime * f64::from(at == 7) + dice.normal()).collect()),
    ),
];

#[test]
fn nothing_is_announced_when_nothing_happens() {
    let mut alarms = Vec::new();
    for (name, draw) in QUIET {
        for seed in 0..SEEDS {
            let readings = readings(&Dice::new(seed).rows(&[0; 6000], draw));
            // The first turn of a cycle cannot be told from a change.
            alarms.extend(readings[300..].iter().filter(|at| at.change.is_some()).map(|at| (name, seed, at.index)));
            let surprises = readings.iter().filter(|at| at.surprise > 3.0).count();
            assert!(surprises <= 18, "{name}: {surprises} rows of 6000 had a surprise above 3");
        }
    }
    assert!(alarms.len() <= 2, "{alarms:?}");
}

#[test]
fn changes_are_announced_soon_and_regimes_keep_their_numbers() {
    for &(regimes, (name, draw)) in SWITCHING {
        let (mut announced, mut happened) = (0, 0);
        for seed in 0..SEEDS {
            let mut dice = Dice::new(seed);
            let path = dice.path(regimes, 5000);
            let readings = readings(&dice.rows(&path, draw));
            let mut table = vec![[0; 32]; regimes];
            path.iter().zip(&readings).for_each(|(&truth, at)| table[truth][at.state as usize] += 1);
            let numbers: Vec<usize> =
                table.iter().map(|row| (0..32).max_by_key(|&state| row[state]).unwrap()).collect();
            let right: usize = table.iter().zip(&numbers).map(|(row, &state)| row[state]).sum();
            announced += readings.iter().filter(|at| at.change.is_some()).count();
            happened += path.chunk_by(|a, b| a == b).count() - 1;

            assert!((1..regimes).all(|at| !numbers[..at].contains(&numbers[at])), "{name} {seed}: {numbers:?}");
            assert!(right >= 4650, "{name} {seed}: {right} rows of 5000 were right");
        }
        assert!(announced.abs_diff(happened) <= happened / 10, "{name}: {announced} changes for {happened}");
    }
}

/// The rows at which changes are announced, after the first 300, in one series for each seed.
fn changes_in(path: &[usize], seeds: u64, draw: impl Fn(&mut Dice, f64) -> Vec<f64>) -> Vec<usize> {
    let of_seed = |seed| {
        let readings = readings(&Dice::new(seed).rows(path, &draw));
        (300..path.len()).filter(move |&row| readings[row].change.is_some())
    };
    (0..seeds).flat_map(of_seed).collect()
}

#[test]
fn a_skewed_and_slow_series_seldom_changes() {
    let families: [Family; 3] = [
        ("queue", |dice, _| vec![dice.queue(0.8)]),
        ("latency", |dice, _| vec![(0.7 * dice.wander(0.95)).exp()]),
        ("daily requests", |dice, _| vec![((TAU * dice.row as f64 / 96.0).sin() + 0.15 * dice.normal()).exp()]),
    ];
    for (name, draw) in families {
        let changes = changes_in(&[0; 10_000], 6, draw).len();
        assert!(changes <= 120, "{name}: {changes} changes in 60,000 rows");
    }
}

#[test]
fn an_overloaded_queue_is_announced() {
    let path = [vec![0; 2000], vec![1; 150]].concat();
    for seed in 0..6 {
        let readings = readings(&Dice::new(seed).rows(&path, |dice, regime| vec![dice.queue(0.7 + 0.45 * regime)]));
        assert!(readings[2000..].iter().any(|at| at.change.is_some()), "{seed}");
    }
}

#[test]
fn an_outage_in_a_daily_cycle_is_announced_though_nights_are_as_low() {
    // It begins at the top of the sixth day.
    let path = [vec![0; 1512], vec![1; 40]].concat();
    let changes = changes_in(&path, 6, |dice, outage| {
        vec![(1.0 - outage) * 20.0 * (1.0 + (TAU * dice.row as f64 / 288.0).sin()) + dice.normal()]
    });
    assert!(changes.len() == 6 && changes.iter().all(|row| (1512..1530).contains(row)), "{changes:?}");
}

#[test]
fn a_few_zeros_seldom_end_a_time_of_many_errors() {
    let path: Vec<usize> = (0..6150).map(|row| row / 300 % 2).collect();
    let changes = changes_in(&path, 6, |dice, regime| vec![dice.hit(0.03 + 0.67 * regime) * dice.count(4.0)]).len();
    assert!((120..=170).contains(&changes), "{changes} changes for 120");
}

#[test]
fn the_floor_between_huge_bursts_is_no_regime_of_its_own() {
    // The bursts set the scale, so no chart would show the step.
    let changes = changes_in(&[vec![0; 1500], vec![1; 1500]].concat(), 6, |dice, regime| {
        let burst = f64::from(regime == 0.0 && dice.row % 100 < 6) * 1e5 * (1.0 + dice.hit(0.5));
        vec![burst + 100.0 - 30.0 * regime + dice.normal()]
    });
    assert!(changes.is_empty(), "{changes:?}");
}

#[test]
fn a_regime_that_has_flapped_parts_again() {
    let degraded = |row: usize| (400..700).contains(&row) && row % 20 < 10 || (1500..1700).contains(&row);
    let readings = readings(&stays(&[0], 2200, |dice, _| vec![10.0 * f64::from(degraded(dice.row)) + dice.normal()]));
    let while_flapping = readings[..1400].iter().filter(|at| at.change.is_some()).count();
    assert!(while_flapping <= 4, "{while_flapping}");
    assert_eq!([1400, 1530, 1699, 1730].map(|row| readings[row].state), [0, 1, 1, 0]);
}

#[test]
fn a_regime_is_recognised_long_after_its_rows_have_gone() {
    let mut regimes = [0; 200];
    (regimes[3], regimes[198]) = (1, 1);
    let readings = readings(&stays(&regimes, 100, |dice, regime| vec![6.0 * regime + dice.normal()]));
    let changes: Vec<_> =
        readings.iter().filter_map(|at| at.change.as_ref()).map(|change| (change.to, change.novel)).collect();
    assert_eq!(changes, [(1, true), (0, false), (1, false), (0, false)]);
}

#[test]
fn a_huge_incident_does_not_leave_the_key_deaf() {
    let level = |row: usize| if (300..400).contains(&row) { 1e12 } else { 8.0 * f64::from(row >= 3000) };
    let readings = readings(&stays(&[0], 3100, |dice, _| vec![level(dice.row) + dice.normal()]));
    assert_eq!([350, 2990, 3050].map(|row| readings[row].state), [1, 0, 2]);
}

#[test]
fn a_trend_in_another_column_does_not_move_the_start_of_a_change() {
    let draw = |dice: &mut Dice, regime: f64| {
        vec![100.0 * regime + dice.normal(), 0.1 * dice.row as f64 + 0.3 * dice.normal()]
    };
    let readings = readings(&stays(&[0, 1, 0, 1], 150, draw));
    let starts: Vec<_> = readings.iter().filter_map(|at| at.change.as_ref()).map(|change| change.since_index).collect();
    assert_eq!(starts, [150, 300, 450]);
}

#[test]
fn one_early_error_in_a_constant_column_does_not_hide_changes_in_another() {
    let draw = |dice: &mut Dice, regime: f64| vec![f64::from(dice.row == 3), 9.0 * regime + dice.normal()];
    let readings = readings(&stays(&[0, 1, 0], 150, draw));
    assert_eq!([149, 165, 310].map(|row| readings[row].state), [0, 1, 0]);
}

#[test]
fn a_spike_is_surprising_and_no_change() {
    let readings = readings(&stays(&[0], 900, |dice, _| vec![12.0 * f64::from(dice.row == 800) + dice.normal()]));
    assert!(readings[800].surprise > 4.0 && readings[800].log_likelihood < -8.0);
    assert!(readings.iter().all(|at| at.state == 0));
}
