//! CPU nanoseconds a row for the HMM algorithms, emissions included, on one thread.

#[path = "support/clock.rs"]
mod clock;

use std::hint::black_box;
use std::time::Duration;

use rand::prelude::*;
use rand_distr::StandardNormal;
use regimed::model::{AnyEmission, BaumWelch, Covariance, Em, Gaussians, Hmm, Prior, Workspace};

const SHAPES: [(usize, usize, Covariance); 5] = [
    (3, 1, Covariance::Diag),
    (4, 4, Covariance::Diag),
    (8, 8, Covariance::Full),
    (16, 39, Covariance::Diag),
    (64, 16, Covariance::Diag),
];
const STAY: f64 = 0.95;

fn main() {
    println!("| states | columns | covariance | rows | forward | viterbi | posteriors | baum_welch |");
    println!("| --- | --- | --- | --- | --- | --- | --- | --- |");
    for (states, columns, shape) in SHAPES {
        for length in [2_048, 100_000] {
            let (hmm, rows) = sticky_model(states, columns, shape, length);
            let (sequences, mut workspace) = ([&rows[..]], Workspace::default());
            let (prior, mut trained) = (Prior::new(Prior::CONCENTRATION, columns, &sequences), hmm.clone());
            let mut baum_welch = BaumWelch::new(&mut trained, &sequences, &prior);
            let costs = [
                median_time(|| _ = black_box(hmm.log_likelihood(&rows, &mut workspace))),
                median_time(|| _ = black_box(hmm.viterbi(&rows, &mut workspace))),
                median_time(|| _ = black_box(hmm.posteriors(&rows, &mut workspace))),
                median_time(|| _ = black_box(baum_welch.improve(1, 0.0))),
            ];
            let costs = costs.map(|cost| format!("{:.1}", cost.as_nanos() as f64 / length as f64));
            println!("| {states} | {columns} | {shape:?} | {length} | {} |", costs.join(" | "));
        }
    }
}

/// Not the least: on a virtual machine, the CPU clock now and then misses part of a run.
fn median_time(mut job: impl FnMut()) -> Duration {
    let now = || Duration::from_secs_f64(clock::cpu_seconds());
    let (began, mut times) = (now(), Vec::new());
    while times.len() < 5 || now() - began < Duration::from_millis(100) {
        let start = now();
        job();
        times.push(now() - start);
    }
    times.sort();
    times[times.len() / 2]
}

/// A model in which every transition is possible, and rows scattered around its means.
fn sticky_model(states: usize, columns: usize, shape: Covariance, length: usize) -> (Hmm, Vec<f64>) {
    let mut rng = StdRng::seed_from_u64(0);
    let means: Vec<f64> = (0..states * columns).map(|_| rng.sample(StandardNormal)).collect();
    let pairs = (0..states).flat_map(|_| shape.pairs(columns));
    let covariances = pairs.map(|(i, j)| if i == j { rng.random_range(0.5..1.5) } else { 0.2 }).collect();
    let leave = (1.0 - STAY) / (states - 1) as f64;
    let transitions = (0..states * states).map(|entry| if entry % (states + 1) == 0 { STAY } else { leave }).collect();
    let (mut rows, mut state) = (Vec::new(), 0);
    for _ in 0..length {
        if !rng.random_bool(STAY) {
            state = (state + rng.random_range(1..states)) % states;
        }
        rows.extend(means[state * columns..][..columns].iter().map(|mean| mean + rng.sample::<f64, _>(StandardNormal)));
    }
    let emission = AnyEmission::Gaussian(Gaussians::new(shape, columns, means, covariances));
    let names = (0..columns).map(|column| column.to_string()).collect();
    (Hmm::new(names, 1, vec![1.0 / states as f64; states], transitions, emission).unwrap(), rows)
}
