//! What a detector can show of its key.

use super::explain::{ColumnName, Profile};
use super::row_times::RowTimes;
use super::step::RecentRegimes;
use crate::preprocess::Preprocessor;
use regimed_data::Time;
use regimed_models::model::{AnyEmission, Covariance, Gaussians, Hmm, Model};

/// A key's recent rows and its regimes, as the detector sees them: a counter is its rate, and a window is its mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyHistory {
    /// The key's columns. That of a counter says that it is a rate.
    pub columns: Vec<String>,
    /// Oldest first.
    pub rows: Vec<HistoryRow>,
    /// By ascending number.
    pub regimes: Vec<HistoryRegime>,
}

/// One recent row.
#[derive(Clone, Debug, PartialEq)]
pub struct HistoryRow {
    /// Its index among the key's observations.
    pub index: u64,
    /// Its time. Before the last 64 rows, only every eighth is exact and the rest are interpolated.
    pub time: Option<Time>,
    /// Its regime, with each change placed where it began.
    pub state: u32,
    /// One for each column, NaN where missing.
    pub values: Vec<f64>,
}

/// One regime.
#[derive(Clone, Debug, PartialEq)]
pub struct HistoryRegime {
    /// Its number.
    pub state: u32,
    /// Each column's mean over the regime's rows, NaN if it had no values.
    pub means: Vec<f64>,
    /// Each column's standard deviation.
    pub spreads: Vec<f64>,
    /// The number of rows that a stay in it is expected to last.
    pub stay: f64,
}

impl KeyHistory {
    pub(super) fn of(recent: RecentRegimes, preprocessor: &Preprocessor, times: &RowTimes, columns: &[String]) -> Self {
        let values = preprocessor.key_values(recent.values);
        let rows = (recent.start..).zip(values.chunks_exact(columns.len())).map(|(index, values)| HistoryRow {
            index: preprocessor.row_of(index),
            time: times.estimate(index),
            state: recent.stays.iter().rfind(|stay| stay.since <= index).map_or(0, |stay| stay.regime),
            values: values.to_vec(),
        });
        let rows = rows.collect();
        let hop = (preprocessor.row_of(1) - preprocessor.row_of(0)) as f64;
        let regimes = recent.regimes.into_iter().map(|(state, stay, profiles)| {
            let (means, spreads) = Profile::of_key_columns(preprocessor, profiles)
                .iter()
                .map(|column| (column.mean, column.spread))
                .unzip();
            HistoryRegime { state, means, spreads, stay: hop * stay }
        });
        let mut regimes: Vec<_> = regimes.collect();
        regimes.sort_by_key(|regime| regime.state);
        regimes.dedup_by_key(|regime| regime.state);
        let columns = ColumnName::all(preprocessor, columns).into_iter();
        let columns =
            columns.map(|column| column.per.map_or(column.name.into(), |per| format!("{} per {per}", column.name)));
        Self { columns: columns.collect(), rows, regimes }
    }

    pub(super) fn model(&self) -> Option<Model> {
        let count = self.regimes.len();
        // A column that had no values in one regime takes its figures from another.
        let figures = |regime: &HistoryRegime, column: usize| {
            let source = self.regimes.iter().find(|other| !other.means[column].is_nan());
            let source = source.filter(|_| regime.means[column].is_nan()).unwrap_or(regime);
            (source.means[column], source.spreads[column])
        };
        let columns = 0..self.columns.len();
        let (means, spreads): (Vec<f64>, Vec<f64>) =
            self.regimes.iter().flat_map(|regime| columns.clone().map(move |column| figures(regime, column))).unzip();
        if means.is_empty() || means.iter().any(|mean| mean.is_nan()) {
            return None;
        }
        // A column that is stuck still needs a variance.
        let variance = |(spread, mean): (&f64, &f64)| spread.max(1e-6 * mean.abs()).max(1e-50).powi(2);
        let variances = spreads.iter().zip(&means).map(variance).collect();
        let transitions = self.regimes.iter().enumerate().flat_map(|(from, regime)| {
            let leave = if count > 1 { regime.stay.recip() } else { 0.0 };
            (0..count).map(move |to| if to == from { 1.0 - leave } else { leave / (count - 1) as f64 })
        });
        let emission = AnyEmission::Gaussian(Gaussians::new(Covariance::Diag, self.columns.len(), means, variances));
        let start = vec![(count as f64).recip(); count];
        let names = self.regimes.iter().map(|regime| format!("regime {}", regime.state)).collect();
        Hmm::new(self.columns.clone(), 1, start, transitions.collect(), emission)
            .and_then(|hmm| hmm.named(names))
            .ok()
            .map(Model::Hmm)
    }
}
