//! The web page. It is rendered here, where all text is escaped, and works without its script, which keeps it fresh.
//!
//! Every view is `/` with a query, and every link is relative, so a proxy may serve the page under any path.

mod key;
mod overview;
mod parts;
mod recent;
mod sparkline;
mod welcome;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use maud::{DOCTYPE, Markup, html};

use super::api::{Parameters, find_stream, parse_key};
use crate::plot;
use crate::web::error::{ApiError, blocking};
use crate::web::state::AppState;
use crate::web::view::StreamView;
use parts::PageQuery;
use welcome::RequestOrigin;

/// Should a user's text ever get past the escaping, it could still run no script and fetch nothing.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'";

/// Each path with its media type and contents.
const ASSETS: [(&str, &str, &str); 4] = [
    ("/assets/page.css", "text/css", include_str!("page.css")),
    ("/assets/plot.css", "text/css", plot::STYLE),
    ("/assets/live.js", "text/javascript", include_str!("live.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("icon.svg")),
];

pub fn routes() -> Router<Arc<AppState>> {
    ASSETS.into_iter().fold(Router::new().route("/", get(page)), |router, (path, kind, contents)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind)], contents)))
    })
}

async fn page(
    State(state): State<Arc<AppState>>,
    headers: HeaderMap,
    asked: Parameters<PageQuery>,
) -> Result<Response, ApiError> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost").to_owned();
    let origin = RequestOrigin { host, has_token: state.token.read().unwrap().is_some() };
    blocking(move || {
        let view = asked.map_err(ApiError::from).and_then(|Query(asked)| view(&state, &asked, &origin));
        let (status, (title, body)) = match view {
            Ok(view) => (StatusCode::OK, view),
            Err(ApiError(status, message)) => (status, (status.to_string(), error_card(&message))),
        };
        let headers = [(header::CONTENT_SECURITY_POLICY, POLICY), (header::CACHE_CONTROL, "no-store")];
        (status, headers, Html(document(&title, &state.problems(), body).into_string())).into_response()
    })
    .await
}

/// The title and the body of `asked`.
fn view(state: &AppState, asked: &PageQuery, origin: &RequestOrigin) -> Result<(String, Markup), ApiError> {
    if let (Some(name), Some(key)) = (&asked.stream, &asked.key) {
        let (stream, key) = (find_stream(state, name)?, parse_key(key)?);
        return Ok((format!("{key} {name}"), key::view(&stream, &key)?));
    }
    let streams = StreamView::of_all(state);
    let first = streams.iter().find(|stream| stream.keys > 0).or(streams.first());
    let name = asked.stream.as_ref().or(first.map(|stream| &stream.name)).map_or("", String::as_str);
    Ok((name.to_owned(), overview::view(&streams, &*find_stream(state, name)?, asked, origin)))
}

fn error_card(message: &str) -> Markup {
    html! {
        section.card.notice {
            h1 { "Nothing to show" }
            p.sentence { (message) "." }
            a.button href="./" { "See all streams" }
        }
    }
}

fn document(title: &str, problems: &[String], body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · regimed" }
                link rel="icon" href="assets/icon.svg";
                link rel="stylesheet" href="assets/plot.css";
                link rel="stylesheet" href="assets/page.css";
                script type="module" src="assets/live.js" {}
            }
            body {
                header.top {
                    a.brand href="./" { img src="assets/icon.svg" alt=""; "regimed" }
                    nav aria-label="Data" { a href="metrics" { "Metrics" } a href="api/streams" { "API" } }
                    button #live type="button" hidden title="Pause or resume the refreshing" { "Live" }
                }
                main {
                    div.troubles role="status" {
                        @if !problems.is_empty() {
                            strong { "The daemon is not ready." }
                            ul { @for problem in problems { li { (problem) } } }
                        }
                    }
                    (body)
                }
                footer { "regimed " (env!("CARGO_PKG_VERSION")) " · times are in UTC" }
            }
        }
    }
}
