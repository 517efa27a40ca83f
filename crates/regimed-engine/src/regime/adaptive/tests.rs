use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::model::student;
use super::*;
use crate::plan::Settings;
use crate::regime::tuning::DEGREES_OF_FREEDOM;

/// The share of steps of 1.3 spreads, up and down in turn, that are announced within 50 rows.
fn faint_steps_caught(refits: bool) -> f64 {
    let tuning = Tuning { refits, ..Tuning::new(&Settings::default(), 1) };
    let (seeds, stays, mut caught) = (20, 25, 0);
    for seed in 0..seeds {
        let (mut random, mut scratch) = (StdRng::seed_from_u64(seed), AdaptiveScratch::default());
        let mut detector = AdaptiveDetector::new(1);
        for stay in 0..=stays {
            let mut announce = || {
                let value = 1.3 * f64::from(stay % 2) + random.sample::<f64, _>(StandardNormal);
                detector.step(&[value], &tuning, &mut scratch).switch.is_some()
            };
            let announced: Vec<bool> = (0..200).map(|_| announce()).collect();
            caught += u32::from(announced[..50].contains(&true));
        }
    }
    f64::from(caught) / (seeds as f64 * f64::from(stays))
}

#[test]
fn refits_find_faint_steps_that_the_filter_alone_absorbs() {
    let (with, without) = (faint_steps_caught(true), faint_steps_caught(false));
    assert!(with > 0.9 && with > without + 0.1, "with refits {with}, without {without}");
}

#[test]
fn the_density_is_students() {
    use statrs::distribution::{Continuous, StudentsT};
    let reference = StudentsT::new(0.0, 3.0, DEGREES_OF_FREEDOM).unwrap();
    for gap in [0.0, 0.7, -4.0, 900.0] {
        assert!((student::density(gap, 9.0f64.recip()) / reference.pdf(gap) - 1.0).abs() < 1e-12);
    }
}

#[test]
fn the_likelihood_is_a_true_density() {
    let tuning = Tuning::new(&Settings::default(), 1);
    let (mut random, mut scratch, mut detector) =
        (StdRng::seed_from_u64(1), AdaptiveScratch::default(), AdaptiveDetector::new(1));
    for row in 0..703 {
        detector.step(
            &[f64::from(row / 100 % 2) * 6.0 + random.sample::<f64, _>(StandardNormal)],
            &tuning,
            &mut scratch,
        );
    }
    let step = 0.05;
    let density = |at: i32| detector.clone().step(&[f64::from(at) * step], &tuning, &mut scratch).log_likelihood.exp();
    let mass = (-2000..2000).map(density).sum::<f64>() * step;
    assert!((mass - 1.0).abs() < 1e-3, "{mass}");
}
