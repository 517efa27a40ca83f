//! One key in full.

use serde::Serialize;

use super::{KeyView, as_text};
use regimed_data::{Key, Time};
use regimed_engine::KeyHistory;
use regimed_engine::{Engine, Series};

/// A key's latest news, its recent rows and its regimes. The key of a classifier has only the news.
#[derive(Serialize)]
pub struct KeyPortrait {
    #[serde(flatten)]
    pub news: KeyView,
    pub columns: Vec<String>,
    pub regimes: Vec<Regime>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Regime {
    pub state: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub means: Vec<f64>,
    pub spreads: Vec<f64>,
    pub expected_stay: f64,
}

#[derive(Serialize)]
pub struct Row {
    pub index: u64,
    #[serde(serialize_with = "as_text")]
    pub ts: Option<Time>,
    pub state: u32,
    pub values: Vec<f64>,
}

impl KeyPortrait {
    pub fn of(key: &Key, series: &Series, engine: &Engine) -> Self {
        let settings = &engine.plan().settings;
        let portrait = series.detector().map(|detector| detector.history(settings, series.columns()));
        let KeyHistory { columns, rows, regimes } = portrait.unwrap_or_default();
        let regimes = regimes.into_iter().map(|regime| Regime {
            state: regime.state,
            name: settings.state_name(regime.state).map(str::to_owned),
            means: regime.means,
            spreads: regime.spreads,
            expected_stay: regime.stay,
        });
        let rows =
            rows.into_iter().map(|row| Row { index: row.index, ts: row.time, state: row.state, values: row.values });
        Self { news: KeyView::of(key, series, engine), columns, regimes: regimes.collect(), rows: rows.collect() }
    }
}
