//! What training assumes before it sees the data.

use super::{Dirichlet, Moments};

/// No Gaussian is narrower than this.
pub(super) const LEAST_VARIANCE: f64 = 1e-200;

/// Pseudo-counts, pseudo-rows, and the least variances.
#[derive(Clone, Debug)]
pub struct Prior {
    /// For the start probabilities and each row of transitions.
    pub transitions: Dirichlet,
    /// For each state's distribution over symbols or components.
    pub emission: Dirichlet,
    /// The least variance of each column, given the columns before it.
    pub floors: Vec<f64>,
    /// Pseudo-rows that every Gaussian sees around its mean. They must have its shape.
    pub spread: Option<Moments>,
}

impl Prior {
    /// Enough to keep a transition that was never seen possible, and too little to move one that was.
    pub const CONCENTRATION: f64 = 0.01;

    /// Symmetric priors of this `concentration`, with floors far below the noise in `sequences`.
    pub fn new(concentration: f64, columns: usize, sequences: &[&[f64]]) -> Self {
        let floors = (0..columns).map(|column| floor(sequences, columns, column)).collect();
        Self {
            transitions: Dirichlet::Symmetric(concentration),
            emission: Dirichlet::Symmetric(concentration),
            floors,
            spread: None,
        }
    }
}

/// Small steps between neighbouring values show the noise, however far apart the levels lie.
fn floor(sequences: &[&[f64]], columns: usize, column: usize) -> f64 {
    const MOST_STEPS: usize = 20_000;
    let (mut last, mut steps) = (f64::NAN, Vec::new());
    for row in sequences.iter().flat_map(|rows| rows.chunks_exact(columns)).filter(|row| !row[column].is_nan()) {
        let step = (row[column] - std::mem::replace(&mut last, row[column])).abs();
        if step > 0.0 {
            steps.push(step);
        }
        if steps.len() == MOST_STEPS {
            break;
        }
    }
    let scale = if steps.is_empty() {
        (if last.abs() > 0.0 { last.abs() } else { 1.0 }) / 30.0
    } else {
        let decile = steps.len() / 10;
        *steps.select_nth_unstable_by(decile, f64::total_cmp).1
    };
    (1e-3 * scale * scale).max(LEAST_VARIANCE)
}
