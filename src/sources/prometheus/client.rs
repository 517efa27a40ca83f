//! `/api/v1/query_range` over HTTP.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use reqwest::{StatusCode, Url, redirect};
use serde::Deserialize;

use crate::config::PrometheusSource;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// A failure that a shorter range may avoid.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct QueryTooLarge(String);

/// A connection to one server.
pub struct Client {
    http: reqwest::Client,
    endpoint: Url,
}

/// The body of a reply, good or bad.
#[derive(Deserialize)]
pub(super) struct QueryResponse<'a> {
    #[serde(borrow)]
    pub data: Option<Matrix<'a>>,
    error: Option<String>,
    pub warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Matrix<'a> {
    #[serde(borrow)]
    pub result: Option<Vec<RangeSeries<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct RangeSeries<'a> {
    #[serde(default)]
    pub metric: BTreeMap<String, String>,
    /// Seconds since 1970, and a value. A series of native histograms has none.
    #[serde(default, borrow)]
    pub values: Vec<(f64, SampleText<'a>)>,
}

#[derive(Deserialize)]
pub(super) struct SampleText<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Client {
    /// It sends nothing yet.
    pub fn new(source: &PrometheusSource) -> Result<Self> {
        let (endpoint, headers) = (source.endpoint()?, source.header_map()?);
        // A redirect would take the headers to another server.
        let mut builder = reqwest::Client::builder().default_headers(headers).redirect(redirect::Policy::none());
        builder = builder.user_agent(concat!("regimed/", env!("CARGO_PKG_VERSION")));
        let host = endpoint.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
            builder = builder.no_proxy();
        }
        builder = builder.tls_certs_merge(source.certificates()?);
        Ok(Self { http: builder.connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT).build()?, endpoint })
    }

    /// The body of a successful reply. Times are in milliseconds.
    pub(super) async fn query_range(&self, query: &str, range: &RangeInclusive<i64>, step: i64) -> Result<Vec<u8>> {
        let seconds = |milliseconds: i64| (milliseconds as f64 / 1e3).to_string();
        let (start, end) = (seconds(*range.start()), seconds(*range.end()));
        let form = [("query", query), ("start", &start), ("end", &end), ("step", &seconds(step))];
        let request = self.http.post(self.endpoint.clone()).form(&form);
        let mut reply = request.send().await.map_err(|error| self.unreachable(error))?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(|error| self.unreachable(error))? {
            body.extend_from_slice(&chunk);
            ensure!(body.len() <= MAX_ANSWER_BYTES, QueryTooLarge("the answer is over the limit of 64 MiB".into()));
        }
        let status = reply.status();
        if status.is_success() {
            return Ok(body);
        }
        // Only Prometheus's own words are repeated: a proxy's page may echo the request's headers.
        let reason = serde_json::from_slice::<QueryResponse>(&body).ok().and_then(|answer| answer.error);
        let message =
            format!("Prometheus answered {status}{}", reason.map_or(String::new(), |text| format!(": {text:.500}")));
        match status {
            StatusCode::UNPROCESSABLE_ENTITY => bail!(QueryTooLarge(message)),
            StatusCode::NOT_FOUND => bail!("{message} at {}; is `url` right?", self.endpoint.path()),
            _ => bail!(message),
        }
    }

    /// The error without its URL, which may hold a password.
    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let error = anyhow!(error.without_url());
        anyhow!("cannot reach {}: {}", self.endpoint.origin().ascii_serialization(), error.root_cause())
    }
}
