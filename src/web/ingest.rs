//! `POST /streams/NAME/observations`: read the body, ingest it, reply.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{self, Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use jiff::Timestamp;
use tokio::time::timeout;

use super::error::{ApiError, blocking};
use super::state::{AppState, BODY_BYTES_IN_HAND};
use crate::config::Source;
use crate::runtime::Stream;
use crate::sources::{self, IngestError, Receipt};
use regimed_data::Time;
use regimed_formats::Message;

/// How long a request may wait for its turn, and again take to send its body.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn observations(
    State(state): State<Arc<AppState>>,
    Path(name): Path<String>,
    body: Body,
) -> Result<(StatusCode, Json<Receipt>), ApiError> {
    let Some(stream) = state.stream(&name).filter(|stream| matches!(stream.config.source, Source::Http(_))) else {
        return Err(ApiError(StatusCode::NOT_FOUND, format!("no stream named {name:?} has an HTTP source")));
    };
    let receipt = ingest_body(state, stream, body).await?;
    Ok((if receipt.is_useless() { StatusCode::BAD_REQUEST } else { StatusCode::OK }, Json(receipt)))
}

/// Reads a body within the limits on size, memory and time, and returns once its rows are in the journal.
async fn ingest_body(state: Arc<AppState>, stream: Arc<Stream>, body: Body) -> Result<Receipt, ApiError> {
    let limit = stream.config.limits.message_bytes;
    let size = body.size_hint().exact().map_or(limit, |size| size as usize);
    if size > limit {
        return Err(IngestError::too_large(&stream).into());
    }
    let turn = state.ingest.room.clone().acquire_many_owned(size.min(BODY_BYTES_IN_HAND) as u32);
    let Ok(Ok(turn)) = timeout(PATIENCE, turn).await else {
        return Err(ApiError(StatusCode::SERVICE_UNAVAILABLE, "too many requests are in hand".into()));
    };
    let payload = match timeout(PATIENCE, body::to_bytes(body, limit)).await {
        Ok(Ok(payload)) => payload,
        Ok(Err(_)) if size == limit => return Err(IngestError::too_large(&stream).into()),
        _ => return Err(ApiError(StatusCode::REQUEST_TIMEOUT, "the body did not arrive whole".into())),
    };
    blocking(move || {
        let message = Message { payload: &payload, key: None, time: Time::from_timestamp(Timestamp::now()) };
        let outcome = sources::ingest(&stream, message);
        drop(turn);
        if let Err(error @ IngestError::Unavailable(_)) = &outcome
            && state.ingest.failures.admits()
        {
            tracing::error!(stream = stream.config.name, "answering 503: {error}");
        }
        Ok(outcome?)
    })
    .await?
}
