//! The JSON API, which docs/api.md describes.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::error::{ApiError, blocking};
use super::state::AppState;
use super::view::{self, KeyDetail, KeyList, KeyView, StreamView};
use crate::runtime::{Feed, Stream};
use regimed_data::{Key, Time, duration};
use regimed_engine::{Engine, Series};
use regimed_formats::parse_time;

const DEFAULT_LIMIT: usize = 1000;

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/api/streams", get(streams))
        .route("/api/streams/{name}/keys", get(keys))
        .route("/api/streams/{name}/changes", get(changes))
        .route("/api/streams/{name}/alerts", get(alerts))
        .route("/api/streams/{name}/key", get(key))
        .route("/api/streams/{name}/model", get(model))
}

pub(super) type Parameters<T> = Result<Query<T>, QueryRejection>;

#[derive(Serialize)]
struct Streams {
    streams: Vec<StreamView>,
}

async fn streams(State(state): State<Arc<AppState>>) -> Result<impl IntoResponse, ApiError> {
    blocking(move || Json(Streams { streams: StreamView::of_all(&state) })).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeysQuery {
    #[serde(default)]
    search: String,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

async fn keys(
    State(state): State<Arc<AppState>>,
    Path(name): Path<String>,
    parameters: Parameters<KeysQuery>,
) -> Result<impl IntoResponse, ApiError> {
    let (stream, Query(KeysQuery { search, offset, limit })) = (find_stream(&state, &name)?, parameters?);
    let window = (offset, limit.unwrap_or(DEFAULT_LIMIT));
    blocking(move || Json(KeyList::of(&stream, &search, window, KeyView::of)).into_response()).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordsQuery {
    since: Option<String>,
    until: Option<String>,
    key: Option<String>,
    limit: Option<usize>,
}

impl RecordsQuery {
    /// The records of `feed` that it asks for, exactly as they are published.
    async fn records(self, stream: Arc<Stream>, feed: Feed) -> Result<Vec<Box<RawValue>>, ApiError> {
        let since = self.since.as_deref().map(|text| parse_bound("since", text)).transpose()?;
        let until = self.until.as_deref().map(|text| parse_bound("until", text)).transpose()?;
        let key = self.key.as_deref().map(parse_key).transpose()?;
        blocking(move || {
            let records = view::recent(&stream, feed, self.limit.unwrap_or(usize::MAX), |kept| {
                let is_in_range = kept.time >= since && until.is_none_or(|until| kept.time <= Some(until));
                is_in_range && key.as_ref().is_none_or(|key| *key == kept.key)
            });
            records.into_iter().map(|kept| RawValue::from_string(kept.record).expect("records are JSON")).collect()
        })
        .await
    }
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Records {
    Changes(Vec<Box<RawValue>>),
    Alerts(Vec<Box<RawValue>>),
}

async fn changes(
    State(state): State<Arc<AppState>>,
    Path(name): Path<String>,
    parameters: Parameters<RecordsQuery>,
) -> Result<impl IntoResponse, ApiError> {
    let (stream, Query(which)) = (find_stream(&state, &name)?, parameters?);
    Ok(Json(Records::Changes(which.records(stream, Feed::Changes).await?)))
}

async fn alerts(
    State(state): State<Arc<AppState>>,
    Path(name): Path<String>,
    parameters: Parameters<RecordsQuery>,
) -> Result<impl IntoResponse, ApiError> {
    let (stream, Query(which)) = (find_stream(&state, &name)?, parameters?);
    Ok(Json(Records::Alerts(which.records(stream, Feed::Alerts).await?)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyQuery {
    key: Option<String>,
}

impl KeyQuery {
    fn parse(&self) -> Result<Key, ApiError> {
        parse_key(self.key.as_deref().unwrap_or(Key::NONE))
    }
}

async fn key(
    State(state): State<Arc<AppState>>,
    Path(name): Path<String>,
    parameters: Parameters<KeyQuery>,
) -> Result<impl IntoResponse, ApiError> {
    let (stream, key) = (find_stream(&state, &name)?, parameters?.parse()?);
    blocking(move || stream.with_series(&key, KeyDetail::of).map(Json).ok_or_else(|| no_such_key(&stream, &key)))
        .await?
}

async fn model(
    State(state): State<Arc<AppState>>,
    Path(name): Path<String>,
    parameters: Parameters<KeyQuery>,
) -> Result<impl IntoResponse, ApiError> {
    let (stream, key) = (find_stream(&state, &name)?, parameters?.parse()?);
    blocking(move || {
        let export = |_: &Key, series: &Series, engine: &Engine| {
            series.detector()?.export(&engine.plan().settings, series.columns())
        };
        let model = stream.with_series(&key, export).ok_or_else(|| no_such_key(&stream, &key))?;
        let reason = "the key has no model of its own: a column has too few values, or the stream has a classifier";
        let model = model.ok_or(ApiError(StatusCode::NOT_FOUND, reason.into()))?;
        Ok(([(header::CONTENT_TYPE, "application/json")], model.to_json()))
    })
    .await?
}

/// The parameter `name`, which is a time as in a message or a duration before now.
fn parse_bound(name: &str, text: &str) -> Result<Time, ApiError> {
    let ago = || Time::from_timestamp(Timestamp::now().checked_sub(duration::parse(text).ok()?).ok()?);
    // The plus of an offset arrives as a space unless it was escaped.
    let time = if text.contains('T') { text.replace(' ', "+") } else { text.to_owned() };
    parse_time(time.as_bytes(), None).ok().or_else(ago).ok_or_else(|| {
        let message = format!("`{name}` is {text:?}: give an RFC 3339 time, Unix seconds or a duration such as 15m");
        ApiError(StatusCode::BAD_REQUEST, message)
    })
}

pub(super) fn find_stream(state: &AppState, name: &str) -> Result<Arc<Stream>, ApiError> {
    state.stream(name).ok_or_else(|| ApiError(StatusCode::NOT_FOUND, format!("there is no stream named {name:?}")))
}

pub(super) fn no_such_key(stream: &Stream, key: &Key) -> ApiError {
    let message = format!("this instance has no key {} in the stream {}", key.as_json(), stream.config.name);
    ApiError(StatusCode::NOT_FOUND, message)
}

pub(super) fn parse_key(json: &str) -> Result<Key, ApiError> {
    view::parse_key(json).map_err(|message| ApiError(StatusCode::BAD_REQUEST, message))
}
