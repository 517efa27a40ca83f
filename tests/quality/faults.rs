//! Series on which the detector has been wrong, each with the right answer.

use std::f64::consts::TAU;
use std::ops::Range;

use regimed::data::Stamp;
use regimed::regime::{Detector, KeyHistory, Settings, Workspace};

use crate::series::{Dice, Rows, changes, names, readings, stays};

const SEEDS: u64 = 10;

fn series(seed: u64, rows: usize, draw: impl Fn(&mut Dice) -> f64) -> Rows {
    Dice::new(seed).rows(&vec![0; rows], |dice, _| vec![draw(dice)])
}

/// The rows among `rows` at which changes are announced.
fn announced(series: &Rows, rows: Range<usize>) -> Vec<usize> {
    let readings = readings(series);
    rows.filter(|&row| readings[row].change.is_some()).collect()
}

/// Traffic between 100 and 500 with a day of `day` rows, which is lost during `outage`.
fn traffic(seed: u64, day: usize, outage: Range<usize>) -> Rows {
    series(seed, outage.end + 60, |dice| {
        let usual = 300.0 + 200.0 * (TAU * dice.row as f64 / day as f64).sin();
        usual * (1.0 + 0.03 * dice.normal()) * f64::from(!outage.contains(&dice.row))
    })
}

#[test]
fn a_huge_incident_does_not_delay_the_next_change() {
    for (seed, (pause, factor)) in (0..).zip([30, 100, 300].into_iter().flat_map(|pause| [(pause, 2.0), (pause, 0.0)]))
    {
        let step = 1020 + pause;
        let delay = |incident: f64| {
            let scale = |row| {
                if (1000..1020).contains(&row) {
                    incident
                } else if row >= step {
                    factor
                } else {
                    1.0
                }
            };
            let rows = series(seed, step + 40, |dice| scale(dice.row) * (100.0 + 4.0 * dice.normal()));
            announced(&rows, step..step + 40).first().map(|row| row - step)
        };
        assert!(delay(50.0).zip(delay(1.0)).is_some_and(|(after, alone)| after <= alone), "{pause} {factor}");
    }
}

#[test]
fn a_loss_of_traffic_is_announced_through_a_moving_average() {
    for seed in 0..3 * SEEDS {
        // At every time of the fourth day.
        let start = 3 * 1440 + 48 * seed as usize;
        let mean = |five: &[Vec<f64>]| vec![five.iter().map(|row| row[0]).sum::<f64>() / 5.0];
        let rows: Rows = traffic(seed, 1440, start..start + 30).windows(5).map(mean).collect();
        assert!(!announced(&rows, start - 4..start + 12).is_empty(), "{seed}");
    }
}

#[test]
fn the_end_of_an_outage_is_announced_within_a_few_rows() {
    for seed in 0..SEEDS {
        let end = 3 * 1440 + 144 * seed as usize;
        let changes = announced(&traffic(seed, 1440, end - 40..end), end - 40..end + 60);
        assert!(changes.len() == 2 && (end..end + 9).contains(&changes[1]), "{seed}: {changes:?} for {end}");
    }
}

#[test]
fn a_plain_step_in_a_wandering_series_is_announced() {
    for seed in 0..SEEDS {
        // The step is smaller than the slow swing, so that it ends on values that the series knows.
        let rows = series(seed, 3060, |dice| {
            let row = dice.row as f64;
            100.0 * (TAU * row / 1200.0).sin() + 90.0 * f64::from(row < 3000.0) + 2.0 * dice.wander(0.9)
        });
        assert!(!announced(&rows, 3000..3010).is_empty(), "{seed}");
    }
}

#[test]
fn an_incident_that_fades_slowly_ends() {
    let rows = series(1, 1500, |dice| {
        let since = dice.row as f64 - 1000.0;
        100.0 + dice.normal() + if since < 0.0 { 0.0 } else { 60.0 * (-(since - 30.0).max(0.0) / 20.0).exp() }
    });
    let readings = readings(&rows);
    assert_eq!([999, 1020, 1499].map(|row| readings[row].state), [0, 1, 0]);
}

#[test]
fn a_gauge_is_a_gauge_whatever_its_name() {
    let rows = stays(&[0, 1], 600, |dice, regime| vec![(200.0 + 200.0 * regime + 5.0 * dice.normal()).round()]);
    let changes = changes("connections_total", &rows, "");
    assert!(changes.len() == 1 && changes[0]["since_index"] == 600, "{changes:?}");
    assert!(changes[0]["summary"].as_str().unwrap().starts_with("connections_total rose from 20"), "{changes:?}");
}

#[test]
fn a_heap_is_no_counter_and_its_lower_peak_is_announced() {
    for seed in 0..SEEDS {
        let rows = series(seed, 2400, |dice| {
            let climb = if dice.row < 2000 { 700.0 } else { 500.0 };
            200.0 + climb * (dice.row % 40) as f64 / 39.0 + 3.0 * dice.normal()
        });
        assert_eq!(history(&rows).columns, ["x0"]);
        let changes = announced(&rows, 300..2400);
        assert!(changes.first().is_some_and(|&row| row >= 2000), "{seed}: {changes:?}");
    }
}

#[test]
fn a_heap_that_is_collected_less_is_announced() {
    for (seed, tooth) in (0..SEEDS).zip([40, 12].into_iter().cycle()) {
        let rows = series(seed, 2200, |dice| {
            let (low, tooth, row) =
                if dice.row < 2000 { (200.0, 40, dice.row) } else { (700.0, tooth, dice.row - 2000) };
            low + (900.0 - low) * (row % tooth) as f64 / (tooth - 1) as f64 + 3.0 * dice.normal()
        });
        let changes = announced(&rows, 300..2200);
        assert!(changes.first().is_some_and(|row| (2000..2100).contains(row)), "{seed}: {changes:?}");
    }
}

#[test]
fn each_short_burst_on_an_idle_link_is_a_change() {
    for seed in 0..SEEDS {
        let is_burst = |row: usize| row >= 400 && (row - 400) % (200 + 20 * seed as usize) < 10;
        let rows = series(seed, 2500, |dice| {
            if is_burst(dice.row) { 4e7 * (1.0 + 0.03 * dice.normal()) } else { 1e4 * (0.3 * dice.normal()).exp() }
        });
        let readings = readings(&rows);
        for last in (0..2490).filter(|&row| is_burst(row) && !is_burst(row + 1)) {
            assert_eq!([last, last + 9].map(|row| readings[row].state), [1, 0], "{seed}: the burst up to {last}");
        }
    }
}

#[test]
fn a_weak_step_is_announced_alike_in_any_order_of_columns() {
    for seed in 0..SEEDS {
        let mut dice = Dice::new(seed);
        let path = dice.path(2, 4000);
        let rows = dice.rows(&path, |dice, regime| {
            let load = dice.normal();
            vec![load + 0.5 * dice.normal(), 2.5 * regime + load + 0.5 * dice.normal(), dice.wander(0.7)]
        });
        let reversed: Rows = rows.iter().map(|row| row.iter().rev().copied().collect()).collect();
        let changes = announced(&rows, 0..4000);
        assert!(!changes.is_empty() && changes == announced(&reversed, 0..4000), "{seed}: {changes:?}");
    }
}

#[test]
fn slow_teeth_are_no_changes_once_they_have_repeated() {
    for (tooth, noise) in [(60, 8.0), (100, 3.0), (100, 10.0), (230, 1.0), (300, 2.0), (600, 5.0)] {
        let rows =
            series(1, 10_000, |dice| 200.0 + 700.0 * (dice.row % tooth) as f64 / tooth as f64 + noise * dice.normal());
        assert_eq!(announced(&rows, 2 * tooth + 100..10_000), [0; 0], "{tooth} {noise}");
    }
}

#[test]
fn a_gauge_that_climbs_for_a_while_stays_a_gauge() {
    // Memory leaks without a pause for 400 rows in every 1000.
    let rows = series(1, 5000, |dice| {
        let leak = (dice.row % 1000).saturating_sub(600) as f64;
        500.0 + if leak > 0.0 { leak } else { dice.normal() }
    });
    assert!((1..=50).all(|hundreds| history(&rows[..100 * hundreds]).columns == ["x0"]));
}

#[test]
fn a_counter_that_is_refreshed_at_every_third_poll_has_an_even_rate() {
    for seed in 0..SEEDS {
        let totals = series(seed, 1100, |dice| {
            let requests = dice.count(if dice.row < 1000 { 50.0 } else { 150.0 });
            dice.accumulate(requests)
        });
        let polled: Rows = (0..1100).map(|row| totals[row / 3 * 3].clone()).collect();
        let changes = announced(&polled, 0..1100);
        assert!(changes.first().is_some_and(|row| (1000..1030).contains(row)), "{seed}: {changes:?}");
        assert!((history(&polled[..1000]).regimes[0].means[0] - 50.0).abs() < 2.0);
    }
}

#[test]
fn a_counter_stays_one_through_a_crash_loop() {
    let rows = series(1, 2000, |dice| {
        if [1000, 1002, 1005, 1009].contains(&dice.row) {
            dice.memory = 0.0;
        }
        let requests = dice.count(900.0);
        dice.accumulate(requests)
    });
    assert_eq!(announced(&rows, 0..2000), [0; 0]);
    assert_eq!(history(&rows[..1100]).columns, ["x0 per row"]);
}

#[test]
fn a_step_back_after_a_slow_decline_ends_no_tooth() {
    for seed in 0..SEEDS {
        let rows = series(seed, 1200, |dice| {
            let raised = if (1000..1120).contains(&dice.row) { 300.0 - 0.8 * (dice.row - 1000) as f64 } else { 0.0 };
            300.0 + 100.0 * (TAU * dice.row as f64 / 500.0).sin() * f64::from(dice.row < 1000) + raised + dice.normal()
        });
        assert!(!announced(&rows, 1120..1130).is_empty(), "{seed}");
    }
}

#[test]
fn rare_errors_that_become_common_are_one_change() {
    let count = |seed| {
        let rows = series(seed, 7000, |dice| dice.count(if dice.row < 2000 { 0.02 } else { 0.5 }));
        announced(&rows, 300..7000).len()
    };
    let counts: Vec<usize> = (0..SEEDS).map(count).collect();
    assert!(counts.iter().filter(|&&count| count == 1).count() >= 7 && counts.iter().all(|&n| n <= 3), "{counts:?}");
}

fn history(rows: &[Vec<f64>]) -> KeyHistory {
    let (settings, columns, mut workspace) = (Settings::default(), names(rows), Workspace::default());
    let mut detector = Detector::new(&settings, &columns);
    for row in rows {
        detector.observe(&settings, &columns, Stamp::Unknown, row, &mut workspace);
    }
    detector.history(&settings, &columns)
}

#[test]
fn a_regime_has_the_figures_of_its_rows() {
    let skewed = series(1, 5000, |dice| (3.0 + 0.95 * dice.normal()).exp());
    for rows in [&skewed[..10], &skewed] {
        let mean = rows.iter().map(|row| row[0]).sum::<f64>() / rows.len() as f64;
        let spread = (rows.iter().map(|row| (row[0] - mean).powi(2)).sum::<f64>() / rows.len() as f64).sqrt();
        let regime = history(rows).regimes.remove(0);
        assert!((regime.means[0] - mean).abs() < 1e-6 && (regime.spreads[0] - spread).abs() < 1e-6, "{regime:?}");
    }
}

#[test]
fn a_regime_has_no_figures_for_a_column_that_it_never_had() {
    let rows = stays(&[0, 1], 600, |dice, regime| {
        vec![10.0 * regime + dice.normal(), if regime == 0.0 { 5.0 + dice.normal() } else { f64::NAN }]
    });
    let regimes = history(&rows).regimes;
    assert!((regimes[0].means[1] - 5.0).abs() < 0.2 && regimes[1].means[1].is_nan(), "{regimes:?}");
}
