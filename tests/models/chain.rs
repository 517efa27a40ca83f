//! Every kind of step against the enumeration of all paths.

use proptest::prelude::*;
use rand::prelude::*;
use regimed::chain::{Chain, Grid, Transitions, Trellis, exp_all, ln_all};

use crate::{assert_close, seeded};

/// Every path of `rows` states.
fn paths(states: usize, rows: usize) -> impl Iterator<Item = Vec<usize>> {
    (0..states.pow(rows as u32)).map(move |code| (0..rows).map(|row| code / states.pow(row as u32) % states).collect())
}

fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = logs.clone().fold(f64::MIN, f64::max);
    top + logs.map(|log| (log - top).exp()).sum::<f64>().ln()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Shared,
    PerEdge,
    StayOrEnter,
    SecondOrder,
}

fn check(kind: Kind, successors: usize, rows: usize, range: f64, zeros: f64, seed: u64) {
    let states = if kind == Kind::SecondOrder { successors.min(3).pow(2) } else { successors };
    let successors = if kind == Kind::SecondOrder { successors.min(3) } else { successors };
    let rows = if states > 4 { rows.min(3) } else { rows };
    let mut rng = StdRng::seed_from_u64(seed);
    let mut logs = |count: usize, range: f64| -> Vec<f64> {
        let mut one = || if rng.random_bool(zeros) { f64::NEG_INFINITY } else { rng.random_range(-range..range) };
        (0..count).map(|_| one()).collect()
    };
    let size = states * successors;
    let (start, matrices) =
        (logs(states, 3.0), if kind == Kind::PerEdge { logs(rows * size, range) } else { logs(size, 3.0) });
    let [enter, stay] = [(); 2].map(|()| Grid::from_rows(states, &logs(rows * states, range)));
    let plain = |logs: &[f64]| logs.iter().map(|log| log.exp()).collect::<Vec<_>>();
    let mut transitions = Transitions::default();
    match kind {
        Kind::PerEdge => transitions.set_log_weights(&start, &matrices),
        Kind::StayOrEnter => transitions.set_stay_or_enter(&plain(&start), &plain(&matrices)),
        _ => transitions.set_probabilities(&plain(&start), &plain(&matrices)),
    }
    let chain = match kind {
        Kind::StayOrEnter => Chain::stay_or_enter(&transitions, &stay, &enter),
        _ => Chain::new(&transitions, &enter),
    };

    let entry = |path: &[usize], row: usize| {
        let matrix = if kind == Kind::PerEdge { row * size } else { 0 };
        let within = path[row - 1] * successors + path[row] % successors;
        (within % states == path[row]).then_some(matrix + within)
    };
    let weigh = |path: &[usize]| {
        let step = |row: usize| {
            let scores = if kind == Kind::StayOrEnter && path[row] == path[row - 1] { &stay } else { &enter };
            entry(path, row).map_or(f64::NEG_INFINITY, |entry| matrices[entry]) + scores.row(row)[path[row]]
        };
        start[path[0]] + enter.row(0)[path[0]] + (1..rows).map(step).sum::<f64>()
    };
    let weighed: Vec<_> = paths(states, rows).map(|path| (weigh(&path), path)).collect();
    let total = log_sum(weighed.iter().map(|(weight, _)| *weight));
    let share = |holds: &dyn Fn(&[usize]) -> bool| -> f64 {
        weighed.iter().filter(|(_, path)| holds(path)).map(|(weight, _)| (weight - total).exp()).sum()
    };

    let (mut trellis, mut counts) = (Trellis::default(), vec![0.0; matrices.len()]);
    assert_close(trellis.smooth(chain, Some(&mut counts)), total, 1e-9);
    if total == f64::NEG_INFINITY {
        return assert_eq!(trellis.viterbi(chain), total);
    }
    for (row, state) in (0..rows).flat_map(|row| (0..states).map(move |state| (row, state))) {
        assert_close(trellis.posteriors().row(row)[state], share(&|path| path[row] == state), 1e-10);
        if kind == Kind::StayOrEnter {
            let stayed = share(&|path| row > 0 && path[row - 1..=row] == [state; 2]);
            assert_close(trellis.stayed().row(row)[state], stayed, 1e-10);
        }
        assert_close(trellis.belief()[state].exp(), trellis.posteriors().row(rows - 1)[state], 1e-10);
    }
    for (weight, path) in &weighed {
        (1..rows).filter_map(|row| entry(path, row)).for_each(|entry| counts[entry] -= (weight - total).exp());
    }
    counts.iter().for_each(|&left| assert_close(left, 0.0, 1e-10));

    let best = weighed.iter().map(|(weight, _)| *weight).fold(f64::MIN, f64::max);
    assert_close(trellis.viterbi(chain), best, 1e-9);
    assert_close(weigh(trellis.path()), best, 1e-9);
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn the_algorithms_match_enumeration(
        kind in prop::sample::select(&[Kind::Shared, Kind::PerEdge, Kind::StayOrEnter, Kind::SecondOrder][..]),
        states in 1..12usize,
        rows in 1..6usize,
        range in prop::sample::select(&[2.0, 40.0, 200.0, 3000.0][..]),
        zeros in prop::sample::select(&[0.0, 0.0, 0.3][..]),
        seed: u64,
    ) {
        check(kind, states, rows, range, zeros, seed);
    }

    #[test]
    fn exp_and_ln_match_the_standard_library(logs in prop::collection::vec(-299.0..700.0f64, 1..20)) {
        let mut values = logs.clone();
        exp_all(&mut values);
        values.iter().zip(&logs).for_each(|(value, log)| assert_close(value / log.exp(), 1.0, 1e-13));
        ln_all(&mut values);
        values.iter().zip(&logs).for_each(|(&value, &log)| assert_close(value, log, 3e-13));
    }
}

/// Most rows rule out whole vectors of states, which the passes skip.
#[test]
fn states_that_are_ruled_out_change_nothing() {
    const STATES: usize = 20;
    let mut rng = StdRng::seed_from_u64(1);
    let mut transitions = Transitions::default();
    let matrix: Vec<f64> = (0..STATES * STATES).map(|_| rng.random_range(-3.0..0.0)).collect();
    transitions.set_log_weights(&[0.0; STATES], &matrix);
    let path: Vec<usize> = (0..50).map(|_| rng.random_range(0..STATES)).collect();
    let only = |&own: &usize| (0..STATES).map(move |state| if state == own { 0.0 } else { f64::NEG_INFINITY });
    let scores = Grid::from_rows(STATES, &path.iter().flat_map(only).collect::<Vec<_>>());

    let (mut trellis, mut counts) = (Trellis::default(), vec![0.0; matrix.len()]);
    let steps = || path.array_windows().map(|[from, to]| from * STATES + to);
    let weight = steps().map(|step| matrix[step]).sum();
    assert_close(trellis.smooth(Chain::new(&transitions, &scores), Some(&mut counts)), weight, 1e-9);
    path.iter().enumerate().for_each(|(row, &state)| assert_close(trellis.posteriors().row(row)[state], 1.0, 1e-12));
    steps().for_each(|step| counts[step] -= 1.0);
    counts.iter().for_each(|&left| assert_close(left, 0.0, 1e-10));
    assert_close(trellis.viterbi(Chain::new(&transitions, &scores)), weight, 1e-9);
    assert_eq!(trellis.path(), path);
}

#[test]
fn a_long_chain_gives_the_same_at_once_and_row_by_row() {
    let mut rng = StdRng::seed_from_u64(1);
    for matrix in [[0.9, 0.1, 0.2, 0.8], [0.9, 0.1, 0.0, 1.0]] {
        let mut transitions = Transitions::default();
        transitions.set_probabilities(&[0.5, 0.5], &matrix);
        let scores: Vec<f64> = (0..4000).map(|_| rng.random_range(-400.0..0.0)).collect();
        let (mut trellis, mut belief, mut sum) = (Trellis::default(), Vec::new(), 0.0);
        for row in scores.chunks(2) {
            sum += trellis.filter(Chain::new(&transitions, &Grid::from_rows(2, row)).after(&belief));
            belief = trellis.belief().to_vec();
        }
        let mut counts = [0.0; 4];
        let at_once = trellis.smooth(Chain::new(&transitions, &Grid::from_rows(2, &scores)), Some(&mut counts));
        assert_close(at_once, sum, 1e-7);
        assert_close(counts.iter().sum(), 1999.0, 1e-7);
    }
}
