//! Readings depend only on the key's own rows, and announcements not on its units or the order of its columns.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regimed::data::{Reading, Stamp, Time};
use regimed::regime::{Detector, Options, Settings, Workspace, hindsight};

use crate::series::{Dice, Rows, names, readings};

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 8, ..Config::default() }
}

/// One to three columns of different kinds that switch among three regimes, with gaps.
fn series() -> impl Strategy<Value = Rows> {
    (any::<u64>(), prop::collection::vec(0..5, 1..4), 0.5..8.0f64).prop_map(|(seed, kinds, gap)| {
        let mut dice = Dice::new(seed);
        let path = dice.path(3, 1500);
        dice.rows(&path, |dice, regime| {
            let value = |kind: &i32| {
                let value = match kind {
                    0 => gap * regime + dice.normal(),
                    1 => (0.3 * gap * regime + 0.6 * dice.normal()).exp(),
                    2 => dice.count(0.3 + gap * regime),
                    3 => regime,
                    _ => {
                        let requests = dice.count(20.0 + 9.0 * gap * regime);
                        dice.accumulate(requests)
                    }
                };
                if dice.hit(0.03) > 0.0 { f64::NAN } else { value }
            };
            kinds.iter().map(value).collect()
        })
    })
}

/// Stretches of constants, noise and gaps, at any size that a value may have.
pub fn wild_series() -> impl Strategy<Value = Rows> {
    let size = prop_oneof![Just(0.0), Just(f64::NAN), (-320..100).prop_map(|power| 10f64.powi(power)), -9.0..9.0];
    let stretch = (1..120usize, size.clone(), size);
    (any::<u64>(), 1..4usize, prop::collection::vec(stretch, 1..25)).prop_map(|(seed, width, stretches)| {
        let mut dice = Dice::new(seed);
        let rows = stretches.into_iter().flat_map(|(rows, level, spread)| vec![(level, spread); rows]);
        rows.map(|(level, spread)| {
            (0..width).map(|at| level + spread * at as f64 * dice.normal() + spread * dice.hit(0.1)).collect()
        })
        .collect()
    })
}

fn windows() -> impl Strategy<Value = Settings> {
    prop::option::weighted(0.3, 3..20u32)
        .prop_map(|window| Settings::new(Options { window, ..Options::default() }, None).unwrap())
}

fn stamp(row: usize) -> Stamp {
    Stamp::Stated(Time(1_700_000_000_000_000_000 + 15_000_000_007 * row as i64))
}

fn announcements(rows: &Rows) -> Vec<(u64, u32, bool, u64)> {
    let announcement = |at: Reading| at.change.map(|change| (at.index, change.to, change.novel, change.since_index));
    readings(rows).into_iter().filter_map(announcement).collect()
}

/// What holds of any run of readings, whatever the rows.
fn assert_well_formed(readings: &[Reading]) {
    let (mut state, mut seen, mut last_since, mut sum) = (0, vec![0], 0, 0.0);
    for (index, at) in readings.iter().enumerate() {
        if let Some(change) = &at.change {
            assert_eq!((change.from, change.novel), (state, !seen.contains(&change.to)), "{at:?}");
            assert!(change.to != state && last_since < change.since_index && change.since_index <= at.index, "{at:?}");
            assert_eq!(change.since, stamp(change.since_index as usize).time());
            assert!(
                change.columns.iter().all(|column| (column.mean[1] + column.spread[1] + column.share).is_finite()),
                "{at:?}"
            );
            (state, last_since) = (change.to, change.since_index);
            seen.push(state);
        }
        sum += at.log_likelihood;
        assert_eq!((at.index, at.state, at.sequence_log_likelihood), (index as u64, state, sum));
        assert!(sum.is_finite() && (0.0..f64::INFINITY).contains(&at.surprise), "{at:?}");
        assert!((at.posterior.iter().map(|entry| entry.1).sum::<f64>() - 1.0).abs() < 1e-9, "{at:?}");
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn restarts_and_other_keys_change_no_reading(
        rows in series(), other in series(), settings in windows(), every in 40..400usize,
    ) {
        let (columns, other_columns) = (names(&rows), names(&other));
        let (mut alone, mut own_space) = (Detector::new(&settings, &columns), Workspace::default());
        let (mut disturbed, mut shared_space) = (alone.clone(), Workspace::default());
        let mut neighbour = Detector::new(&settings, &other_columns);
        for (index, (row, other)) in rows.iter().zip(&other).enumerate() {
            if index % every == 0 {
                disturbed = postcard::from_bytes(&postcard::to_stdvec(&disturbed).unwrap()).unwrap();
            }
            neighbour.observe(&settings, &other_columns, Stamp::Unknown, other, &mut shared_space);
            // As text, in which a missing figure equals itself.
            prop_assert_eq!(
                format!("{:?}", alone.observe(&settings, &columns, stamp(index), row, &mut own_space)),
                format!("{:?}", disturbed.observe(&settings, &columns, stamp(index), row, &mut shared_space))
            );
        }
    }

    #[test]
    fn the_order_of_columns_changes_no_announcement(rows in series(), turn in 0..3usize) {
        let reorder = |row: &Vec<f64>| (0..row.len()).rev().map(|at| row[(at + turn) % row.len()]).collect();
        prop_assert_eq!(announcements(&rows), announcements(&rows.iter().map(reorder).collect()));
    }

    #[test]
    fn units_change_no_announcement(
        rows in series(), units in prop::collection::vec((-12.0..12.0, any::<bool>(), -1e3..1e3), 3),
    ) {
        let convert = |(value, &(power, flip, shift)): (&f64, &(f64, bool, f64))| {
            10f64.powf(power) * (shift + if flip { -value } else { *value })
        };
        let converted = rows.iter().map(|row| row.iter().zip(&units).map(convert).collect()).collect();
        prop_assert_eq!(announcements(&rows), announcements(&converted));
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_rows_give_well_formed_readings(
        rows in prop_oneof![1 => series(), 5 => wild_series()], settings in windows(),
    ) {
        let (columns, stamps) = (names(&rows), (0..rows.len()).map(stamp).collect::<Vec<_>>());
        let (mut detector, mut workspace) = (Detector::new(&settings, &columns), Workspace::default());
        let observe = |(&stamp, row): (&Stamp, &Vec<f64>)| {
            detector.observe(&settings, &columns, stamp, row, &mut workspace).clone()
        };
        assert_well_formed(&stamps.iter().zip(&rows).map(observe).collect::<Vec<_>>());
        let portrait = detector.history(&settings, &columns);
        prop_assert!(portrait.regimes.is_sorted_by(|a, b| a.state < b.state));

        let mut relabelled = Vec::new();
        hindsight(&settings, &columns, &stamps, &rows.concat(), |reading| relabelled.push(reading.clone()));
        prop_assert_eq!(relabelled.len(), rows.len());
        assert_well_formed(&relabelled);
    }
}
