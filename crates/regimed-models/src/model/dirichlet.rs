//! Rows of probabilities, and priors on them.

use statrs::function::gamma::digamma;

use super::Invalid;
use super::invalid::require;

/// A prior on a row of probabilities, as pseudo-counts that are added to the real ones.
#[derive(Clone, Debug, PartialEq)]
pub enum Dirichlet {
    /// The same count for every entry.
    Symmetric(f64),
    /// A count for each entry.
    Weighted(Vec<f64>),
}

impl Dirichlet {
    /// The prior that best explains all the rows of `counts` together (Minka's fixed point), so that a row with few
    /// counts leans towards what the others do. A given `concentration` fixes the mean count of an entry.
    pub fn shared_by(counts: &[f64], width: usize, concentration: Option<f64>) -> Self {
        const ROUNDS: usize = 200;
        let mut prior = vec![concentration.unwrap_or(1.0); width];
        let rows = || counts.chunks_exact(width);
        let gain = |count: f64, prior: f64| if count > 0.0 { digamma(count + prior) - digamma(prior) } else { 0.0 };
        for _ in 0..ROUNDS {
            let total = prior.iter().sum();
            let overall: f64 = rows().map(|row| gain(row.iter().sum(), total)).sum();
            for (at, prior) in prior.iter_mut().enumerate() {
                let own: f64 = rows().map(|row| gain(row[at], *prior)).sum();
                *prior = (*prior * own / overall).max(1e-6);
            }
            if let Some(concentration) = concentration {
                let factor = concentration * width as f64 / prior.iter().sum::<f64>();
                prior.iter_mut().for_each(|prior| *prior *= factor);
            }
        }
        Self::Weighted(prior)
    }

    fn count(&self, entry: usize) -> f64 {
        match self {
            Self::Symmetric(count) => *count,
            Self::Weighted(counts) => counts[entry],
        }
    }

    /// Sets `row` in proportion to the real counts plus the pseudo-counts. A zero is structural and stays.
    pub fn maximise(&self, row: &mut [f64], counts: &[f64]) {
        let count = |entry: usize, p: f64| if p > 0.0 { counts[entry] + self.count(entry) } else { 0.0 };
        let total: f64 = row.iter().enumerate().map(|(entry, &p)| count(entry, p)).sum();
        if total > 0.0 {
            row.iter_mut().enumerate().for_each(|(entry, p)| *p = count(entry, *p) / total);
        }
    }

    /// The log-likelihood of the pseudo-counts, which is the log prior up to a constant.
    pub fn log_density(&self, row: &[f64]) -> f64 {
        row.iter().enumerate().filter(|&(_, &p)| p > 0.0).map(|(entry, p)| self.count(entry) * p.ln()).sum()
    }
}

/// Checks a row of a model file, and mends a sum that is off only because its numbers were rounded.
pub(super) fn check_probabilities(name: &str, row: &mut [f64], length: usize) -> Result<(), Invalid> {
    require!(row.len() == length, "{name} has {} numbers but needs {length}", row.len());
    require!(row.iter().all(|&p| p >= 0.0), "{name} has a negative probability");
    let sum: f64 = row.iter().sum();
    require!((sum - 1.0).abs() <= 2e-3, "{name} must sum to 1 but sums to {sum}");
    if (sum - 1.0).abs() > 1e-9 {
        row.iter_mut().for_each(|p| *p /= sum);
    }
    Ok(())
}
