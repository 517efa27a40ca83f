//! First guesses at the states, by k-means on single rows or on short windows.
//!
//! Single rows tell levels apart. Windows also tell apart states that differ in their spread or their mix of symbols.

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use super::Hmm;
use super::counts::Counts;
use super::sampler::pick;
use crate::model::moments::column_moments;
use crate::model::{AnyEmission, Dirichlet, Prior};

/// The rows in a window, for one attempt after another.
const WINDOWS: [usize; 4] = [1, 16, 1, 4];
/// Symbols are sorted into this many bins to be compared.
const BINS: usize = 32;
const ROUNDS: usize = 10;

impl Hmm {
    /// Replaces the parameters by a guess from `sequences`, with the states ordered by their first column. Each
    /// `attempt` guesses in its own way, and always in the same.
    pub fn seed(&mut self, sequences: &[&[f64]], prior: &Prior, attempt: u64) {
        let (width, points) = self.points(sequences);
        let window = WINDOWS[attempt as usize % WINDOWS.len()].min(points.len() / width / (4 * self.states())).max(1);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(attempt);
        let mut labels = match window {
            1 => k_means(&points, width, self.states(), &mut rng),
            _ => k_means(&summarise(&points, width, window), 2 * width, self.states(), &mut rng),
        };
        labels = labels.into_iter().flat_map(|label| std::iter::repeat_n(label, window)).collect();

        // EM is slow to revive what starts out nearly impossible, so every transition and symbol gets a little.
        let blur = if self.reads_symbols() { 0.1 / self.states() as f64 } else { 0.0 };
        let transitions = Dirichlet::Symmetric(1.0 + 0.01 * labels.len() as f64 / self.transitions.len() as f64);
        let mut counts = Counts::of_labelled(self, sequences, &labels, blur);
        counts.start.iter_mut().for_each(|count| *count += 1.0);
        self.maximise(&counts, &Prior { transitions, ..prior.clone() });
    }

    /// Each row as a point in which distances mean something, and the number of its coordinates.
    fn points(&self, sequences: &[&[f64]]) -> (usize, Vec<f64>) {
        let values = sequences.iter().flat_map(|rows| rows.iter());
        if let AnyEmission::Categorical(categorical) = &self.emission {
            let bins = BINS.min(categorical.symbols().len());
            let one_hot =
                |bin: Option<usize>| (0..bins).map(move |at| f64::from(bin.map(|bin| bin % bins) == Some(at)));
            return (bins, values.flat_map(|&value| one_hot(categorical.position(value))).collect());
        }
        let overall = column_moments(self.columns.len(), sequences);
        let scales: Vec<_> = overall.iter().map(|column| (column.mean()[0], column.variance(0).sqrt())).collect();
        let standard = values.zip(scales.iter().cycle()).map(|(value, (mean, spread))| (value - mean) / spread);
        (scales.len(), standard.map(|value| if value.is_finite() { value } else { 0.0 }).collect())
    }
}

/// The means and then the spreads of each `window` of points.
fn summarise(points: &[f64], width: usize, window: usize) -> Vec<f64> {
    let mut summaries: Vec<f64> = Vec::new();
    for points in points.chunks(window * width) {
        let (rows, first) = (points.chunks_exact(width), summaries.len());
        let share = 1.0 / rows.len() as f64;
        summaries.resize(first + 2 * width, 0.0);
        let (means, spreads) = summaries[first..].split_at_mut(width);
        for row in rows.clone() {
            means.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * value);
        }
        for row in rows {
            spreads.iter_mut().zip(&*means).zip(row).for_each(|((sum, mean), value)| *sum += (value - mean).powi(2));
        }
        spreads.iter_mut().for_each(|spread| *spread = (share * *spread).sqrt());
    }
    summaries
}

/// The squared distance of two points, summed in four parts that the compiler can keep in vectors.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let add = |sums: [f64; 4], (a, b): (&[f64; 4], &[f64; 4])| std::array::from_fn(|i| sums[i] + (a[i] - b[i]).powi(2));
    let parts = a_fours.iter().zip(b_fours).fold([0.0; 4], add);
    a_rest.iter().zip(b_rest).map(|(a, b)| (a - b).powi(2)).sum::<f64>() + (parts[0] + parts[1]) + (parts[2] + parts[3])
}

/// Each point's cluster. The centres start far apart, as in k-means++.
fn k_means(points: &[f64], width: usize, clusters: usize, rng: &mut impl Rng) -> Vec<usize> {
    let points: Vec<&[f64]> = points.chunks_exact(width).collect();
    let (mut centres, mut gaps) = (Vec::<Vec<f64>>::new(), vec![1e100; points.len()]);
    for _ in 0..clusters {
        let centre = points[pick(&gaps, rng.random::<f64>() * gaps.iter().sum::<f64>())];
        gaps.iter_mut().zip(&points).for_each(|(gap, point)| *gap = distance(point, centre).min(*gap));
        centres.push(centre.to_vec());
    }

    let mut labels = Vec::new();
    for _ in 0..ROUNDS {
        centres.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let nearest = |point: &&[f64]| {
            let distances = centres.iter().map(|centre| distance(point, centre)).enumerate();
            distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(cluster, _)| cluster)
        };
        let assigned: Vec<usize> = points.iter().map(nearest).collect();
        if assigned == labels {
            break;
        }
        labels = assigned;
        let mut sizes = vec![0.0; clusters];
        for (point, &label) in points.iter().zip(&labels) {
            sizes[label] += 1.0;
            let share = 1.0 / sizes[label];
            centres[label].iter_mut().zip(*point).for_each(|(centre, value)| *centre += share * (value - *centre));
        }
    }
    labels
}
