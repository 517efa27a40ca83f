//! The HTTP server: pushed rows, the JSON API, the page and the scrape. Nothing else in the daemon is asynchronous.

mod api;
mod error;
mod guard;
mod ingest;
mod page;
mod server;
mod state;
mod upload;
mod view;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Router, middleware};

pub use server::serve;
pub use state::{AppState, IngestLimiter};

use crate::metrics;
use error::{ApiError, blocking};

pub fn router(state: Arc<AppState>) -> Router {
    Router::new()
        .merge(page::routes())
        .merge(api::routes())
        .route("/metrics", get(scrape))
        .route("/streams/{name}/observations", post(ingest::observations))
        .fallback(async || ApiError(StatusCode::NOT_FOUND, "there is no such page".into()))
        .layer(middleware::from_fn_with_state(state.clone(), guard::admit))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(guard::readiness))
        .with_state(state)
}

async fn scrape(State(state): State<Arc<AppState>>) -> Result<impl IntoResponse, ApiError> {
    let page = blocking(move || state.metrics.render(&state.streams(), state.problems().is_empty())).await?;
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], page))
}
