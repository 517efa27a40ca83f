//! `POST /streams/NAME/observations`: decode, sync to the journal, reply.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{self, Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Failure, blocking};
use crate::daemon::config::Source;
use crate::daemon::local::Journal;
use crate::daemon::stream::Stream;
use crate::daemon::throttle::Throttle;
use crate::daemon::{Shared, versioned};
use regimed_data::{DropReason, Time};
use regimed_formats::{Decoder, Message, Refusal};

/// The total size of the bodies that are worked on at once. Further requests wait.
pub const BODY_BYTES_IN_HAND: usize = 64 << 20;
/// How long a request may wait for its turn, and again take to send its body.
const PATIENCE: Duration = Duration::from_secs(30);
/// Decoded rows may take this many times `limits.message_bytes`.
const LARGEST_GROWTH: usize = 8;
const MOST_ERRORS_LISTED: usize = 20;

/// What all requests share.
pub struct Intake {
    room: Arc<Semaphore>,
    failures: Throttle,
}

impl Default for Intake {
    fn default() -> Self {
        Self { room: Arc::new(Semaphore::new(BODY_BYTES_IN_HAND)), failures: Throttle::default() }
    }
}

#[derive(Default, Serialize)]
pub struct Reply {
    accepted: u64,
    refused: u64,
    reasons: BTreeMap<&'static str, u64>,
    /// The first few.
    errors: Vec<LineError>,
}

#[derive(Serialize)]
struct LineError {
    line: u64,
    reason: &'static str,
    detail: String,
}

pub async fn observations(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    body: Body,
) -> Result<(StatusCode, Json<Reply>), Failure> {
    let stream = shared.stream(&name).filter(|stream| matches!(stream.config.source, Source::Http(_)));
    let Some((journal, stream)) = stream.and_then(|stream| Some((stream.journal.clone()?, stream))) else {
        return Err(Failure(StatusCode::NOT_FOUND, format!("no stream named {name:?} has an HTTP source")));
    };
    let limit = stream.config.limits.message_bytes;
    let size = body.size_hint().exact().map_or(limit, |size| size as usize);
    if size > limit {
        return Err(too_large(&stream));
    }
    let turn = shared.intake.room.clone().acquire_many_owned(size.min(BODY_BYTES_IN_HAND) as u32);
    let Ok(Ok(turn)) = timeout(PATIENCE, turn).await else {
        return Err(Failure(StatusCode::SERVICE_UNAVAILABLE, "too many requests are in hand".into()));
    };
    let payload = match timeout(PATIENCE, body::to_bytes(body, limit)).await {
        Ok(Ok(payload)) => payload,
        Ok(Err(_)) if size == limit => return Err(too_large(&stream)),
        _ => return Err(Failure(StatusCode::REQUEST_TIMEOUT, "the body did not arrive whole".into())),
    };
    let reply = blocking(move || (take(&payload, &stream, &journal, &shared.intake), drop(turn)).0).await??;
    let is_useless = reply.accepted == 0 && !reply.reasons.contains_key(DropReason::Unselected.label());
    Ok((if is_useless { StatusCode::BAD_REQUEST } else { StatusCode::OK }, Json(reply)))
}

fn take(payload: &[u8], stream: &Stream, journal: &Journal, intake: &Intake) -> Result<Reply, Failure> {
    let limits = &stream.config.limits;
    let largest = limits.message_bytes.saturating_mul(LARGEST_GROWTH);
    let (mut entry, mut reply) = (versioned::new_entry(), Reply::default());
    let message = Message { payload, key: None, time: Time::from_timestamp(Timestamp::now()) };
    Decoder::new(stream.config.plan.decoding()).decode(message, |line, row| match row {
        Ok(_) if entry.len() > largest => {}
        Ok(row) => {
            row.write(&mut entry);
            reply.accepted += 1;
        }
        Err(Refusal { reason, detail }) => {
            stream.counters.count_drop(reason, format_args!("line {line}: {detail}"));
            reply.refused += 1;
            *reply.reasons.entry(reason.label()).or_default() += 1;
            if reply.errors.len() < MOST_ERRORS_LISTED {
                reply.errors.push(LineError { line, reason: reason.label(), detail });
            }
        }
    });
    if entry.len() > largest {
        return Err(too_large(stream));
    }
    if reply.accepted > 0
        && let Err(error) = journal.append(entry, None, limits.journal_bytes)
    {
        if intake.failures.admits() {
            tracing::error!(stream = stream.config.name, "answering 503: {error:#}");
        }
        return Err(Failure(StatusCode::SERVICE_UNAVAILABLE, format!("{error:#}")));
    }
    Ok(reply)
}

fn too_large(stream: &Stream) -> Failure {
    let message = format!("the body is over the limit of {} bytes", stream.config.limits.message_bytes);
    stream.counters.count_drop(DropReason::TooLarge, format_args!("{message}"));
    Failure(StatusCode::PAYLOAD_TOO_LARGE, message)
}
