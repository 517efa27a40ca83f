//! One key in full.

use serde::Serialize;

use super::{KeyView, as_text};
use regimed_data::{Key, Time};
use regimed_engine::KeyHistory;
use regimed_engine::{Engine, Series};

/// A key's summary, its recent rows and its regimes. The key of a classifier has only the summary.
#[derive(Serialize)]
pub struct KeyDetail {
    #[serde(flatten)]
    pub latest: KeyView,
    pub columns: Vec<String>,
    pub regimes: Vec<RegimeView>,
    pub rows: Vec<RowView>,
}

#[derive(Serialize)]
pub struct RegimeView {
    pub state: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub means: Vec<f64>,
    pub spreads: Vec<f64>,
    pub expected_stay: f64,
}

#[derive(Serialize)]
pub struct RowView {
    pub index: u64,
    #[serde(serialize_with = "as_text")]
    pub ts: Option<Time>,
    pub state: u32,
    pub values: Vec<f64>,
}

impl KeyDetail {
    pub fn of(key: &Key, series: &Series, engine: &Engine) -> Self {
        let settings = &engine.plan().settings;
        let history = series.detector().map(|detector| detector.history(settings, series.columns()));
        let KeyHistory { columns, rows, regimes } = history.unwrap_or_default();
        let regimes = regimes.into_iter().map(|regime| RegimeView {
            state: regime.state,
            name: settings.state_name(regime.state).map(str::to_owned),
            means: regime.means,
            spreads: regime.spreads,
            expected_stay: regime.stay,
        });
        let rows = rows.into_iter().map(|row| RowView {
            index: row.index,
            ts: row.time,
            state: row.state,
            values: row.values,
        });
        Self { latest: KeyView::of(key, series, engine), columns, regimes: regimes.collect(), rows: rows.collect() }
    }
}
