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

use super::{Failure, blocking};
use crate::daemon::Shared;
use crate::daemon::stream::Stream;
use crate::daemon::view::{self, KeyList, KeyPortrait, KeyView, StreamView};
use regimed_data::{Key, Time, duration};
use regimed_engine::{Engine, Series};
use regimed_formats::parse_time;

const DEFAULT_LIMIT: usize = 1000;

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/api/streams", get(streams))
        .route("/api/streams/{name}/keys", get(keys))
        .route("/api/streams/{name}/changes", get(changes))
        .route("/api/streams/{name}/key", get(key))
        .route("/api/streams/{name}/model", get(model))
}

pub(super) type Parameters<T> = Result<Query<T>, QueryRejection>;

impl From<QueryRejection> for Failure {
    fn from(rejection: QueryRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}

#[derive(Serialize)]
struct Streams {
    streams: Vec<StreamView>,
}

async fn streams(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse, Failure> {
    blocking(move || Json(Streams { streams: StreamView::of_all(&shared) })).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WhichKeys {
    #[serde(default)]
    search: String,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

async fn keys(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    parameters: Parameters<WhichKeys>,
) -> Result<impl IntoResponse, Failure> {
    let (stream, Query(WhichKeys { search, offset, limit })) = (find_stream(&shared, &name)?, parameters?);
    let window = (offset, limit.unwrap_or(DEFAULT_LIMIT));
    blocking(move || Json(KeyList::of(&stream, &search, window, KeyView::of)).into_response()).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WhichChanges {
    since: Option<String>,
    key: Option<String>,
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Changes {
    changes: Vec<Box<RawValue>>,
}

async fn changes(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    parameters: Parameters<WhichChanges>,
) -> Result<impl IntoResponse, Failure> {
    let (stream, Query(which)) = (find_stream(&shared, &name)?, parameters?);
    let since = which.since.as_deref().map(parse_since).transpose()?;
    let key = which.key.as_deref().map(parse_key).transpose()?;
    blocking(move || {
        let events = view::changes(&stream, which.limit.unwrap_or(usize::MAX), |event| {
            event.time >= since && key.as_ref().is_none_or(|key| *key == event.key)
        });
        Json(Changes {
            changes: events
                .into_iter()
                .map(|event| RawValue::from_string(event.record).expect("records are JSON"))
                .collect(),
        })
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WhichKey {
    key: Option<String>,
}

impl WhichKey {
    fn parse(&self) -> Result<Key, Failure> {
        parse_key(self.key.as_deref().unwrap_or(Key::NONE))
    }
}

async fn key(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    parameters: Parameters<WhichKey>,
) -> Result<impl IntoResponse, Failure> {
    let (stream, key) = (find_stream(&shared, &name)?, parameters?.parse()?);
    blocking(move || stream.with_series(&key, KeyPortrait::of).map(Json).ok_or_else(|| no_such_key(&stream, &key)))
        .await?
}

async fn model(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    parameters: Parameters<WhichKey>,
) -> Result<impl IntoResponse, Failure> {
    let (stream, key) = (find_stream(&shared, &name)?, parameters?.parse()?);
    blocking(move || {
        let export = |_: &Key, series: &Series, engine: &Engine| {
            series.detector()?.export(&engine.plan().settings, series.columns())
        };
        let model = stream.with_series(&key, export).ok_or_else(|| no_such_key(&stream, &key))?;
        let reason = "the key has no model of its own: a column has too few values, or the stream has a classifier";
        let model = model.ok_or(Failure(StatusCode::NOT_FOUND, reason.into()))?;
        Ok(([(header::CONTENT_TYPE, "application/json")], model.to_json()))
    })
    .await?
}

/// A time as in a message, or a duration before now.
fn parse_since(text: &str) -> Result<Time, Failure> {
    let ago = || Time::from_timestamp(Timestamp::now().checked_sub(duration::parse(text).ok()?).ok()?);
    // The plus of an offset arrives as a space unless it was escaped.
    let time = if text.contains('T') { text.replace(' ', "+") } else { text.to_owned() };
    parse_time(time.as_bytes(), None).ok().or_else(ago).ok_or_else(|| {
        let message = format!("`since` is {text:?}: give an RFC 3339 time, Unix seconds or a duration such as 15m");
        Failure(StatusCode::BAD_REQUEST, message)
    })
}

pub(super) fn find_stream(shared: &Shared, name: &str) -> Result<Arc<Stream>, Failure> {
    shared.stream(name).ok_or_else(|| Failure(StatusCode::NOT_FOUND, format!("there is no stream named {name:?}")))
}

pub(super) fn no_such_key(stream: &Stream, key: &Key) -> Failure {
    let message = format!("this instance has no key {} in the stream {}", key.as_json(), stream.config.name);
    Failure(StatusCode::NOT_FOUND, message)
}

pub(super) fn parse_key(json: &str) -> Result<Key, Failure> {
    view::parse_key(json).map_err(|message| Failure(StatusCode::BAD_REQUEST, message))
}
