//! A server that answers range queries as Prometheus does, with series that are known.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::serve;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

pub fn noise(seed: u64) -> f64 {
    StdRng::seed_from_u64(seed).sample(rand_distr::StandardNormal)
}

pub struct StandIn {
    /// How many more queries it answers before it is down.
    pub answers_left: AtomicU64,
    /// When the level goes from 12 to 48, in milliseconds.
    shift: i64,
}

impl StandIn {
    /// A server whose level shifted so many seconds ago, and a stream `s` that polls it with these further settings.
    pub fn start(seconds_ago: i64, settings: &str) -> (Runtime, Arc<Self>, String) {
        let shift = jiff::Timestamp::now().as_millisecond() - 1000 * seconds_ago;
        let state = Arc::new(Self { answers_left: u64::MAX.into(), shift });
        let (runtime, address) =
            serve(Router::new().route("/prom/api/v1/query_range", post(answer)).with_state(state.clone()));
        let access = "token = 'hunter2'\nheaders = { X-Scope-OrgID = 'ops' }";
        let source = format!("kind = 'prometheus'\nurl = 'http://{address}/prom/'\n{access}\n{settings}");
        (runtime, state, format!("[[stream]]\nname = 's'\nkey = ['service']\nMORE\n[stream.source]\n{source}\n"))
    }
}

async fn answer(State(server): State<Arc<StandIn>>, headers: HeaderMap, body: String) -> (StatusCode, Json<Value>) {
    let form: BTreeMap<_, _> =
        reqwest::Url::parse(&format!("form:?{body}")).unwrap().query_pairs().into_owned().collect();
    let [start, end, step] =
        ["start", "end", "step"].map(|name| (form[name].parse::<f64>().unwrap() * 1e3).round() as i64);
    let series = |service: &str, value: &dyn Fn(i64) -> Option<f64>| {
        // Rows count from the shift, so that the data is the same whenever the test runs.
        let point = |time: i64| Some(json!([time as f64 / 1e3, value(time / step - server.shift / step)?.to_string()]));
        let values: Vec<_> = (start..=end).step_by(step as usize).filter_map(point).collect();
        (!values.is_empty())
            .then(|| json!({"metric": {"__name__": form["query"], "service": service}, "values": values}))
    };
    // It is the same at every step that a query may have.
    let seconds_after_shift = |row: i64| (row + server.shift / step) * step / 1000 - server.shift / 60_000 * 60;
    let level = |row: i64| Some(if row <= 0 { 12.0 } else { 48.0 } + noise(row as u64));
    let fail =
        |status: u16, error: &str| (status.try_into().unwrap(), Json(json!({"status": "error", "error": error})));
    let result = match form["query"].as_str() {
        _ if headers["authorization"] != "Bearer hunter2" || headers["x-scope-orgid"] != "ops" => {
            return fail(401, "who?");
        }
        _ if server.answers_left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() => {
            return fail(503, "starting");
        }
        _ if (end - start) / step > 700 => return fail(422, "too many samples"),
        "level" => vec![series("api", &level)],
        "queue" => vec![
            series("api", &|row| Some(if row % 7 == 0 { f64::NAN } else { noise(!row as u64) })),
            series("batch", &|row| (row.rem_euclid(10) < 3).then(|| noise(row as u64))),
        ],
        "traffic" => Vec::from(
            ["calm", "smooth", "nightly", "weekly", "down"]
                .map(|service| series(service, &|row| Some(traffic(service, seconds_after_shift(row))))),
        ),
        "young" => vec![series("api", &|row| (row > 0).then(|| noise(row as u64)))],
        "twice" => vec![series("api", &level), series("api", &level)],
        _ => return fail(400, "parse error"),
    };
    let result: Vec<_> = result.into_iter().flatten().collect();
    (StatusCode::OK, Json(json!({"status": "success", "warnings": ["a replica is away"], "data": {"result": result}})))
}

/// The traffic of a service so many seconds after the shift, which is when its jobs begin, or its outage.
fn traffic(service: &str, second: i64) -> f64 {
    let factor = match service {
        "nightly" if second.rem_euclid(DAY) < HOUR => 3.0,
        "weekly" if second.rem_euclid(7 * DAY) < HOUR => 3.0,
        "down" if second >= 0 => 0.05,
        _ => 1.0,
    };
    // A `rate` over five minutes is smooth from one step to the next, and not at all at the coarse step.
    let minutes = if service == "smooth" { 5 } else { 1 };
    let jitter = (0..minutes).map(|ago| noise((second - 60 * ago) as u64)).sum::<f64>() / minutes as f64;
    let swing = if service == "calm" { 0.0 } else { 30.0 };
    factor * (100.0 + swing * (TAU * second as f64 / DAY as f64).cos()) + 3.0 * jitter
}
