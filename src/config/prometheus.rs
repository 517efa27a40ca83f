//! A source of the kind `prometheus`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Url};
use serde::Deserialize;

use super::Secret;
use regimed_data::duration;
use regimed_engine::Plan;

/// Queries that are polled on a grid of steps.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrometheusSource {
    /// The server, without `/api/v1`. It may hold a user and password.
    pub url: Secret,
    /// The query of a stream with one column.
    pub query: Option<String>,
    /// A query for each column.
    #[serde(default)]
    pub queries: BTreeMap<String, String>,
    /// The time from one row to the next.
    #[serde(default = "default_step", deserialize_with = "duration::deserialize")]
    pub step: SignedDuration,
    #[serde(default, deserialize_with = "duration::deserialize")]
    delay: Option<SignedDuration>,
    /// How much history a new stream learns from.
    #[serde(default = "default_backfill", deserialize_with = "duration::deserialize")]
    pub backfill: SignedDuration,
    /// Headers for every request, such as `X-Scope-OrgID`.
    #[serde(default)]
    pub headers: BTreeMap<String, Secret>,
    /// A bearer token.
    pub token: Option<Secret>,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
}

/// Prometheus's own default between scrapes. A shorter step would repeat values.
fn default_step() -> SignedDuration {
    SignedDuration::from_mins(1)
}

/// As much as a key's calendar holds. Prometheus keeps 15 days by default.
fn default_backfill() -> SignedDuration {
    SignedDuration::from_hours(14 * 24)
}

impl PrometheusSource {
    /// How far behind the clock polls stay, since a sample arrives after its time.
    pub fn delay(&self) -> SignedDuration {
        self.delay.unwrap_or(self.step.saturating_mul(2).min(SignedDuration::from_mins(1)))
    }

    /// The columns of a stream that names none. A lone query's is its metric if it is a plain selector, or `value`.
    pub(super) fn columns(&self) -> Vec<String> {
        let Some(query) = &self.query else { return self.queries.keys().cloned().collect() };
        let metric = query.split('{').next().unwrap_or_default().trim();
        let is_plain = !metric.is_empty()
            && metric.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:".contains(&byte))
            && (query.trim() == metric || query.trim_end().ends_with('}') && query.matches('{').count() == 1);
        vec![if is_plain { metric } else { "value" }.to_owned()]
    }

    pub(super) fn validate(&self, plan: &Plan) -> Result<()> {
        ensure!(self.query.is_some() == self.queries.is_empty(), "the source needs either `query` or `queries`");
        let is_on_grid = self.step.is_positive() && self.step.subsec_nanos() % 1_000_000 == 0;
        ensure!(is_on_grid, "`step` must be a whole number of milliseconds, above 0");
        let layout = &plan.layout;
        ensure!(
            layout.time.is_none() && layout.time_unit.is_none() && layout.measurements.is_empty(),
            "`time`, `time_unit` and `measurements` do not apply to a Prometheus source"
        );
        if self.query.is_some() {
            ensure!(plan.columns().len() <= 1, "one `query` gives one column; several need `queries`");
        } else if let Some(column) = plan.columns().iter().find(|&column| !self.queries.contains_key(column)) {
            anyhow::bail!("`queries` has none for the column {column}");
        }
        self.endpoint()?;
        self.header_map()?;
        self.certificates().map(drop)
    }

    /// The address of range queries.
    pub fn endpoint(&self) -> Result<Url> {
        let endpoint = Url::parse(self.url.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut endpoint = endpoint.context("`url` must be like http://127.0.0.1:9090")?;
        endpoint.set_path(&format!("{}/api/v1/query_range", endpoint.path().trim_end_matches('/')));
        Ok(endpoint)
    }

    /// `headers` and `token`, as every request carries them.
    pub fn header_map(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        let bearer = self.token.iter().map(|token| (AUTHORIZATION.as_str(), format!("Bearer {}", token.expose())));
        for (name, value) in self.headers.iter().map(|(name, value)| (&**name, value.expose().into())).chain(bearer) {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, mut value) =
                header.with_context(|| format!("the header {name:?} has a character that HTTP forbids"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Those in `ca_file`.
    pub fn certificates(&self) -> Result<Vec<Certificate>> {
        let Some(path) = &self.ca_file else { return Ok(Vec::new()) };
        let read = || anyhow::Ok(Certificate::from_pem_bundle(&std::fs::read(path)?)?);
        let certificates = read().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!certificates.is_empty(), "{} holds no PEM certificate", path.display());
        Ok(certificates)
    }
}
