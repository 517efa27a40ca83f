//! Weighted means and covariances that stay exact far from zero.

use serde::{Deserialize, Serialize};

/// Whether columns may be correlated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Covariance {
    /// A variance for each column
    #[default]
    Diag,
    /// Also a covariance for each pair of columns
    Full,
}

impl Covariance {
    /// How many numbers hold such a matrix: its diagonal, or its lower triangle row by row.
    pub fn entries(self, columns: usize) -> usize {
        match self {
            Self::Diag => columns,
            Self::Full => columns * (columns + 1) / 2,
        }
    }

    /// The row and column of each of those numbers.
    pub fn pairs(self, columns: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..columns).flat_map(move |i| (self.first_in_row(i)..=i).map(move |j| (i, j)))
    }

    /// Which of those numbers belongs to columns `i` and `j`, if any.
    #[inline]
    pub fn entry(self, i: usize, j: usize) -> Option<usize> {
        match self {
            Self::Diag => (i == j).then_some(i),
            Self::Full => Some(self.entries(i.max(j)) + i.min(j)),
        }
    }

    /// The first column that has a number in `row`.
    #[inline]
    pub(super) fn first_in_row(self, row: usize) -> usize {
        if self == Self::Diag { row } else { 0 }
    }
}

/// The total weight, mean and scatter of some rows. The scatter is kept around the mean, never as raw squares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The weight, the means, then the scatter as [`Covariance::pairs`] orders it.
    values: Box<[f64]>,
    columns: u32,
    shape: Covariance,
}

impl Moments {
    /// The moments of no rows.
    pub fn new(columns: usize, shape: Covariance) -> Self {
        Self { values: vec![0.0; 1 + columns + shape.entries(columns)].into(), columns: columns as u32, shape }
    }

    /// The sum of the rows' weights.
    #[inline]
    pub fn weight(&self) -> f64 {
        self.values[0]
    }

    /// Each column's weighted mean.
    #[inline]
    pub fn mean(&self) -> &[f64] {
        &self.values[1..=self.columns as usize]
    }

    /// The weighted sums of products of deviations from the mean, as [`Covariance::pairs`] orders them.
    #[inline]
    pub fn scatter(&self) -> &[f64] {
        &self.values[1 + self.columns as usize..]
    }

    /// The covariance of two columns: their scatter over the weight, and 0 without weight.
    #[inline]
    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        let scatter = self.shape.entry(i, j).map_or(0.0, |entry| self.scatter()[entry]);
        if self.weight() > 0.0 { scatter / self.weight() } else { 0.0 }
    }

    /// The variance of one column.
    #[inline]
    pub fn variance(&self, column: usize) -> f64 {
        self.covariance(column, column)
    }

    /// Adds a row without missing values.
    #[inline]
    pub fn add(&mut self, weight: f64, row: &[f64]) {
        if weight <= 0.0 {
            return;
        }
        let (before, total) = (self.weight(), self.weight() + weight);
        let share = weight / total;
        self.values[0] = total;
        let (mean, scatter) = self.values[1..].split_at_mut(self.columns as usize);
        let mut entry = 0;
        for i in 0..mean.len() {
            let pull = before * share * (row[i] - mean[i]);
            for j in self.shape.first_in_row(i)..=i {
                scatter[entry] += pull * (row[j] - mean[j]);
                entry += 1;
            }
        }
        for (mean, value) in mean.iter_mut().zip(row) {
            *mean += share * (value - *mean);
        }
    }

    /// Adds a group of rows, given by its own weight, mean and scatter.
    pub fn add_group(&mut self, weight: f64, mean: &[f64], scatter: &[f64]) {
        self.add(weight, mean);
        for (own, added) in self.values[1 + self.columns as usize..].iter_mut().zip(scatter) {
            *own += added;
        }
    }

    /// Adds all the rows of `other`, which has the same shape.
    pub fn merge(&mut self, other: &Self) {
        self.add_group(other.weight(), other.mean(), other.scatter());
    }

    /// Multiplies every row's weight by `factor`, which leaves the mean and covariance as they are.
    pub fn scale(&mut self, factor: f64) {
        self.values[0] *= factor;
        self.values[1 + self.columns as usize..].iter_mut().for_each(|scatter| *scatter *= factor);
    }

    /// Forgets all rows.
    pub fn clear(&mut self) {
        self.values.fill(0.0);
    }
}

/// The moments of the values that each column of `sequences` has.
pub fn column_moments(columns: usize, sequences: &[&[f64]]) -> Vec<Moments> {
    let rows = || sequences.iter().flat_map(|rows| rows.chunks_exact(columns));
    let or_zero = |value: f64| if value.is_nan() { 0.0 } else { value };
    // Measured from one of its own values, a constant column has no scatter at all.
    let first = |column: usize| rows().map(|row| row[column]).find(|value| !value.is_nan()).unwrap_or(0.0);
    let mut means: Vec<f64> = (0..columns).map(first).collect();
    let [mut counts, mut sums, mut scatters] = [(); 3].map(|()| vec![0.0; columns]);
    rows().for_each(|row| {
        for (((count, sum), first), value) in counts.iter_mut().zip(&mut sums).zip(&means).zip(row) {
            (*count, *sum) = (*count + f64::from(!value.is_nan()), *sum + or_zero(value - first));
        }
    });
    means.iter_mut().zip(sums.iter().zip(&counts)).for_each(|(mean, (sum, count))| *mean += or_zero(sum / count));
    rows().for_each(|row| {
        for ((scatter, mean), value) in scatters.iter_mut().zip(&means).zip(row) {
            *scatter += or_zero(value - mean).powi(2);
        }
    });
    let values = (0..columns).map(|column| [counts[column], means[column], scatters[column]].into());
    values.map(|values| Moments { values, columns: 1, shape: Covariance::Diag }).collect()
}
