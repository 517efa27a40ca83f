//! Reads request bodies within bounds on memory and time, so that no sender can keep another waiting.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use super::error::ApiError;

/// How long a request may wait for its turn, and again take to send its body.
const PATIENCE: Duration = Duration::from_secs(30);
/// A body of up to this size needs no turn. While others wait, a larger one must send this much in every `PACE`.
pub const SMALL_BODY_BYTES: usize = 64 << 10;
const PACE: Duration = Duration::from_secs(1);

/// So many bytes, which requests take turns to use. One that needs more has them all.
pub struct Room {
    free: Arc<Semaphore>,
    bytes: usize,
}

impl Room {
    pub fn new(bytes: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(bytes)), bytes }
    }

    pub async fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, ApiError> {
        let turn = timeout(PATIENCE, self.free.clone().acquire_many_owned(bytes.min(self.bytes) as u32)).await;
        let busy = || ApiError(StatusCode::SERVICE_UNAVAILABLE, "too many requests are in hand".into());
        turn.ok().and_then(Result::ok).ok_or_else(busy)
    }

    /// A request that waits is given all that is free.
    fn is_wanted(&self) -> bool {
        self.free.available_permits() == 0
    }
}

/// A whole body, with the room that it takes.
pub struct Upload {
    pub bytes: Vec<u8>,
    turn: Option<OwnedSemaphorePermit>,
}

impl Upload {
    /// None if the body is over `limit`.
    pub async fn read(mut body: Body, limit: usize, room: &Room) -> Result<Option<Self>, ApiError> {
        let size = body.size_hint().exact().map_or(limit, |size| size as usize);
        if size > limit {
            return Ok(None);
        }
        let cut_short = |why: &str| ApiError(StatusCode::REQUEST_TIMEOUT, format!("the body {why}"));
        let mut upload = Self { bytes: Vec::new(), turn: None };
        let (mut start, mut paced) = (Instant::now(), (Instant::now(), 0));
        loop {
            match timeout_at(paced.0 + PACE, body.frame()).await {
                Ok(None) => return Ok(Some(upload)),
                Ok(Some(Ok(frame))) => upload.bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
                Ok(Some(Err(_))) => return Err(cut_short("did not arrive whole")),
                Err(_) if upload.turn.is_some() && room.is_wanted() => {
                    return Err(cut_short("came too slowly while others waited"));
                }
                Err(_) => paced.0 = Instant::now(),
            }
            if upload.bytes.len() > limit {
                return Ok(None);
            } else if start.elapsed() > PATIENCE {
                return Err(cut_short("took too long to arrive"));
            } else if upload.bytes.len() > paced.1 + SMALL_BODY_BYTES {
                if upload.turn.is_none() {
                    (upload.turn, start) = (Some(room.take(size).await?), Instant::now());
                    upload.bytes.reserve_exact(size - upload.bytes.len());
                }
                paced = (Instant::now(), upload.bytes.len());
            }
        }
    }
}
