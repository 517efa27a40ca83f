//! What to send to a stream that has no keys yet.

use maud::{Markup, html};
use serde_json::{Map, Value};

use crate::config::Source;
use crate::runtime::Stream;
use regimed_engine::Plan;
use regimed_formats::Format;

/// How the reader reached the daemon, and so how their rows can.
pub struct RequestOrigin {
    pub host: String,
    pub has_token: bool,
}

pub fn card(stream: &Stream, RequestOrigin { host, has_token }: &RequestOrigin) -> Markup {
    let (name, plan) = (&stream.config.name, &stream.config.plan);
    let message = example(plan).map_or("cat AUDIO".into(), |row| format!("echo '{}'", row.replace('\'', r"'\''")));
    let token = if *has_token { r#" -H "Authorization: Bearer $TOKEN""# } else { "" };
    let (advice, command) = match &stream.config.source {
        Source::Http(_) => (
            "Post rows to it, as JSON lines or line protocol. A series keeps the columns of its first row.".into(),
            format!("{message} |\n  curl --data-binary @-{token} http://{host}/streams/{name}/observations"),
        ),
        Source::Kafka(source) => (
            format!(
                "It reads the topic {}. If other instances share the group, the keys may be with them.",
                source.topic
            ),
            format!("{message} |\n  kcat -P -b BROKER -t {}", source.topic),
        ),
        Source::Prometheus(_) => (
            "It polls Prometheus, which has returned no series so far. This command tries the queries.".into(),
            "regimed check --connect --config FILE".into(),
        ),
    };
    html! {
        section.card.notice {
            img src="assets/icon.svg" alt="";
            h2 { "Nothing has arrived in " (name) " yet" }
            p { (advice) }
            pre tabindex="0" { code { (command) } }
            p.faint {
                "This page will show the first row by itself. To see it at work on simulated data, run "
                code { "regimed demo" } "."
            }
        }
    }
}

/// A message that the stream would take, unless it takes audio.
fn example(plan: &Plan) -> Option<String> {
    let (layout, now) = (plan.decoding(), jiff::Timestamp::now());
    let or = |names: &[String], usual: &str| if names.is_empty() { vec![usual.to_owned()] } else { names.to_vec() };
    let (columns, measurement) = (or(plan.columns(), "latency_ms"), or(&layout.measurements, "api").remove(0));
    let tags: Map<_, _> = layout.key.iter().map(|name| (name.clone(), "example".into())).collect();
    let fields: Map<_, _> = columns.iter().map(|name| (name.clone(), 12.5.into())).collect();
    // Without a `key`, a row of JSON would join the stream's only series and fix its columns for good.
    let usual = if layout.key.is_empty() && layout.time.is_none() { Format::Influx } else { Format::Json };
    let message = match layout.format.unwrap_or(usual) {
        Format::PcmS16le | Format::Wav => return None,
        Format::Influx => {
            let tags: String = or(&layout.key, "host").iter().map(|name| format!(",{name}=example")).collect();
            return Some(format!("{measurement}{tags} {}=12.5", columns.join("=12.5,")));
        }
        Format::Json => {
            let time = layout.time.map(|name| (name, now.to_string().into()));
            Value::Object(tags.into_iter().chain(time).chain(fields).collect())
        }
        Format::TelegrafJson => {
            serde_json::json!({ "name": measurement, "tags": tags, "fields": fields, "timestamp": now.as_second() })
        }
        Format::PrometheusAdapter => {
            serde_json::json!({ "name": measurement, "labels": tags, "value": "12.5", "timestamp": now })
        }
    };
    Some(message.to_string())
}
