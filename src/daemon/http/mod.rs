//! The HTTP server.

mod api;
mod guard;
mod ingest;
mod page;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};

pub use ingest::{BODY_BYTES_IN_HAND, Intake};

use super::{Shared, metrics};

pub fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .merge(page::routes())
        .merge(api::routes())
        .route("/metrics", get(scrape))
        .route("/streams/{name}/observations", post(ingest::observations))
        .fallback(async || Failure(StatusCode::NOT_FOUND, "there is no such page".into()))
        .layer(middleware::from_fn_with_state(shared.clone(), guard::admit))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(guard::readiness))
        .with_state(shared)
}

/// A refusal, sent as `{"error": "…"}`.
pub struct Failure(pub StatusCode, pub String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let retry = (self.0 == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "1")]);
        (self.0, retry, Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}

/// Runs work that takes locks, disk or a while, away from the threads that serve connections.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| Failure(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

async fn scrape(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse, Failure> {
    let page = blocking(move || shared.metrics.render(&shared.streams())).await?;
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], page))
}
