//! Who may ask: the token, and the checks that keep other sites' pages out.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use subtle::ConstantTimeEq;

use super::error::ApiError;
use super::state::AppState;

pub async fn admit(State(state): State<Arc<AppState>>, request: Request, next: Next) -> Response {
    if let Some(refusal) = refusal_to_read(&state, request.headers()) {
        return refusal;
    }
    if !request.method().is_safe() && is_cross_site(request.headers()) {
        return ApiError(StatusCode::FORBIDDEN, "a page from another site may not write here".into()).into_response();
    }
    next.run(request).await
}

/// Anyone may learn whether the daemon is ready. The reasons name brokers and paths, and so are guarded.
pub async fn readiness(State(state): State<Arc<AppState>>, headers: HeaderMap) -> (StatusCode, String) {
    let problems = state.problems();
    if problems.is_empty() {
        return (StatusCode::OK, "ready\n".into());
    }
    let shown = problems.iter().filter(|_| refusal_to_read(&state, &headers).is_none());
    (StatusCode::SERVICE_UNAVAILABLE, shown.fold("not ready\n".into(), |text, problem| text + problem + "\n"))
}

fn refusal_to_read(state: &AppState, headers: &HeaderMap) -> Option<Response> {
    match &*state.token.read().unwrap() {
        Some(token) => {
            let given = credential(headers).unwrap_or_default();
            let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="regimed: the token is the password""#)];
            let failure = ApiError(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`".into());
            (!bool::from(given.ct_eq(token.expose().as_bytes()))).then(|| (challenge, failure).into_response())
        }
        None => {
            let message = "without a `token`, the daemon answers only to localhost and to IP addresses";
            is_rebindable(headers).then(|| ApiError(StatusCode::FORBIDDEN, message.into()).into_response())
        }
    }
}

/// A bearer token, or the password that a browser asked its user for.
fn credential(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, value) = text(headers, "authorization")?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().into()),
        "basic" => Some(BASE64_STANDARD.decode(value.trim()).ok()?.splitn(2, |&byte| byte == b':').nth(1)?.into()),
        _ => None,
    }
}

/// Whether the request came under a name that another site could have pointed at loopback.
fn is_rebindable(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST) else { return false };
    !Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let host = authority.host();
        host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    })
}

fn is_cross_site(headers: &HeaderMap) -> bool {
    match (text(headers, "sec-fetch-site"), headers.get(header::ORIGIN)) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            let host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
            host.is_none() || host != text(headers, "host")
        }
        (None, None) => false,
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
