//! `POST /streams/NAME/observations`: read the body, ingest it, reply.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use jiff::Timestamp;

use super::error::{ApiError, blocking};
use super::state::AppState;
use super::upload::Upload;
use crate::config::Source;
use crate::runtime::Stream;
use crate::sources::{self, IngestError, Receipt};
use regimed_data::Time;
use regimed_formats::{Decoder, Message};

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
    let Some(upload) = Upload::read(body, stream.config.limits.message_bytes, &state.ingest.bodies).await? else {
        return Err(IngestError::too_large(&stream).into());
    };
    let (size, upload) = match Decoder::plain_size(&upload.bytes) {
        Some(size) => (size, upload),
        None => blocking(|| (Decoder::inflated_size(&upload.bytes), upload)).await?,
    };
    let turn = state.ingest.decoding.take(size).await?;
    blocking(move || {
        let message = Message { payload: &upload.bytes, key: None, time: Time::from_timestamp(Timestamp::now()) };
        let outcome = sources::ingest(&stream, message);
        drop((turn, upload));
        if let Err(error @ IngestError::Unavailable(_)) = &outcome
            && state.ingest.failures.admits()
        {
            tracing::error!(stream = stream.config.name, "answering 503: {error}");
        }
        Ok(outcome?)
    })
    .await?
}
